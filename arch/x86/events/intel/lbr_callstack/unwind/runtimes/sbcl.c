// SPDX-License-Identifier: GPL-2.0
/*
 * SBCL 2.5. The caller makes the callee's frame record. The callee moves its return
 * address there, and returns with the caller's own rbp:
 *
 *	mov %rbp, (%rsp); mov %rsp, %rbp; call f	f: pop 8(%rbp); ...; leave; ret
 *
 * The two moves are the link. Any register may stand for rsp, and for the first rbp.
 */
#include "unwind/code/methods.h"
#include "unwind/runtimes/runtimes.h"

#define LINK_SIZE	7
/* From a link's end to its call's. */
#define REACH		24
#define SEARCH_COST	400
#define MOV_TO_REGISTER	0x8b
#define TRAMPOLINE_STEPS 24

static bool is_link_before(const u8 *end)
{
	const u8 *move = end - 3, *store;
	u8 base = move[2] & 7;

	if (move[1] != MOV_TO_REGISTER || (move[0] | 1) != 0x49 || (move[2] & 0xf8) != 0xe8)
		return false;
	/* These bases take a SIB byte, or a displacement of zero. */
	store = move - (base == LBR_CS_SP || base == LBR_CS_BP ? 4 : 3);
	return (store[0] & ~4) == move[0] && store[1] == 0x89 &&
	       (store[2] & 0xc7) == (base == LBR_CS_BP ? 0x40 | base : base);
}

/* Whether @insn, which lies before @next, is a link's second move. */
static bool ends_link(struct lbr_cs_code *code, const struct lbr_cs_insn *insn, u64 next)
{
	u8 bytes[LINK_SIZE];

	return insn->reg == LBR_CS_BP && insn->opcode == MOV_TO_REGISTER && !insn->memory &&
	       lbr_cs_read(code->memory, next - LINK_SIZE, bytes, LINK_SIZE) &&
	       is_link_before(bytes + LINK_SIZE);
}

/* The end of the last link shortly before @address, or 0. */
static u64 find_link(struct lbr_cs_code *code, u64 address)
{
	u8 bytes[LINK_SIZE + REACH];
	int distance;

	*code->budget -= SEARCH_COST;
	if (!lbr_cs_read(code->memory, address - sizeof(bytes), bytes, sizeof(bytes)))
		return 0;
	for (distance = 0; distance <= REACH; distance++)
		if (is_link_before(bytes + sizeof(bytes) - distance))
			return address - distance;
	return 0;
}

/* Whether a link leads to @goal: with its call as the last step if @called, or else before it. */
static bool link_leads_to(struct lbr_cs_code *code, u64 goal, bool called)
{
	u64 ip = find_link(code, goal);
	struct lbr_cs_insn insn;

	while (ip && ip < goal && lbr_cs_fetch(code, ip, &insn)) {
		ip += insn.length;
		if (insn.op == LBR_CS_OP_CALL || insn.op == LBR_CS_OP_CALL_INDIRECT)
			return called && ip == goal;
		/* A branch picks one of two calls. */
		if (insn.op == LBR_CS_OP_BRANCH && insn.imm > 0 && ip + insn.imm <= goal)
			ip += insn.imm;
		else if (insn.op >= LBR_CS_OP_PUSH && insn.op != LBR_CS_OP_BRANCH)
			return false;
	}
	return !called && ip == goal;
}

/* A tail call is "push 8(%rbp); jmp", and the count of arguments may be loaded in between. */
static bool is_within_tail_call(struct lbr_cs_code *code, u64 ip)
{
	return lbr_cs_matches(code, ip - 3, "\xff\x75\x08") ||
	       lbr_cs_matches(code, ip - 8, "\xff\x75\x08\xb9");
}

/* Trampolines may lie between the call and the callee's "pop 8(%rbp)". */
static bool is_entering(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	struct lbr_cs_flow *flow = &u->flow;
	u64 top, bp, in_record;

	if (!lbr_cs_read_stack(u->code.memory, frame->sp, &top) ||
	    !lbr_cs_register(u, frame, LBR_CS_BP, &bp) ||
	    !lbr_cs_read_stack(u->code.memory, bp + 8, &in_record) ||
	    !(lbr_cs_page(u->code.memory, top) & LBR_CS_PAGE_EXECUTABLE))
		return false;
	if (top == in_record && is_within_tail_call(&u->code, frame->ip))
		return true;
	if (!link_leads_to(&u->code, top, true))
		return false;
	lbr_cs_flow_begin(flow, &u->code, frame->ip, 0);
	if (lbr_cs_flow_next(flow, TRAMPOLINE_STEPS) != LBR_CS_AT_JUMP ||
	    !lbr_cs_equal(flow->path.state.regs[LBR_CS_SP], lbr_cs_value(LBR_CS_SP, 0)))
		return false;
	/* An indexed jump is a switch, and the word on top may then be stale. */
	return flow->insn.memory && (flow->insn.rm != LBR_CS_BASE_OTHER || top == in_record);
}

static bool propose(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	struct lbr_cs_rule rule = lbr_cs_frame_record_rule();

	/* A function that links its callees' frames has a frame record itself. */
	if (!lbr_cs_is_interrupted(frame))
		return link_leads_to(&u->code, frame->ip, true) &&
		       lbr_cs_propose(u, frame, rule, LBR_CS_PATTERN);
	/* Between a link and its call, rbp is the callee's already. */
	if (link_leads_to(&u->code, frame->ip, false)) {
		rule.kind = LBR_CS_RULE_INDIRECT;
	} else if (is_entering(u, frame)) {
		rule = lbr_cs_slot_rule(LBR_CS_SP, 0);
		lbr_cs_rule_save(&rule, LBR_CS_KEPT_BP, LBR_CS_BY_BP, 0);
	} else {
		return false;
	}
	return lbr_cs_propose(u, frame, rule, LBR_CS_PATTERN);
}

/*
 * At a callee's "pop 8(%rbp)", and at the jump of a tail call, the return address is on top
 * and the caller's rbp is in the record.
 */
static bool passes_return(struct lbr_cs_flow *flow, struct lbr_cs_rule *rule)
{
	struct lbr_cs_value source = lbr_cs_source(&flow->machine, lbr_cs_top(flow, 0));
	const struct lbr_cs_insn *insn = &flow->insn;
	bool pops = insn->op == LBR_CS_OP_POP && insn->rm == LBR_CS_BP && insn->disp == 8;
	bool jumps = insn->op == LBR_CS_OP_JUMP_INDIRECT &&
		     lbr_cs_equal(source, lbr_cs_value(LBR_CS_BP, 8));

	if (!(pops || jumps) ||
	    !lbr_cs_equal(flow->path.state.regs[LBR_CS_BP], lbr_cs_value(LBR_CS_BP, 0)) ||
	    !lbr_cs_rule_from_path(flow, lbr_cs_top(flow, 0), rule))
		return false;
	lbr_cs_rule_save(rule, LBR_CS_KEPT_BP, LBR_CS_BY_BP, 0);
	return true;
}

static bool ends_path(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		      struct lbr_cs_flow *flow)
{
	struct lbr_cs_rule rule;

	/* Behind a call that never returns lies the next function's entry. */
	return (passes_return(flow, &rule) || (ends_link(&u->code, &flow->insn, flow->path.ip) &&
					       lbr_cs_rule_from_record(flow, &rule))) &&
	       lbr_cs_propose(u, frame, rule,
			      flow->path.history ? LBR_CS_EPILOGUE : LBR_CS_PATTERN);
}

const struct lbr_cs_runtime lbr_cs_sbcl = {
	.propose = propose,
	.ends_path = ends_path,
};
