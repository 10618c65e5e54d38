// SPDX-License-Identifier: GPL-2.0
/*
 * LuaJIT 2.1. A trace runs in the interpreter's frame, which it extends by an amount that
 * its code does not show. It is known by its exits, which lead to one handler.
 */
#include "unwind/frame/scan.h"
#include "unwind/runtimes/runtimes.h"
#include "unwind/x86/callsite.h"

/* lj_vm_exit_handler: push %r13; ...; push %r8; push %rdi; push %rsi; push %rbp */
#define EXIT_HANDLER	"\x41\x55\x41\x54\x41\x53\x41\x52\x41\x51\x41\x50\x57\x56\x55"
/* Each entry to the interpreter: push %rbp; push %rbx; push %r15; push %r14; sub $40, %rsp */
#define ENTRY		"\x55\x53\x41\x57\x41\x56\x48\x83\xec\x28"
#define FRAME_SIZE	72
#define TRACE_WORDS	128

/* The frame ends at the first return address whose call entered the interpreter. */
static bool ends_path(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		      struct lbr_cs_flow *flow)
{
	struct lbr_cs_code *code = &u->code;
	struct lbr_cs_rule rule;
	struct lbr_cs_scan scan;

	if (flow->event != LBR_CS_AT_FAR_JUMP || !lbr_cs_matches(code, flow->path.ip, EXIT_HANDLER))
		return false;
	lbr_cs_scan_begin(&scan, frame->sp + FRAME_SIZE, ~0ULL, TRACE_WORDS);
	while (lbr_cs_scan_return(u, &scan)) {
		u64 callee = lbr_cs_callee(code, scan.word);

		if (!lbr_cs_is_aligned_slot(scan.slot) || !callee ||
		    !lbr_cs_matches(code, lbr_cs_skip_stubs(code, callee), ENTRY))
			continue;
		rule = lbr_cs_slot_rule(LBR_CS_SP, scan.slot - frame->sp);
		lbr_cs_rule_save(&rule, LBR_CS_KEPT_BP, LBR_CS_BY_SLOT, -8);
		lbr_cs_rule_save(&rule, LBR_CS_KEPT_BX, LBR_CS_BY_SLOT, -16);
		return lbr_cs_propose(u, frame, rule, LBR_CS_PATTERN);
	}
	/* The handler's code knows nothing of a trace's words. */
	lbr_cs_flow_end_path(flow);
	return false;
}

const struct lbr_cs_runtime lbr_cs_luajit = {
	.ends_path = ends_path,
};
