// SPDX-License-Identifier: GPL-2.0
/* Find entries that the frame's function may have, and try each. */
#include "unwind/code/from_entry.h"
#include "unwind/code/methods.h"
#include "unwind/frame/hints.h"
#include "unwind/frame/scan.h"
#include "unwind/x86/callsite.h"
#include "unwind/x86/entries.h"

#define FUNCTION_REACH	(64 << 10)
#define SITE_WORDS	512
#define MAX_SITES	6
/* What it costs to identify a call, besides decoding. */
#define SITE_COST	500

#define PROLOGUE_REACH	(32 << 10)
#define PROLOGUE_SIZE	256
#define ENTRY_REACH	(8 << 10)
#define MAX_LABELS	5
#define MAX_PROLOGUES	3

/* With less than this, outer frames would not get their share. */
static bool can_afford_path(const struct lbr_cs_unwinder *u)
{
	return *u->code.budget > u->code.reserve;
}

/* The call before @return_address, with its target from the ring or from the code. */
static bool identify_call(struct lbr_cs_unwinder *u, u64 return_address, struct lbr_cs_call *call)
{
	const struct lbr_cs_hints *hints = lbr_cs_hints(u);
	const struct lbr_cs_call *hint = lbr_cs_find_call(hints->next, hints->end, return_address);

	*u->code.budget -= SITE_COST;
	call->from = return_address - LBR_CS_SHORTEST_CALL;
	call->to = hint ? hint->to : lbr_cs_callee(&u->code, return_address);
	return call->to;
}

/* The calls before the return addresses that have been proposed, from the @first on. */
static bool try_proposed_calls(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			       unsigned int first, enum lbr_cs_reach reach)
{
	unsigned int i, count = u->nr_proposals;
	struct lbr_cs_call call;

	for (i = first; i < count; i++) {
		u64 address = u->proposals[i].caller.ip;

		if (!lbr_cs_hints_confirm(u, address) && identify_call(u, address, &call) &&
		    lbr_cs_try_entry(u, frame, &call, reach))
			return true;
	}
	return false;
}

/* The call that the ring expects, and those before the return addresses proposed so far. */
static bool try_suspects(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			 enum lbr_cs_reach reach)
{
	const struct lbr_cs_call *expected = lbr_cs_expected_call(u);

	return (expected && lbr_cs_try_entry(u, frame, expected, reach)) ||
	       try_proposed_calls(u, frame, 0, reach);
}

bool lbr_cs_by_named_prologue(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	return try_suspects(u, frame, LBR_CS_PROLOGUE_ONLY);
}

static bool may_contain(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, u64 entry)
{
	return lbr_cs_place(frame) - entry < FUNCTION_REACH ||
	       lbr_cs_place(frame) - lbr_cs_skip_stubs(&u->code, entry) < FUNCTION_REACH;
}

/* Any return address on the stack names a function, whose frame must end at that very word. */
bool lbr_cs_by_named_entry(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	struct lbr_cs_call call;
	struct lbr_cs_scan scan;
	int sites = 0;

	if (try_suspects(u, frame, LBR_CS_WHOLE_PATH))
		return true;
	lbr_cs_scan_begin(&scan, frame->sp, ~0ULL, SITE_WORDS);
	while (sites < MAX_SITES && can_afford_path(u) && lbr_cs_scan_return(u, &scan)) {
		/* The innermost is tried anyway: it may have come here by a tail call. */
		if (!identify_call(u, scan.word, &call) ||
		    (sites && !may_contain(u, frame, call.to)))
			continue;
		if (lbr_cs_try_entry(u, frame, &call, LBR_CS_PATH_IF_IT_FITS))
			return true;
		sites++;
	}
	return false;
}

bool lbr_cs_by_nearest_prologue(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	struct lbr_cs_call guess = {
		.to = lbr_cs_find_fixed_prologue(&u->code, lbr_cs_place(frame), PROLOGUE_REACH),
	};
	bool has_prologue;
	u64 entry;

	/* A compiler mixes other instructions into the pushes before that. */
	if (guess.to && !lbr_cs_may_follow_function(&u->code, guess.to)) {
		entry = lbr_cs_find_likely_entry(&u->code, guess.to, guess.to - PROLOGUE_SIZE,
						 &has_prologue);
		guess.to = entry ?: guess.to;
	}
	return guess.to && lbr_cs_try_entry(u, frame, &guess, LBR_CS_PATH_IF_IT_FITS);
}

bool lbr_cs_by_likely_entry(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	u64 lowest = lbr_cs_place(frame) - ENTRY_REACH;
	struct lbr_cs_call guess = { .to = lbr_cs_place(frame) + 1 };
	int labels = 0, prologues = 0;
	bool has_prologue;

	while (prologues < MAX_PROLOGUES && can_afford_path(u)) {
		unsigned int earlier = u->nr_proposals;

		guess.to = lbr_cs_find_likely_entry(&u->code, guess.to - 1, lowest, &has_prologue);
		if (!guess.to)
			break;
		prologues += has_prologue;
		if (!has_prologue && ++labels > MAX_LABELS)
			continue;
		/* A guess may fit although its call names another function, which jumps here. */
		if (lbr_cs_try_entry(u, frame, &guess, LBR_CS_PATH_IF_IT_FITS) ||
		    try_proposed_calls(u, frame, earlier, LBR_CS_WHOLE_PATH))
			return true;
	}
	return false;
}
