// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86/callsite.h"
#include "unwind/x86/flow.h"
#include "unwind/x86/uprobe.h"

#define CALLER_SAVED	(BIT(LBR_CS_AX) | BIT(LBR_CS_CX) | BIT(LBR_CS_DX) | BIT(LBR_CS_SI) | \
			 BIT(LBR_CS_DI) | GENMASK(LBR_CS_R11, LBR_CS_R8))

#define NR_RT_SIGRETURN	15
#define NR_EXIT		60
#define NR_EXIT_GROUP	231

#define BELOW_OR_EQUAL	0x6
#define SHORT_JNE	0x75
#define PROBE_LOOP_SIZE	32

/* Only rel32 jumps lead from a function's cold part back to the rest. */
#define LONG_JUMP	5

void lbr_cs_flow_begin(struct lbr_cs_flow *walk, struct lbr_cs_code *code, u64 start, u64 goal)
{
	walk->code = code;
	walk->goal = goal;
	walk->steps = 0;
	walk->event = LBR_CS_FLOW_PAUSED;
	walk->likely.count = 0;
	walk->unlikely.count = 0;
	walk->generation += 1ULL << 32;
	walk->path.ip = start;
	walk->path.history = 0;
	walk->path.calls = 0;
	walk->path.call_sp = lbr_cs_value(LBR_CS_UNKNOWN, 0);
	lbr_cs_machine_begin(&walk->machine, &walk->path.state, start);
}

/* Start as if the call before the first address had just returned. */
void lbr_cs_flow_after_call(struct lbr_cs_flow *walk)
{
	walk->event = LBR_CS_AT_CALL;
}

static struct lbr_cs_path *postpone(struct lbr_cs_pending *pending, const struct lbr_cs_path *path)
{
	pending->top = (pending->top + 1) % LBR_CS_MAX_PENDING;
	if (pending->count < LBR_CS_MAX_PENDING)
		pending->count++;
	pending->paths[pending->top] = *path;
	return &pending->paths[pending->top];
}

static bool take_next_path(struct lbr_cs_flow *walk)
{
	struct lbr_cs_pending *pending = walk->likely.count ? &walk->likely : &walk->unlikely;

	if (!pending->count)
		return false;
	walk->path = pending->paths[pending->top];
	pending->top = (pending->top - 1) % LBR_CS_MAX_PENDING;
	pending->count--;
	return true;
}

static bool first_visit(struct lbr_cs_flow *walk)
{
	u32 address = walk->path.ip;
	u64 *entry = &walk->visited[address * 0x9e3779b1U >> (32 - LBR_CS_VISITED_BITS)];

	if (*entry == (walk->generation | address))
		return false;
	*entry = walk->generation | address;
	return true;
}

static u64 distance(u64 a, u64 b)
{
	return a > b ? a - b : b - a;
}

/* Go's functions begin "cmp 16(%r14), %rsp; jbe", to a call that has no frame. */
static bool is_stack_check(const struct lbr_cs_flow *walk)
{
	return (walk->insn.opcode & 0xf) == BELOW_OR_EQUAL &&
	       lbr_cs_matches(walk->code, walk->path.ip - walk->insn.length - 3, "\x3b\x66\x10");
}

/* Returns lie ahead, so skip forward. A goal is best approached from below. */
static bool prefer_taken(const struct lbr_cs_flow *walk, u64 target)
{
	u64 next = walk->path.ip, goal = walk->goal;

	if (!goal)
		return target > next;
	if (next <= goal)
		return target > next && target <= goal;
	return distance(target, goal) < distance(next, goal);
}

/* Compilers touch each page of a large frame, in a loop that ends "cmp %r11, %rsp; jne". */
static bool ends_probe_loop(struct lbr_cs_flow *walk)
{
	return walk->insn.opcode == SHORT_JNE && walk->insn.imm < 0 &&
	       walk->insn.imm >= -PROBE_LOOP_SIZE &&
	       lbr_cs_matches(walk->code, walk->path.ip - 5, "\x4c\x39\xdc");
}

/*
 * In the steps below, true means that the current path goes on, and false that
 * it has ended or was postponed.
 */
static bool branch(struct lbr_cs_flow *walk)
{
	struct lbr_cs_path *path = &walk->path;
	u64 target = path->ip + walk->insn.imm;

	if (!first_visit(walk))
		return false;
	path->history &= ~LBR_CS_PATH_STRAIGHT;

	if (ends_probe_loop(walk)) {
		path->state.regs[LBR_CS_SP] = path->state.regs[LBR_CS_R11];
	} else if (prefer_taken(walk, target) && !is_stack_check(walk)) {
		postpone(&walk->likely, path);
		path->ip = target;
	} else {
		postpone(&walk->likely, path)->ip = target;
	}
	return true;
}

static bool jump(struct lbr_cs_flow *walk, u64 target)
{
	if (!first_visit(walk))
		return false;
	walk->path.ip = target;
	return true;
}

/* Whether a jump is a call by other means. Its target then has a frame of its own. */
static bool has_pushed_return(struct lbr_cs_flow *walk)
{
	const struct lbr_cs_state *state = &walk->path.state;
	const struct lbr_cs_store *top = &walk->machine.stores[state->last_store];
	u64 word;

	if (state->last_store <= LBR_CS_MEMORY_FORGOTTEN ||
	    !lbr_cs_equal(top->address, state->regs[LBR_CS_SP]) ||
	    !lbr_cs_known(&walk->machine, top->value, &word))
		return false;
	return lbr_cs_page(walk->code->memory, word) & LBR_CS_PAGE_EXECUTABLE;
}

static bool direct_jump(struct lbr_cs_flow *walk)
{
	struct lbr_cs_path *path = &walk->path;

	if (walk->goal && has_pushed_return(walk))
		return false;
	/* Behind a call that never returns, this may be another function's cold part. */
	if ((path->history & LBR_CS_PATH_STRAIGHT) && walk->insn.length >= LONG_JUMP &&
	    walk->insn.imm > 0)
		path->history |= LBR_CS_PATH_STRAYED;
	return jump(walk, path->ip + walk->insn.imm);
}

/* A zero-length call and a retpoline's call only push an address. */
static bool is_real_call(struct lbr_cs_flow *walk)
{
	s64 reach = walk->insn.imm;

	return reach && (reach < 0 || reach > 32 ||
			 !lbr_cs_matches(walk->code, walk->path.ip, "\xf3\x90\x0f\xae\xe8"));
}

static bool system_call_returns(const struct lbr_cs_state *state)
{
	struct lbr_cs_value number = state->regs[LBR_CS_AX];

	return number.symbol != LBR_CS_ZERO ||
	       (number.offset != NR_EXIT && number.offset != NR_EXIT_GROUP &&
		number.offset != NR_RT_SIGRETURN);
}

static bool leave_call(struct lbr_cs_flow *walk)
{
	struct lbr_cs_path *path = &walk->path;
	struct lbr_cs_insn next;

	path->history |= LBR_CS_PATH_CALLED | LBR_CS_PATH_STRAIGHT;
	path->call_sp = path->state.regs[LBR_CS_SP];
	lbr_cs_clobber(&walk->machine, &path->state, CALLER_SAVED);

	/* Padding or an entry's mark is what follows a call that never returns. */
	if (!lbr_cs_fetch(walk->code, path->ip, &next) ||
	    (next.op != LBR_CS_OP_NOP && next.op != LBR_CS_OP_ENDBR))
		return true;
	postpone(&walk->unlikely, path)->history |= LBR_CS_PATH_STRAYED;
	return false;
}

/* The cases of a switch usually lie behind its jump. */
static bool leave_jump(struct lbr_cs_flow *walk)
{
	u64 target = lbr_cs_jump_pointer(walk->code, &walk->insn, walk->path.ip);

	if (target)
		return jump(walk, target);
	if (first_visit(walk))
		postpone(&walk->unlikely, &walk->path)->history |= LBR_CS_PATH_GAP;
	return false;
}

static bool stop_at(struct lbr_cs_flow *walk, enum lbr_cs_event event)
{
	walk->event = event;
	return true;
}

static bool call(struct lbr_cs_flow *walk)
{
	struct lbr_cs_path *path = &walk->path;
	struct lbr_cs_value sp = path->state.regs[LBR_CS_SP];

	if (sp.symbol == path->call_sp.symbol && ((sp.offset ^ path->call_sp.offset) & 15))
		path->history |= LBR_CS_PATH_MISALIGNED;
	path->calls++;
	return stop_at(walk, LBR_CS_AT_CALL);
}

/* A return or indirect jump is a plain jump if the walk knows its target. */
static bool transfer(struct lbr_cs_flow *walk)
{
	struct lbr_cs_state *state = &walk->path.state;
	struct lbr_cs_value sp = state->regs[LBR_CS_SP];
	u64 address;

	if (walk->insn.op == LBR_CS_OP_RETURN) {
		walk->target = lbr_cs_load(&walk->machine, state, sp);
		state->regs[LBR_CS_SP] = lbr_cs_plus(sp, 8 + (u16)walk->insn.imm);
		if (lbr_cs_equal(lbr_cs_source(&walk->machine, walk->target), sp))
			return stop_at(walk, LBR_CS_AT_RETURN);
	} else {
		walk->target = lbr_cs_operand(&walk->machine, state, &walk->insn);
	}

	if (lbr_cs_known(&walk->machine, walk->target, &address))
		return jump(walk, address);
	return stop_at(walk, LBR_CS_AT_JUMP);
}

static bool step(struct lbr_cs_flow *walk)
{
	struct lbr_cs_path *path = &walk->path;
	struct lbr_cs_insn *insn = &walk->insn;

	walk->steps++;
	if (!lbr_cs_fetch(walk->code, path->ip, insn))
		return false;
	if (insn->op == LBR_CS_OP_STOP && walk->goal &&
	    lbr_cs_guess_probed(walk->code, path->ip, insn))
		path->history |= LBR_CS_PATH_STRAYED;
	if (insn->disp == -LBR_CS_RED_ZONE)
		lbr_cs_skip_probe_call(walk->code, path->ip, insn);
	path->ip += insn->length;

	switch (insn->op) {
	case LBR_CS_OP_BRANCH:
		return branch(walk);
	case LBR_CS_OP_JUMP:
		return direct_jump(walk);
	case LBR_CS_OP_CALL:
		if (is_real_call(walk))
			return call(walk);
		path->calls++;
		lbr_cs_push(&walk->machine, &path->state, lbr_cs_value(LBR_CS_UNKNOWN, 0));
		return jump(walk, path->ip + insn->imm);
	case LBR_CS_OP_CALL_INDIRECT:
		return call(walk);
	case LBR_CS_OP_RETURN:
	case LBR_CS_OP_JUMP_INDIRECT:
		return transfer(walk);
	case LBR_CS_OP_STOP:
		return false;
	case LBR_CS_OP_SYSCALL:
		if (!system_call_returns(&path->state))
			return false;
		fallthrough;
	default:
		lbr_cs_execute(&walk->machine, &path->state, insn, path->ip);
		return true;
	}
}

static bool leave_event(struct lbr_cs_flow *walk)
{
	switch (walk->event) {
	case LBR_CS_FLOW_PAUSED:
		return true;
	case LBR_CS_AT_CALL:
		return leave_call(walk);
	case LBR_CS_AT_JUMP:
		return leave_jump(walk);
	default:
		return false;
	}
}

/* Go on to the next event, or until the walk has taken @max_steps in all. */
enum lbr_cs_event lbr_cs_flow_next(struct lbr_cs_flow *walk, unsigned int max_steps)
{
	bool alive = leave_event(walk);

	walk->event = LBR_CS_FLOW_PAUSED;
	while (walk->event == LBR_CS_FLOW_PAUSED) {
		if (!alive && !take_next_path(walk))
			walk->event = LBR_CS_FLOW_OVER;
		else if (walk->goal && walk->path.ip == walk->goal)
			walk->event = LBR_CS_AT_GOAL;
		if (walk->event != LBR_CS_FLOW_PAUSED || walk->steps >= max_steps)
			break;
		alive = step(walk);
	}
	return walk->event;
}
