// SPDX-License-Identifier: GPL-2.0
/* One frame per step, until the outermost or until a hop cannot be proved. */
#include "unwind/boundary.h"
#include "unwind/code/uncalled.h"
#include "unwind/fast_path.h"
#include "unwind/frame/check.h"
#include "unwind/frame/hints.h"
#include "unwind/frame/scan.h"
#include "unwind/frame_pointer.h"
#include "unwind/search.h"

const size_t lbr_cs_scratch_size = sizeof(struct lbr_cs_scratch);

/* Not an end: the chain goes on with s->caller. */
#define GO_ON		LBR_CS_NR_ENDS

static enum lbr_cs_end failure(struct lbr_cs_scratch *s)
{
	if (lbr_cs_nothing_above(s))
		return LBR_CS_WHOLE;
	if (s->code.missed || !s->frame->key.page) {
		lbr_cs_want_outer_pages(s, s->frame->key.address);
		return LBR_CS_CUT_MISSING_PAGE;
	}
	if (!lbr_cs_page(s->code.memory, s->frame->sp))
		return LBR_CS_CUT_BAD_STACK;
	return s->code.budget > 0 ? LBR_CS_CUT_NO_RULE : LBR_CS_CUT_BUDGET;
}

static bool is_nearby_frame_record(struct lbr_cs_scratch *s)
{
	return lbr_cs_is_frame_record(s, s->caller->slot) &&
	       lbr_cs_same_object(s->frame->ip, s->caller->ip);
}

/* The best rule has given something that is no proved return address. */
static enum lbr_cs_end accept_unproved(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule,
				       enum lbr_cs_verdict verdict)
{
	enum lbr_cs_pushed pushed;

	switch (verdict) {
	case LBR_CS_HOP_UNCALLED:
		pushed = lbr_cs_classify_pushed(s, rule);
		if (pushed == LBR_CS_PUSHED_POINTER)
			return LBR_CS_CUT_NO_RULE;
		s->hidden = pushed == LBR_CS_PUSHED_TARGET;
		s->tentative = pushed == LBR_CS_PUSHED_LABEL;
		lbr_cs_look_up_interrupted(s, s->caller);
		return GO_ON;
	case LBR_CS_HOP_ABSENT:
		if (lbr_cs_witness_confirms(s) || is_nearby_frame_record(s)) {
			lbr_cs_want_page(s->code.memory, s->caller->ip - 1);
			return GO_ON;
		}
		lbr_cs_want_outer_pages(s, s->caller->ip - 1);
		return LBR_CS_CUT_MISSING_PAGE;
	case LBR_CS_HOP_LOW:
		return LBR_CS_CUT_LOW_ADDRESS;
	case LBR_CS_HOP_BAD_STACK:
		return LBR_CS_CUT_BAD_STACK;
	default:
		return LBR_CS_CUT_NO_RULE;
	}
}

static enum lbr_cs_end follow(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule)
{
	enum lbr_cs_verdict verdict;

	if (rule->kind == LBR_CS_RULE_OUTERMOST)
		return LBR_CS_WHOLE;
	if (rule->kind == LBR_CS_RULE_OVERWRITTEN)
		return lbr_cs_hop_if_intact(s) ? GO_ON : LBR_CS_CUT_BAD_STACK;
	if (rule->kind == LBR_CS_RULE_SIGNAL) {
		if (!lbr_cs_hop_over_signal(s))
			return LBR_CS_CUT_BAD_STACK;
		return s->caller->ip < s->sample->min_address ? LBR_CS_CUT_LOW_ADDRESS : GO_ON;
	}

	verdict = lbr_cs_hop(s, rule);
	if (verdict != LBR_CS_HOP_PROVED)
		return accept_unproved(s, rule, verdict);
	/* A wrong rbp or a wrong guess can land on an outer frame, which looks just as good. */
	if ((rule->base != LBR_CS_SP || !(rule->flags & LBR_CS_RULE_SURE)) &&
	    lbr_cs_witness_objects(s))
		return LBR_CS_CUT_NO_RULE;
	return GO_ON;
}

static enum lbr_cs_end find_caller(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule)
{
	const struct lbr_cs_frame *frame = s->frame;
	enum lbr_cs_end end;

	if (lbr_cs_at_start_of_stack(s, frame->sp))
		return LBR_CS_WHOLE;

	if (frame->cached && frame->rule.kind != LBR_CS_RULE_NONE) {
		*rule = frame->rule;
		if (!(rule->flags & (LBR_CS_RULE_SURE | LBR_CS_RULE_STUDIED)) && lbr_cs_rarely(s))
			lbr_cs_ask_for_study(s);
		end = follow(s, rule);
		if (end == GO_ON || end == LBR_CS_WHOLE ||
		    (end == LBR_CS_CUT_MISSING_PAGE && (rule->flags & LBR_CS_RULE_SURE)))
			return end;
	}
	if (lbr_cs_search_briefly(s, rule))
		return GO_ON;
	return lbr_cs_search(s, rule) ? follow(s, rule) : failure(s);
}

static void enter_caller(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule)
{
	struct lbr_cs_frame *callee = s->frame;

	s->callee_stuck = rule->flags & LBR_CS_RULE_NO_RETURN;
	s->by_frame_record = !s->caller->key.page && !s->caller->interrupted &&
			     is_nearby_frame_record(s);
	s->stack_switches += s->caller->sp <= callee->sp;
	lbr_cs_witness_advance(s);
	s->frame = s->caller;
	s->caller = callee;
}

static enum lbr_cs_end unwind(struct lbr_cs_scratch *s, struct lbr_cs_chain *chain)
{
	unsigned int nr = chain->nr;
	struct lbr_cs_rule rule;
	enum lbr_cs_end end;

	for (;;) {
		/* Now and then the general loop gets every frame, to repeat lost requests. */
		if (s->frame->cached && nr == chain->nr && !lbr_cs_rarely(s)) {
			lbr_cs_follow_plain(s, chain);
			nr = chain->nr;
		}
		s->hidden = false;
		s->tentative = false;
		end = find_caller(s, &rule);
		if (end == LBR_CS_WHOLE)
			chain->nr = nr;
		if (end != GO_ON)
			return end;

		/* Only a sampled or interrupted frame hides its caller, so this ends. */
		if (!s->hidden) {
			if (nr == chain->max)
				return LBR_CS_CUT_TOO_DEEP;
			chain->ip[nr++] = s->caller->ip;
		}
		if (!s->tentative)
			chain->nr = nr;
		enter_caller(s, &rule);
	}
}

static void begin(struct lbr_cs_scratch *s, struct lbr_cs_cache *cache,
		  struct lbr_cs_memory *memory, const struct lbr_cs_sample *sample)
{
	s->cache = cache;
	s->sample = sample;
	s->samples++;
	s->callee_stuck = false;
	s->stack_switches = 0;
	s->scan_budget = LBR_CS_SCAN_BUDGET;
	s->ring = (struct lbr_cs_witness){ sample->calls, sample->calls, true };
	if (sample->nr_calls)
		s->ring.end += sample->nr_calls;
	lbr_cs_code_begin(&s->code, memory);

	s->frame = &s->frames[0];
	s->caller = &s->frames[1];
	s->frame->key.space = sample->space;
	s->caller->key.space = sample->space;
	lbr_cs_set_interrupted(s, s->frame, sample->ip, sample->regs);
}

void lbr_cs_unwind(struct lbr_cs_cache *cache, struct lbr_cs_scratch *scratch,
		   struct lbr_cs_memory *memory, const struct lbr_cs_sample *sample,
		   struct lbr_cs_chain *chain)
{
	chain->nr = 0;
	if (sample->ip < sample->min_address) {
		chain->end = LBR_CS_CUT_LOW_ADDRESS;
		return;
	}
	chain->ip[chain->nr++] = sample->ip;
	begin(scratch, cache, memory, sample);
	chain->end = unwind(scratch, chain);
}
