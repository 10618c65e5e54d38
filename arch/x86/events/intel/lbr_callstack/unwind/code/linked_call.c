// SPDX-License-Identifier: GPL-2.0
/* Samples within a linked call, where rbp points at a frame record that is half made. */
#include "unwind/code/methods.h"
#include "unwind/frame/check.h"
#include "unwind/x86/link.h"

#define TRAMPOLINE_STEPS	24

/* A tail call is "push 8(%rbp); jmp", and the count of arguments may be loaded in between. */
static bool is_within_tail_call(struct lbr_cs_code *code, u64 ip)
{
	return lbr_cs_matches(code, ip - 3, "\xff\x75\x08") ||
	       lbr_cs_matches(code, ip - 8, "\xff\x75\x08\xb9");
}

/* Trampolines may lie between the call and the callee's "pop 8(%rbp)". */
static bool is_entering(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	struct lbr_cs_flow *flow = &u->from_start;
	u64 top, in_record;

	if (!lbr_cs_read_stack(u->code.memory, frame->sp, &top) ||
	    !lbr_cs_read_stack(u->code.memory, frame->regs[LBR_CS_BP] + 8, &in_record) ||
	    !(lbr_cs_page(u->code.memory, top) & LBR_CS_PAGE_EXECUTABLE))
		return false;
	if (top == in_record && is_within_tail_call(&u->code, frame->ip))
		return true;
	if (!lbr_cs_follows_linked_call(&u->code, top))
		return false;
	lbr_cs_flow_seek_exit(flow, &u->code, frame->ip, false);
	if (lbr_cs_flow_next(flow, TRAMPOLINE_STEPS) != LBR_CS_AT_JUMP ||
	    !lbr_cs_equal(flow->path.state.regs[LBR_CS_SP], lbr_cs_value(LBR_CS_SP, 0)))
		return false;
	/* An indexed jump is a switch, and the word on top may then be stale. */
	return flow->insn.memory && (flow->insn.rm != LBR_CS_BASE_OTHER || top == in_record);
}

enum lbr_cs_confidence lbr_cs_by_linked_call(struct lbr_cs_unwinder *u,
					     const struct lbr_cs_frame *frame,
					     struct lbr_cs_candidate *found)
{
	struct lbr_cs_rule rule = lbr_cs_frame_record_rule;

	if (!frame->caught)
		return LBR_CS_NONE;
	if (lbr_cs_is_within_link(&u->code, frame->ip)) {
		rule.kind = LBR_CS_RULE_INDIRECT;
	} else if (is_entering(u, frame)) {
		rule.base = LBR_CS_SP;
		rule.offset = 0;
		lbr_cs_rule_save(&rule, LBR_CS_KEPT_BP, LBR_CS_SAVED_BY_BP, 0);
	} else {
		return LBR_CS_NONE;
	}
	return lbr_cs_apply_rule(u, frame, &rule, found) ? LBR_CS_LIKELY : LBR_CS_NONE;
}
