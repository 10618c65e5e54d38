// SPDX-License-Identifier: GPL-2.0
/* One frame a step, until the outermost or until no caller can be established. */
#include <linux/kernel.h>

#include "unwind/code/methods.h"
#include "unwind/fallback.h"
#include "unwind/frame/evidence.h"
#include "unwind/frame/learned.h"
#include "unwind/frame/runtime.h"
#include "unwind/methods.h"
#include "unwind/table/method.h"
#include "unwind/table/rows.h"

#define STEP_COST	250
#define METHOD_COST	100
/* A search that starts with less, or with half of the budget spent, had no fair try. */
#define FAIR_BUDGET	30000
/* The initial stack pointer may have been aligned, or had arguments popped. */
#define START_SLACK	32

struct lbr_cs_cache {
	struct lbr_cs_rows rows;
	struct lbr_cs_learned learned;
};

const size_t lbr_cs_cache_size = sizeof(struct lbr_cs_cache);
const size_t lbr_cs_unwinder_size = sizeof(struct lbr_cs_unwinder);

static_assert(sizeof(struct lbr_cs_unwinder) <= LBR_CS_MAX_UNWINDER_SIZE);

/* This brings no evidence along. */
static bool by_frame_record(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	return lbr_cs_propose(u, frame, lbr_cs_frame_record_rule(), 0);
}

/* What a method may cost. The dearer ones leave a part of the budget to the frames further out. */
enum effort {
	LOOKUP,		/* and its result is not learned */
	GLANCE,
	SHORT_PATH,
	SEARCH,		/* left out where it has failed often */
};

/* Evidence adds up from one method to the next, so their order is one of cost. */
static const struct method {
	const char *name;
	lbr_cs_method *propose;
	enum effort effort;
	u8 not_for;	/* a bit for each enum lbr_cs_arrival */
} methods[] = {
	{ "table", lbr_cs_by_table, LOOKUP },
	{ "cache", lbr_cs_by_learned_rule, LOOKUP },
	{ "signal_frame", lbr_cs_by_signal_frame, LOOKUP, BIT(LBR_CS_CALLED) },
	{ "runtime", lbr_cs_by_runtime, GLANCE },
	{ "table", lbr_cs_by_doubted_table, GLANCE },
	/* Only its code tells whether a frame that has made no call is half built, or half gone. */
	{ "near_return", lbr_cs_by_near_return, SHORT_PATH, BIT(LBR_CS_CALLED) },
	{ "frame_record", by_frame_record, GLANCE },
	{ "named_prologue", lbr_cs_by_named_prologue, SHORT_PATH },
	{ "near_return", lbr_cs_by_near_return, SHORT_PATH, (u8)~BIT(LBR_CS_CALLED) },
	{ "return", lbr_cs_by_return, SEARCH },
	{ "nearest_prologue", lbr_cs_by_nearest_prologue, SEARCH },
	{ "named_entry", lbr_cs_by_named_entry, SEARCH },
	{ "likely_entry", lbr_cs_by_likely_entry, SEARCH },
	{ "empty_stack", lbr_cs_by_empty_stack, LOOKUP },
};

enum { TABLE_METHOD, CACHE_METHOD, FIRST_SEARCH = 9, NR_SEARCHES = 4 };

const char *lbr_cs_method_name(unsigned int index)
{
	return index < ARRAY_SIZE(methods) ? methods[index].name : NULL;
}

void lbr_cs_leave_out(struct lbr_cs_unwinder *u, unsigned int index)
{
	u->left_out |= BIT(index);
}

bool lbr_cs_is_uncalled(const struct lbr_cs_unwinder *u, unsigned int index)
{
	return lbr_cs_is_uncalled_frame(u, index);
}

/**
 * struct walk - what lasts while a chain is taken, even if it starts over
 * @exact_depth: up to here every register is followed, which the cached rules do not do
 * @paid_depth: the frames that have earned their budget
 * @traced_depth: the frames that have been reported
 * @searched: the current frame has cost a search
 * @explained: where the established frames are
 */
struct walk {
	unsigned int exact_depth, paid_depth, traced_depth;
	bool searched;
	struct lbr_cs_explained explained;
};

static bool must_start_over(const struct lbr_cs_unwinder *u, const struct walk *walk)
{
	return u->missed_register && u->depth > walk->exact_depth;
}

/* Return the method that settled @frame, or NULL. */
static const struct method *try_methods(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
					struct walk *walk)
{
	const int floors[] = { 0, 0, u->code.reserve / 4, u->code.reserve / 2 };
	unsigned int i;
	int turn = 0;

	u->nr_proposals = 0;
	walk->searched = false;
	for (i = 0; i < ARRAY_SIZE(methods) && *u->code.budget > 0; i++) {
		const struct method *method = &methods[i];
		bool settled;

		/* One search can use up the budget, so each try starts with another. */
		if (i == FIRST_SEARCH)
			turn = lbr_cs_search_turn(u, frame);
		/* A compiler's function that has no return nearby often has none at all. */
		if (i == FIRST_SEARCH && turn >= 0 && frame->arrival == LBR_CS_CALLED &&
		    !lbr_cs_is_generated(&u->code, frame->ip))
			turn += NR_SEARCHES - 1;
		if (method->effort == SEARCH && turn >= 0)
			method = &methods[FIRST_SEARCH + (i - FIRST_SEARCH + turn) % NR_SEARCHES];
		if ((method->effort == SEARCH && turn < 0) ||
		    *u->code.budget <= floors[method->effort] ||
		    (method->not_for & BIT(frame->arrival)) ||
		    (u->left_out & BIT(method - methods)))
			continue;
		walk->searched |= method->effort == SEARCH;
		*u->code.budget -= METHOD_COST;
		u->code.floor = floors[method->effort];
		settled = method->propose(u, frame);
		u->code.floor = 0;
		if (must_start_over(u, walk))
			break;
		if (settled)
			return method;
	}
	return NULL;
}

static enum lbr_cs_end why_cut(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			       const struct lbr_cs_step *dead_end)
{
	static const u8 reasons[] = {
		[LBR_CS_CHECK_UNCALLED] = LBR_CS_CUT_NO_RULE,
		[LBR_CS_CHECK_ABSENT] = LBR_CS_CUT_MISSING_PAGE,
		[LBR_CS_CHECK_NO_CODE] = LBR_CS_CUT_NO_RULE,
		[LBR_CS_CHECK_LOW] = LBR_CS_CUT_LOW_ADDRESS,
		[LBR_CS_CHECK_NO_WORD] = LBR_CS_CUT_BAD_STACK,
	};

	if (dead_end && dead_end->rule.base != LBR_CS_NO_RULE)
		return reasons[dead_end->check];
	if (u->missed_low)
		return LBR_CS_CUT_LOW_ADDRESS;
	if (u->missed_stack || !lbr_cs_page(u->code.memory, frame->sp))
		return LBR_CS_CUT_BAD_STACK;
	if (u->code.missed || !lbr_cs_page(u->code.memory, lbr_cs_place(frame)))
		return LBR_CS_CUT_MISSING_PAGE;
	return *u->code.budget > 2 * u->code.reserve ? LBR_CS_CUT_NO_RULE : LBR_CS_CUT_BUDGET;
}

static void note_region(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	const struct lbr_cs_region *region = lbr_cs_region(u->code.memory, lbr_cs_place(frame));

	/* A gap in a table counts only once a method asks for hints. */
	u->lacks_table = region->kind == LBR_CS_REGION_FILE;
	u->chain->wants_hints |= lbr_cs_has_no_table(region);
}

/* Establish @frame's caller as @u->step. Otherwise return NULL, and say in @end why. */
static const struct method *find_caller(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
					struct walk *walk, enum lbr_cs_end *end)
{
	bool fair = *u->code.budget > max_t(int, 4 * u->code.reserve, FAIR_BUDGET);
	struct lbr_cs_step *step = &u->step;
	const struct method *method;

	*end = LBR_CS_WHOLE;
	u->missed_register = false;
	u->missed_stack = false;
	u->missed_low = false;
	if (frame->sp - u->sample->start_stack <= START_SLACK)
		return NULL;
	*u->code.budget -= STEP_COST;
	note_region(u, frame);
	method = try_methods(u, frame, walk);
	if (must_start_over(u, walk))
		return NULL;
	if (!method || step->role == LBR_CS_DEAD_END) {
		*end = why_cut(u, frame, method ? step : NULL);
		if (!method && fair && !u->code.missed && *end != LBR_CS_CUT_BAD_STACK)
			lbr_cs_learn_failure(u, frame);
		return NULL;
	}

	if (step->role != LBR_CS_ROOT && !(step->evidence & (LBR_CS_TABLE | LBR_CS_CACHED)))
		lbr_cs_runtime_amend(u, frame, step);
	if (method->effort != LOOKUP && !(step->evidence & LBR_CS_THIS_STACK))
		lbr_cs_learn(u, frame, step);
	else if (walk->searched && fair)
		lbr_cs_learn_failure(u, frame);
	return step->role == LBR_CS_ROOT ? NULL : method;
}

/* Account for the frames that were just found, the last of which is @frame. */
static __always_inline void note_progress(struct lbr_cs_unwinder *u, struct walk *walk,
					  const struct lbr_cs_frame *frame, unsigned int method)
{
	if (u->chain->nr == u->depth)
		walk->explained.ranges[u->stack_switches].end = frame->sp;
	if (u->depth > walk->paid_depth) {
		*u->code.budget += (u->depth - walk->paid_depth) * u->sample->allowance.per_frame;
		walk->paid_depth = u->depth;
	}
	if (unlikely(u->chain->trace) && u->depth > walk->traced_depth) {
		u->chain->trace(u->depth - 1, frame->ip, frame->sp, method, u->step.evidence);
		walk->traced_depth = u->depth;
	}
}

static enum lbr_cs_end unwind(struct lbr_cs_unwinder *u, struct walk *walk)
{
	const struct lbr_cs_sample *sample = u->sample;
	struct lbr_cs_frame frame = {
		sample->ip, sample->regs[LBR_CS_SP], .regs = sample->regs,
		.arrival = LBR_CS_INTERRUPTED,
	};
	struct lbr_cs_chain *chain = u->chain;
	const struct lbr_cs_step *step = &u->step;
	const struct method *method;
	enum lbr_cs_end end;

	chain->nr = 1;
	u->depth = 1;
	u->stack_switches = 0;
	u->hints.matched = 0;
	u->has_uncalled = false;
	u->missed_register = false;
	walk->explained.ranges[0].start = frame.sp;
	walk->explained.ranges[0].end = frame.sp;

	for (;;) {
		unsigned int depth = u->depth;
		/* Each frame is reported by itself. */
		unsigned int limit = chain->trace ? min(depth + 1, chain->max) : chain->max;

		if (depth > walk->exact_depth) {
			bool is_outermost = lbr_cs_follow_cached_rules(u, &frame, limit);
			bool is_spent = *u->code.budget <= 0;

			note_progress(u, walk, &frame,
				      step->evidence & LBR_CS_TABLE ? TABLE_METHOD : CACHE_METHOD);
			if (is_outermost)
				return LBR_CS_WHOLE;
			if (u->depth > depth && (chain->trace || is_spent))
				continue;
		}
		method = find_caller(u, &frame, walk, &end);
		if (!method)
			return end;

		/* Only an interrupted frame leads to a jump's target, so this loop ends. */
		if (step->role != LBR_CS_JUMP_TARGET) {
			if (u->depth == chain->max)
				return LBR_CS_CUT_TOO_DEEP;
			lbr_cs_add_frame(u, &step->caller);
		}
		if (step->role != LBR_CS_LABEL)
			chain->nr = u->depth;
		if (step->caller.sp < frame.sp && u->stack_switches < LBR_CS_MAX_STACK_SWITCHES) {
			walk->explained.ranges[++u->stack_switches].start = step->caller.sp - 8;
			walk->explained.ranges[u->stack_switches].end = step->caller.sp - 8;
		}
		frame = step->caller;
		note_progress(u, walk, &frame, method - methods);
	}
}

void lbr_cs_unwind(struct lbr_cs_cache *cache, struct lbr_cs_unwinder *u,
		   struct lbr_cs_memory *memory, const struct lbr_cs_sample *sample,
		   struct lbr_cs_chain *chain)
{
	struct walk walk;

	chain->wants_hints = false;
	if (sample->ip < sample->min_address) {
		lbr_cs_unwind_without_evidence(memory, sample, chain);
		chain->end = LBR_CS_CUT_LOW_ADDRESS;
		return;
	}
	*sample->budget = sample->allowance.initial;
	chain->ip[0] = sample->ip;
	u->sample = sample;
	u->chain = chain;
	u->rows = &cache->rows;
	u->learned = &cache->learned;
	u->samples++;
	lbr_cs_code_begin(&u->code, memory, sample->budget);
	walk.exact_depth = 0;
	walk.paid_depth = LBR_CS_USUAL_DEPTH;
	walk.traced_depth = 1;

	/* A frame may need a register that a cached rule has lost. Each try gets further. */
	for (;;) {
		chain->end = unwind(u, &walk);
		if (likely(!must_start_over(u, &walk)))
			break;
		walk.exact_depth = u->depth;
	}
	u->last_wanted_hints = chain->wants_hints;
	if (chain->end == LBR_CS_WHOLE) {
		chain->nr = u->depth;
		chain->length = u->depth;
		return;
	}
	walk.explained.count = u->stack_switches + 1;
	lbr_cs_fall_back(memory, sample, &walk.explained, chain);
}
