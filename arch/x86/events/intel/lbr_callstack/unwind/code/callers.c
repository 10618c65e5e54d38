// SPDX-License-Identifier: GPL-2.0
#include "unwind/code/callers.h"
#include "unwind/code/prologue.h"
#include "unwind/frame/check.h"
#include "unwind/frame/hints.h"
#include "unwind/frame/scan.h"
#include "unwind/x86/callsite.h"

#define FUNCTION_REACH		(64 << 10)
#define MAX_ARGUMENTS		8

#define SITE_WORDS		512
#define SITE_LEADS		6
#define SITE_STEPS		4	/* what judging a call site costs, besides decoding */

static bool is_shortly_before(const struct lbr_cs_scratch *s, u64 entry)
{
	return s->frame->key.address - entry < FUNCTION_REACH;
}

bool lbr_cs_may_contain_frame(struct lbr_cs_scratch *s, u64 entry)
{
	return is_shortly_before(s, entry) ||
	       is_shortly_before(s, lbr_cs_skip_stubs(&s->code, entry));
}

/* The ring has been right so far, so its next entry needs only to fit. */
bool lbr_cs_from_expected_call(struct lbr_cs_scratch *s, unsigned int max_steps,
			       struct lbr_cs_rule *rule)
{
	struct lbr_cs_lead lead = { .max_steps = max_steps, .trusted = true };
	enum lbr_cs_fit fit;

	lead.call = lbr_cs_witness_expected(&s->ring);
	if (!lead.call)
		return false;
	lead.entry = lead.call->to;
	if (max_steps >= LBR_CS_ENTRY_STEPS && is_shortly_before(s, lead.entry))
		lead.max_arguments = MAX_ARGUMENTS;
	fit = lbr_cs_try_entry(s, &lead, rule);
	if (fit == LBR_CS_FIT_PATH ||
	    (fit == LBR_CS_FIT_PROLOGUE && s->frame->interrupted && !lead.max_arguments))
		rule->flags |= LBR_CS_RULE_SURE;
	/* After alloca only rbp fits, and that may be an outer function's. */
	if (fit == LBR_CS_FIT_LOOSE)
		return max_steps >= LBR_CS_ENTRY_STEPS && lbr_cs_may_contain_frame(s, lead.entry);
	return fit >= LBR_CS_FIT_PROLOGUE;
}

/* Try a call that may be dead, or whose return address may be stale. */
static bool reaches_frame(struct lbr_cs_scratch *s, const struct lbr_cs_call *call,
			  struct lbr_cs_rule *rule)
{
	struct lbr_cs_lead lead = { call->to, call, LBR_CS_ENTRY_STEPS };

	if (lbr_cs_try_entry(s, &lead, rule) != LBR_CS_FIT_PATH)
		return false;
	rule->flags |= LBR_CS_RULE_SURE;
	return !lbr_cs_witness_objects(s);
}

/*
 * Some of the ring's entries are dead, and a later one may fit. Frames do not
 * overlap, so a live entry whose prologue fits exactly is this frame's.
 */
bool lbr_cs_from_ring(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule)
{
	struct lbr_cs_lead lead = { .max_steps = LBR_CS_PROLOGUE_STEPS, .trusted = true };
	const struct lbr_cs_call *call;
	enum lbr_cs_fit fit;

	for (call = s->ring.next; call < s->ring.end && lbr_cs_can_afford_walk(s); call++) {
		if (call > s->ring.next && call->from == call[-1].from && call->to == call[-1].to)
			continue;
		lead.entry = call->to;
		lead.call = call;
		fit = lbr_cs_try_entry(s, &lead, rule);
		/* A sample may have caught a callee that has taken its return address away. */
		if (fit == LBR_CS_FIT_PATH ||
		    (fit == LBR_CS_FIT_PROLOGUE &&
		     (!s->frame->interrupted || is_shortly_before(s, call->to))))
			return true;
	}
	return false;
}

/* The call before @return_address, with its target from the code or from the ring. */
static bool identify_call(struct lbr_cs_scratch *s, u64 return_address, struct lbr_cs_call *call)
{
	const struct lbr_cs_call *recorded = lbr_cs_witness_find(&s->ring, return_address);

	lbr_cs_spend(&s->code, SITE_STEPS);
	call->from = return_address - LBR_CS_SHORTEST_CALL;
	call->to = recorded ? recorded->to : lbr_cs_callee(&s->code, return_address);
	return call->to;
}

/* A return address on the stack names a function, whose frame must end at that very word. */
bool lbr_cs_from_call_sites(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule)
{
	struct lbr_cs_call call;
	struct lbr_cs_scan scan;
	int leads = 0;
	u64 bp, word;

	/* The frame pointer's is the best guess, and may lie far away. */
	if (lbr_cs_register(s, LBR_CS_BP, &bp) &&
	    lbr_cs_read_stack(s->code.memory, bp + 8, &word) &&
	    identify_call(s, word, &call) && lbr_cs_may_contain_frame(s, call.to) &&
	    reaches_frame(s, &call, rule))
		return true;

	lbr_cs_scan_begin(&scan, s->frame->sp, ~0ULL, SITE_WORDS);
	while (leads < SITE_LEADS && lbr_cs_can_afford_walk(s) && lbr_cs_scan_return(s, &scan)) {
		if (!identify_call(s, scan.word, &call))
			continue;
		/* The innermost is tried anyway: it may have come here by a tail call. */
		if (leads && !lbr_cs_may_contain_frame(s, call.to))
			continue;
		if (reaches_frame(s, &call, rule))
			return true;
		leads++;
	}
	return false;
}

/* Whether the function that @rule's caller called has its frame just there. */
bool lbr_cs_callee_agrees(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule,
			  unsigned int max_steps)
{
	struct lbr_cs_lead lead = { .max_steps = max_steps };
	u64 slot = s->caller->slot;
	struct lbr_cs_rule other;
	struct lbr_cs_call call;
	bool agrees;

	if (!identify_call(s, s->caller->ip, &call))
		return false;
	lead.entry = call.to;
	lead.call = &call;
	lead.trusted = max_steps < LBR_CS_ENTRY_STEPS;
	agrees = lbr_cs_try_entry(s, &lead, &other) >= LBR_CS_FIT_PROLOGUE &&
		 s->caller->slot == slot;
	return lbr_cs_hop(s, rule) == LBR_CS_HOP_PROVED && agrees;
}
