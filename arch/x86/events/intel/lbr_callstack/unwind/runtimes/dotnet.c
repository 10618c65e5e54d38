// SPDX-License-Identifier: GPL-2.0
/*
 * .NET 10. A method with a long loop calls a helper, which goes on in an optimised version of
 * that method as if it had been called from there:
 *
 *	lea -counter(%rbp), %rdi; mov $offset, %esi; call JIT_Patchpoint
 *
 * The new version's frame record is a copy of the old one's, so rbp leads past the old frame.
 */
#include "unwind/frame/scan.h"
#include "unwind/runtimes/runtimes.h"

#define FRAME_WORDS	512

/* How far below rbp the counter lies, if @ip follows that call after its test; otherwise 0. */
static u32 counter_distance(struct lbr_cs_code *code, u64 ip)
{
	struct lbr_cs_insn lea;
	u64 start = ip - (lbr_cs_matches(code, ip - 16, "\x7f\x0e\x48\x8d\x7d") ? 14 : 17);

	if (!lbr_cs_matches(code, ip - 10, "\xbe") || !lbr_cs_matches(code, start - 2, "\x7f") ||
	    !lbr_cs_matches(code, start, "\x48\x8d") || !lbr_cs_is_generated(code, ip) ||
	    !lbr_cs_fetch(code, start, &lea))
		return 0;
	return lea.reg == LBR_CS_DI && lea.rm == LBR_CS_BP && lea.disp < 0 ? -lea.disp : 0;
}

/* The old frame ends above its counter, at a record that rbp points at or is a copy of. */
static bool propose(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	u32 distance = frame->arrival == LBR_CS_CALLED ? counter_distance(&u->code, frame->ip) : 0;
	struct lbr_cs_rule rule;
	struct lbr_cs_scan scan;
	u64 bp;

	if (!distance || !lbr_cs_register(u, frame, LBR_CS_BP, &bp))
		return false;
	lbr_cs_scan_begin(&scan, frame->sp + distance, bp + 8, FRAME_WORDS);
	while (lbr_cs_scan_word(u, &scan)) {
		if (scan.slot != bp && scan.word != bp)
			continue;
		rule = lbr_cs_frame_record_rule();
		rule.base = LBR_CS_SP;
		rule.offset = scan.slot + 8 - frame->sp;
		return lbr_cs_propose(u, frame, rule, LBR_CS_PATTERN);
	}
	return lbr_cs_give_up(u, frame);
}

/* The new version's epilogue drops both frames. Frame pointers show the old one, so keep it. */
static void amend(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		  struct lbr_cs_step *step)
{
	struct lbr_cs_step by_record;
	u64 bp;

	if (lbr_cs_register(u, frame, LBR_CS_BP, &bp) && bp >= frame->sp && bp + 8 < step->slot &&
	    lbr_cs_is_generated(&u->code, frame->ip) &&
	    lbr_cs_try_rule(u, frame, lbr_cs_frame_record_rule(), &by_record) &&
	    counter_distance(&u->code, by_record.caller.ip)) {
		by_record.evidence = LBR_CS_PATTERN;
		*step = by_record;
	}
}

const struct lbr_cs_runtime lbr_cs_dotnet = {
	.propose = propose,
	.amend = amend,
};
