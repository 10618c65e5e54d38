// SPDX-License-Identifier: GPL-2.0
#include "unwind/frame/hints.h"
#include "unwind/frame/scan.h"

/* How far above the stack pointer a skipped return address is looked for. */
#define OBJECTION_WORDS		128
#define THUNK_REACH		24
#define MATCH_COST		8

const struct lbr_cs_hints *lbr_cs_hints(struct lbr_cs_unwinder *u)
{
	struct lbr_cs_hints *hints = &u->hints;

	if (!hints->matched) {
		unsigned int count = lbr_cs_read_hints(u->code.memory, &hints->next);

		hints->end = count ? hints->next + count : hints->next;
		hints->matched = 1;
		hints->in_step = true;
	}
	u->chain->wants_hints |= u->lacks_table;
	for (; hints->matched < u->depth && hints->next < hints->end; hints->matched++) {
		const struct lbr_cs_call *call;

		if (!hints->in_step || lbr_cs_is_uncalled_frame(u, hints->matched))
			continue;
		call = lbr_cs_find_call(hints->next, hints->end, u->chain->ip[hints->matched]);
		*u->code.budget -= MATCH_COST * ((call ?: hints->end) - hints->next + 2);
		hints->in_step = call;
		if (call)
			hints->next = call + 1;
	}
	return hints;
}

const struct lbr_cs_call *lbr_cs_expected_call(struct lbr_cs_unwinder *u)
{
	const struct lbr_cs_hints *hints = lbr_cs_hints(u);

	return hints->in_step && hints->next < hints->end ? hints->next : NULL;
}

bool lbr_cs_hints_confirm(struct lbr_cs_unwinder *u, u64 return_address)
{
	const struct lbr_cs_call *expected = lbr_cs_expected_call(u);

	return expected && lbr_cs_returns_to(expected, return_address);
}

/* Whether the ring expects another caller. That is normal after a longjmp. */
bool lbr_cs_hints_disagree(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *caller)
{
	const struct lbr_cs_call *expected = lbr_cs_expected_call(u);

	/* A zero-length call and a retpoline's call make no frame. */
	return expected && !lbr_cs_returns_to(expected, caller->ip) &&
	       expected->to - expected->from > THUNK_REACH && caller->arrival != LBR_CS_PUSHED;
}

bool lbr_cs_skips_expected(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, u64 slot)
{
	struct lbr_cs_scan scan;

	lbr_cs_scan_begin(&scan, frame->sp, slot < frame->sp ? ~0ULL : slot, OBJECTION_WORDS);
	while (lbr_cs_scan_word(u, &scan))
		if (lbr_cs_hints_confirm(u, scan.word))
			return true;
	return false;
}
