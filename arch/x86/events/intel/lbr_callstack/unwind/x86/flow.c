// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>

#include "unwind/x86/callsite.h"
#include "unwind/x86/flow.h"
#include "unwind/x86/idioms.h"
#include "unwind/x86/uprobe.h"

#define CALLER_SAVED	(BIT(LBR_CS_AX) | BIT(LBR_CS_CX) | BIT(LBR_CS_DX) | BIT(LBR_CS_SI) | \
			 BIT(LBR_CS_DI) | GENMASK(LBR_CS_R11, LBR_CS_R8))
#define FRAME_REGISTERS	(BIT(LBR_CS_SP) | BIT(LBR_CS_BP))

#define NR_RT_SIGRETURN	15
#define NR_EXIT		60
#define NR_EXIT_GROUP	231

#define MAX_FUNCTION_SIZE	(128 << 10)
#define STUB_DISTANCE		1024
#define COLD_DISTANCE		(64 << 10)
#define FAR_JUMP		(8 << 10)

/* Paths that seem to have left the function get only so many. */
#define MAX_STRAY_STEPS	24

#define BRANCH_COST	60
/* For each store that a load may have to pass. */
#define STORE_COST	8

/* Linkers put the cold parts of all functions together, well before the rest. */
#define LONG_JUMP	2048
#define SHORT_JUMP	2

void lbr_cs_flow_begin(struct lbr_cs_flow *flow, struct lbr_cs_code *code, u64 start, u64 goal)
{
	flow->code = code;
	flow->goal = goal;
	flow->seeks_exit = false;
	flow->stray_steps = 0;
	flow->order = LBR_CS_FORWARD_FIRST;
	flow->lowest_local = 0;
	flow->steps = 0;
	flow->highest = start;
	flow->event = LBR_CS_FLOW_PAUSED;
	flow->likely.count = 0;
	flow->unlikely.count = 0;
	flow->generation += 1ULL << 32;
	flow->path.ip = start;
	flow->path.history = 0;
	flow->path.calls = 0;
	flow->path.has_arguments = false;
	flow->path.call_sp = lbr_cs_value(LBR_CS_UNKNOWN, 0);
	lbr_cs_machine_begin(&flow->machine, &flow->path.state, start);
}

/* With @after_call, the call before @start has just returned. */
void lbr_cs_flow_seek_exit(struct lbr_cs_flow *flow, struct lbr_cs_code *code, u64 start,
			   bool after_call)
{
	lbr_cs_flow_begin(flow, code, start, 0);
	flow->seeks_exit = true;
	if (after_call)
		flow->event = LBR_CS_AT_CALL;
}

static struct lbr_cs_path *postpone(struct lbr_cs_pending *pending, const struct lbr_cs_path *path)
{
	pending->top = (pending->top + 1) % LBR_CS_MAX_PENDING;
	if (pending->count < LBR_CS_MAX_PENDING)
		pending->count++;
	pending->paths[pending->top] = *path;
	return &pending->paths[pending->top];
}

static bool take_next_path(struct lbr_cs_flow *flow)
{
	struct lbr_cs_pending *pending = flow->likely.count ? &flow->likely : &flow->unlikely;

	if (!pending->count)
		return false;
	flow->path = pending->paths[pending->top];
	pending->top = (pending->top - 1) % LBR_CS_MAX_PENDING;
	pending->count--;
	return true;
}

static bool first_visit(struct lbr_cs_flow *flow)
{
	u32 address = flow->path.ip;
	u64 *entry = &flow->visited[address * 0x9e3779b1U >> (32 - LBR_CS_VISITED_BITS)];

	if (*entry == (flow->generation | address))
		return false;
	*entry = flow->generation | address;
	return true;
}

static u64 distance(u64 a, u64 b)
{
	return a > b ? a - b : b - a;
}

/* Returns lie ahead, so skip forward. A goal is best approached from below. */
static bool prefer_taken(const struct lbr_cs_flow *flow, u64 target)
{
	u64 next = flow->path.ip, goal = flow->goal;

	if (flow->order == LBR_CS_STUBS_FIRST && target + STUB_DISTANCE < next)
		return true;
	if (flow->order == LBR_CS_STRAIGHT_FIRST)
		return false;
	if (!goal)
		return target > next &&
		       !(flow->seeks_exit && lbr_cs_matches(flow->code, next, "\xc3"));
	if (next <= goal)
		return target > next && target <= goal;
	return distance(target, goal) < distance(next, goal);
}

/* A tail call comes with rsp as at the function's start, and so higher than in its body. */
static void note_target(struct lbr_cs_flow *flow, u64 target)
{
	struct lbr_cs_value sp = flow->path.state.regs[LBR_CS_SP];

	if (sp.symbol != LBR_CS_SP || sp.offset >= 0 ||
	    (flow->path.history & (LBR_CS_PATH_STRAYED | LBR_CS_PATH_MISALIGNED)) ||
	    distance(target, flow->machine.origin) > MAX_FUNCTION_SIZE)
		return;
	flow->highest = max_t(u64, flow->highest, target);
}

/*
 * In the steps below, true means that the current path goes on, and false that
 * it has ended or was postponed.
 */
static bool branch(struct lbr_cs_flow *flow)
{
	struct lbr_cs_path *path = &flow->path;
	u64 target = path->ip + flow->insn.imm;

	if (!first_visit(flow))
		return false;
	*flow->code->budget -= BRANCH_COST;
	path->history &= ~LBR_CS_PATH_STRAIGHT;
	note_target(flow, target);

	if (lbr_cs_ends_probe_loop(flow->code, &flow->insn, path->ip)) {
		path->state.regs[LBR_CS_SP] = path->state.regs[LBR_CS_R11];
	} else if (flow->seeks_exit && distance(target, path->ip) > COLD_DISTANCE &&
		   !lbr_cs_is_generated(flow->code, path->ip)) {
		/* A cold part mostly ends in a call that never returns, and another's follows. */
		path = postpone(&flow->unlikely, path);
		path->ip = target;
		path->history |= LBR_CS_PATH_STRAYED;
	} else if (prefer_taken(flow, target)) {
		postpone(&flow->likely, path);
		path->ip = target;
	} else {
		postpone(&flow->likely, path)->ip = target;
	}
	return true;
}

static bool stop_at(struct lbr_cs_flow *flow, enum lbr_cs_event event)
{
	flow->event = event;
	return true;
}

static bool jump(struct lbr_cs_flow *flow, u64 target)
{
	if (!first_visit(flow))
		return false;
	if (flow->seeks_exit && distance(target, flow->path.ip) > FAR_JUMP)
		stop_at(flow, LBR_CS_AT_FAR_JUMP);
	flow->path.ip = target;
	return true;
}

/* Whether a jump is a call by other means. Its target then has a frame of its own. */
static bool has_pushed_return(struct lbr_cs_flow *flow)
{
	const struct lbr_cs_state *state = &flow->path.state;
	const struct lbr_cs_store *top = &flow->machine.stores[state->last_store];
	u64 word;

	if (state->last_store <= LBR_CS_MEMORY_FORGOTTEN ||
	    !lbr_cs_equal(top->address, state->regs[LBR_CS_SP]) ||
	    !lbr_cs_known(&flow->machine, top->value, &word))
		return false;
	return lbr_cs_page(flow->code->memory, word) & LBR_CS_PAGE_EXECUTABLE;
}

/* Whether the jump, behind a call and with no epilogue since, looks like one from a cold part. */
static bool leaves_cold_part(const struct lbr_cs_flow *flow)
{
	const struct lbr_cs_path *path = &flow->path;
	s64 distance = flow->insn.imm;

	if (!(path->history & LBR_CS_PATH_CALLED) || distance < 0 ||
	    flow->insn.length == SHORT_JUMP ||
	    path->state.regs[LBR_CS_SP].offset > path->call_sp.offset)
		return false;
	/* Within one section, the assembler would have used the short form. */
	return distance < 120 || distance > COLD_DISTANCE ||
	       (distance > LONG_JUMP && (path->history & LBR_CS_PATH_STRAIGHT));
}

static bool direct_jump(struct lbr_cs_flow *flow)
{
	struct lbr_cs_path *path = &flow->path;

	if (flow->goal && has_pushed_return(flow))
		return false;
	/* Behind a call that never returns, that cold part may be another function's. */
	if (leaves_cold_part(flow) && !lbr_cs_is_generated(flow->code, path->ip))
		path->history |= LBR_CS_PATH_STRAYED;
	note_target(flow, path->ip + flow->insn.imm);
	return jump(flow, path->ip + flow->insn.imm);
}

static bool system_call_returns(const struct lbr_cs_state *state)
{
	struct lbr_cs_value number = state->regs[LBR_CS_AX];

	return number.symbol != LBR_CS_ZERO ||
	       (number.offset != NR_EXIT && number.offset != NR_EXIT_GROUP &&
		number.offset != NR_RT_SIGRETURN);
}

static bool leave_call(struct lbr_cs_flow *flow)
{
	struct lbr_cs_path *path = &flow->path;
	struct lbr_cs_insn next;

	path->history |= LBR_CS_PATH_CALLED | LBR_CS_PATH_STRAIGHT;
	path->call_sp = path->state.regs[LBR_CS_SP];
	lbr_cs_clobber(&flow->machine, &path->state, CALLER_SAVED);

	/*
	 * Padding or a function's endbr64 is what follows a call that never returns.
	 * But a JIT may put a nop behind every call, to patch it or to keep data in it.
	 * And setjmp() returns to an endbr64.
	 */
	if (!lbr_cs_fetch(flow->code, path->ip, &next) ||
	    (next.op != LBR_CS_OP_NOP && next.op != LBR_CS_OP_ENDBR) ||
	    lbr_cs_is_generated(flow->code, path->ip) ||
	    (next.op == LBR_CS_OP_ENDBR && lbr_cs_uses_result(flow->code, path->ip + next.length)))
		return true;
	postpone(&flow->unlikely, path)->history |= LBR_CS_PATH_STRAYED;
	return false;
}

/* The cases of a switch usually lie behind its jump. */
static bool leave_jump(struct lbr_cs_flow *flow)
{
	u64 target = lbr_cs_jump_pointer(flow->code, &flow->insn, flow->path.ip);

	if (target && first_visit(flow)) {
		flow->path.ip = target;
		return true;
	}
	if (!target && flow->insn.op != LBR_CS_OP_RETURN && first_visit(flow))
		postpone(&flow->unlikely, &flow->path)->history |= LBR_CS_PATH_GAP;
	return false;
}

static bool call(struct lbr_cs_flow *flow)
{
	struct lbr_cs_path *path = &flow->path;
	struct lbr_cs_value sp = path->state.regs[LBR_CS_SP];

	if (sp.symbol == path->call_sp.symbol && ((sp.offset ^ path->call_sp.offset) & 15))
		path->history |= LBR_CS_PATH_MISALIGNED;
	path->calls++;
	return stop_at(flow, LBR_CS_AT_CALL);
}

/* A return or indirect jump is a plain jump if the flow knows its target. */
static bool transfer(struct lbr_cs_flow *flow)
{
	struct lbr_cs_state *state = &flow->path.state;
	struct lbr_cs_value sp = state->regs[LBR_CS_SP];
	u64 address;

	if (flow->insn.op == LBR_CS_OP_RETURN) {
		flow->target = lbr_cs_load(&flow->machine, state, sp);
		state->regs[LBR_CS_SP] = lbr_cs_plus(sp, 8 + (u16)flow->insn.imm);
		if (lbr_cs_equal(lbr_cs_source(&flow->machine, flow->target), sp))
			return stop_at(flow, LBR_CS_AT_RETURN);
	} else {
		flow->target = lbr_cs_operand(&flow->machine, state, &flow->insn);
	}

	if (lbr_cs_known(&flow->machine, flow->target, &address))
		return jump(flow, address);
	return stop_at(flow, LBR_CS_AT_JUMP);
}

/* An instruction that sets rsp or rbp from elsewhere, or moves the word on top. */
static bool changes_frame(const struct lbr_cs_insn *insn)
{
	if (insn->op == LBR_CS_OP_POP)
		return insn->memory;
	if (insn->op == LBR_CS_OP_ADDRESS)
		return insn->reg == LBR_CS_SP;
	return insn->op == LBR_CS_OP_LEAVE ||
	       ((insn->op == LBR_CS_OP_MOVE || insn->op == LBR_CS_OP_STORE) &&
		(insn->clobbers & FRAME_REGISTERS));
}

/* Compilers drop a call's arguments before the next branch, jump or call. */
static bool leaves_arguments(struct lbr_cs_path *path, const struct lbr_cs_insn *insn)
{
	if (insn->op == LBR_CS_OP_PUSH || insn->op == LBR_CS_OP_PUSH_CONSTANT)
		/* A prologue pushes too, but only what the registers held at first. */
		path->has_arguments |= (path->history & LBR_CS_PATH_CALLED) || insn->memory ||
				       insn->rm >= LBR_CS_NR_REGS ||
				       path->state.regs[insn->rm].symbol >= LBR_CS_NR_REGS;
	else if (insn->op == LBR_CS_OP_POP || (insn->clobbers & BIT(LBR_CS_SP)))
		path->has_arguments = false;
	return insn->op >= LBR_CS_OP_CALL && path->has_arguments &&
	       lbr_cs_equal(path->state.regs[LBR_CS_SP], path->call_sp);
}

static bool step(struct lbr_cs_flow *flow)
{
	struct lbr_cs_path *path = &flow->path;
	struct lbr_cs_insn *insn = &flow->insn;

	if ((path->history & (LBR_CS_PATH_STRAYED | LBR_CS_PATH_MISALIGNED)) &&
	    ++flow->stray_steps > MAX_STRAY_STEPS)
		return false;
	flow->steps++;
	if (!lbr_cs_fetch(flow->code, path->ip, insn))
		return false;
	if (insn->op == LBR_CS_OP_STOP && flow->goal &&
	    lbr_cs_guess_probed(flow->code, path->ip, insn))
		path->history |= LBR_CS_PATH_STRAYED;
	if (insn->disp == -LBR_CS_RED_ZONE)
		lbr_cs_skip_probe_call(flow->code, path->ip, insn);
	path->ip += insn->length;
	if (insn->memory || insn->op == LBR_CS_OP_POP)
		*flow->code->budget -=
			STORE_COST * flow->machine.stores[path->state.last_store].depth;

	if (insn->memory && insn->rm == LBR_CS_BP && insn->disp < flow->lowest_local &&
	    lbr_cs_equal(path->state.regs[LBR_CS_BP], lbr_cs_value(LBR_CS_BP, 0)) &&
	    !(path->history & (LBR_CS_PATH_GAP | LBR_CS_PATH_STRAYED | LBR_CS_PATH_MISALIGNED)))
		flow->lowest_local = insn->disp;
	if (leaves_arguments(path, insn) && !(path->history & LBR_CS_PATH_UNBALANCED)) {
		path->history |= LBR_CS_PATH_UNBALANCED;
		postpone(&flow->unlikely, path)->ip -= insn->length;
		return false;
	}

	switch (insn->op) {
	case LBR_CS_OP_BRANCH:
		return branch(flow);
	case LBR_CS_OP_JUMP:
		return direct_jump(flow);
	case LBR_CS_OP_CALL:
		if (lbr_cs_is_real_call(flow->code, insn, path->ip))
			return call(flow);
		path->calls++;
		lbr_cs_push(&flow->machine, &path->state, lbr_cs_value(LBR_CS_UNKNOWN, 0));
		return jump(flow, path->ip + insn->imm);
	case LBR_CS_OP_CALL_INDIRECT:
		return call(flow);
	case LBR_CS_OP_RETURN:
	case LBR_CS_OP_JUMP_INDIRECT:
		return transfer(flow);
	case LBR_CS_OP_STOP:
		return false;
	case LBR_CS_OP_SYSCALL:
		if (!system_call_returns(&path->state))
			return false;
	}
	if (flow->seeks_exit && changes_frame(insn))
		return stop_at(flow, LBR_CS_AT_FRAME_CHANGE);
	lbr_cs_execute(&flow->machine, &path->state, insn, path->ip);
	return true;
}

static bool leave_event(struct lbr_cs_flow *flow)
{
	switch (flow->event) {
	case LBR_CS_AT_FRAME_CHANGE:
		lbr_cs_execute(&flow->machine, &flow->path.state, &flow->insn, flow->path.ip);
		return true;
	case LBR_CS_AT_FAR_JUMP:
	case LBR_CS_FLOW_PAUSED:
		return true;
	case LBR_CS_AT_CALL:
		return leave_call(flow);
	case LBR_CS_AT_JUMP:
		return leave_jump(flow);
	default:
		return false;
	}
}

/* Go on to the next event, or until the flow has taken @max_steps in all. */
enum lbr_cs_event lbr_cs_flow_next(struct lbr_cs_flow *flow, unsigned int max_steps)
{
	bool alive = leave_event(flow);

	flow->event = LBR_CS_FLOW_PAUSED;
	while (flow->event == LBR_CS_FLOW_PAUSED) {
		if (!alive && !take_next_path(flow))
			flow->event = LBR_CS_FLOW_OVER;
		else if (flow->goal && flow->path.ip == flow->goal)
			flow->event = LBR_CS_AT_GOAL;
		if (flow->event != LBR_CS_FLOW_PAUSED || flow->steps >= max_steps)
			break;
		alive = step(flow);
	}
	return flow->event;
}
