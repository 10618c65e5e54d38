// SPDX-License-Identifier: GPL-2.0
/* One frame a step, until the outermost or until no method finds a caller. */
#include <linux/kernel.h>
#include <linux/string.h>

#include "unwind/code/learned.h"
#include "unwind/code/methods.h"
#include "unwind/fallback.h"
#include "unwind/fast_path.h"
#include "unwind/frame/check.h"
#include "unwind/methods.h"
#include "unwind/table/method.h"
#include "unwind/table/rows.h"

#define STEP_COST	250
#define METHOD_COST	100
/* A search that starts with less, or with half of the budget spent, had no fair try. */
#define FAIR_BUDGET	30000

struct lbr_cs_cache {
	struct lbr_cs_rows rows;
	struct lbr_cs_learned learned;
};

const size_t lbr_cs_cache_size = sizeof(struct lbr_cs_cache);
const size_t lbr_cs_unwinder_size = sizeof(struct lbr_cs_unwinder);

static_assert(sizeof(struct lbr_cs_unwinder) <= LBR_CS_MAX_UNWINDER_SIZE);

enum source {
	KNOWN,		/* a lookup, which vets its own answer */
	GLANCE,		/* its rule is learned */
	CODE,		/* likewise, but it follows paths, and so must leave the reserve */
	CODE_SEARCH,	/* likewise, but costly: left out where it has failed often */
	STACK,		/* its hop holds for this stack only */
};

/* The first likely answer is taken, or else the first plausible one. */
static const struct method {
	const char *name;
	lbr_cs_method *find;
	enum source source;
} methods[] = {
	{ "table", lbr_cs_by_table, KNOWN },
	{ "landing", lbr_cs_by_landing, KNOWN },
	{ "unbuilt frame", lbr_cs_by_unbuilt_frame, KNOWN },
	{ "learned rule", lbr_cs_by_learned_rule, KNOWN },
	{ "signal frame", lbr_cs_by_signal_frame, KNOWN },
	{ "root", lbr_cs_by_root, KNOWN },
	{ "linked call", lbr_cs_by_linked_call, GLANCE },
	{ "frame record", lbr_cs_by_frame_record, GLANCE },
	{ "near epilogue", lbr_cs_by_near_epilogue, CODE },
	{ "hinted prologue", lbr_cs_by_hinted_prologue, CODE },
	{ "far frame record", lbr_cs_by_far_frame_record, CODE_SEARCH },
	{ "epilogue", lbr_cs_by_epilogue, CODE_SEARCH },
	{ "nearest prologue", lbr_cs_by_nearest_prologue, CODE_SEARCH },
	{ "dispatcher", lbr_cs_by_dispatcher, CODE_SEARCH },
	{ "hinted path", lbr_cs_by_hinted_path, CODE_SEARCH },
	{ "call on the stack", lbr_cs_by_call_on_stack, CODE_SEARCH },
	{ "function start", lbr_cs_by_function_start, CODE_SEARCH },
	{ "far epilogue", lbr_cs_by_far_epilogue, CODE_SEARCH },
	{ "expected return", lbr_cs_by_expected_return, STACK },
	{ "frame pointer", lbr_cs_by_frame_pointer, STACK },
	{ "empty stack", lbr_cs_by_empty_stack, STACK },
};

static_assert(ARRAY_SIZE(methods) <= LBR_CS_MAX_METHODS);

const char *lbr_cs_method_wins(const struct lbr_cs_unwinder *u, unsigned int index, u64 *frames)
{
	if (index >= ARRAY_SIZE(methods))
		return NULL;
	*frames = u->wins[index];
	return methods[index].name;
}

/* The best answer for one frame, and room for the next. */
struct choice {
	const struct method *method;
	enum lbr_cs_confidence confidence;
	struct lbr_cs_candidate *best, *spare;
};

static void choose(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, struct choice *c)
{
	const struct method *method;
	int search = -1;

	c->method = NULL;
	c->confidence = LBR_CS_DOUBTFUL;
	for (method = methods; method < methods + ARRAY_SIZE(methods); method++) {
		enum lbr_cs_confidence confidence;

		if (method->source == CODE_SEARCH && search < 0)
			search = lbr_cs_is_worth_a_search(u, frame);
		if (method->source == CODE_SEARCH && !search)
			continue;
		if (*u->code.budget <= 0 || (method->source == STACK && c->method))
			return;
		*u->code.budget -= METHOD_COST;
		/* What a search must leave is enough for a few short paths further out. */
		if (method->source == CODE)
			u->code.floor = u->code.reserve / 2;
		if (method->source == CODE_SEARCH)
			u->code.floor = u->code.reserve * 3 / 2;
		confidence = method->find(u, frame, c->spare);
		u->code.floor = 0;
		if (confidence > c->confidence) {
			swap(c->best, c->spare);
			c->method = method;
			c->confidence = confidence;
		}
		if (confidence >= LBR_CS_LIKELY || u->needs_skipped)
			return;
	}
}

static enum lbr_cs_end why_nothing(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	if (u->code.missed || !lbr_cs_page(u->code.memory, lbr_cs_place(frame)))
		return LBR_CS_CUT_MISSING_PAGE;
	if (!lbr_cs_page(u->code.memory, frame->sp))
		return LBR_CS_CUT_BAD_STACK;
	return *u->code.budget > 2 * u->code.reserve ? LBR_CS_CUT_NO_RULE : LBR_CS_CUT_BUDGET;
}

static void learn(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		  const struct choice *c, bool fair)
{
	struct lbr_cs_rule *rule = &c->best->rule;

	rule->confidence = c->confidence;
	rule->never_returns = false;
	if (c->method && c->method->source != STACK) {
		rule->never_returns = c->method->source != GLANCE && lbr_cs_found_no_way_out(u);
		c->best->caller.callee_never_returns = rule->never_returns;
		lbr_cs_learn(u, frame, *rule);
	} else if (c->method && c->method->find == lbr_cs_by_frame_pointer && !frame->interrupted &&
		   fair) {
		lbr_cs_learn(u, frame, *rule);
	} else {
		lbr_cs_learn_failure(u, frame, fair && !u->code.missed &&
				     lbr_cs_page(u->code.memory, frame->sp));
	}
}

static void note_region(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	const struct lbr_cs_region *region = lbr_cs_region(u->code.memory, lbr_cs_place(frame));

	/* A gap in a table counts only once a method asks for hints. */
	u->lacks_table = region->kind == LBR_CS_REGION_FILE;
	u->chain->wants_hints |= region->kind == LBR_CS_REGION_GENERATED ||
				 region->kind == LBR_CS_REGION_ANONYMOUS ||
				 (u->lacks_table && !region->table);
}

/* Find @frame's caller, as @c->best. Otherwise say in @end how the chain ends. */
static bool step(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, struct choice *c,
		 enum lbr_cs_end *end)
{
	bool fair = *u->code.budget > max_t(int, 4 * u->code.reserve, FAIR_BUDGET);

	*end = LBR_CS_WHOLE;
	if (lbr_cs_is_first_frame(u, frame))
		return false;
	*u->code.budget -= STEP_COST;
	note_region(u, frame);
	choose(u, frame, c);
	if (u->needs_skipped || (c->method && c->best->role == LBR_CS_NO_CALLER))
		return false;

	if (!c->method || c->method->source != KNOWN)
		learn(u, frame, c, fair);
	if (!c->method) {
		*end = why_nothing(u, frame);
		return false;
	}
	u->wins[c->method - methods]++;
	if ((c->method->source != KNOWN || c->best->check != LBR_CS_CHECK_PASSED) &&
	    !lbr_cs_accept(u, frame, c->best, end))
		return false;
	lbr_cs_restore_moved_sp(u, frame, c->best);
	return true;
}

/* The fast path is used only once the chain has @slow_depth frames. */
static enum lbr_cs_end unwind(struct lbr_cs_unwinder *u, unsigned int slow_depth,
			      struct lbr_cs_explained *explained, unsigned int *paid)
{
	struct choice c = { .best = &u->candidates[1], .spare = &u->candidates[2] };
	struct lbr_cs_candidate *at = &u->candidates[0];
	struct lbr_cs_chain *chain = u->chain;
	enum lbr_cs_end end;

	memcpy(at->caller.regs, u->sample->regs, sizeof(at->caller.regs));
	lbr_cs_set_caught(&at->caller, u->sample->ip);
	at->caller.stack_switches = 0;
	chain->nr = 1;
	u->depth = 1;
	u->hints.matched = 0;
	u->has_uncalled = false;
	u->needs_skipped = false;
	explained->count = 1;
	explained->ranges[0].start = at->caller.sp;

	for (;;) {
		struct lbr_cs_frame *frame = &at->caller, *caller;
		unsigned int depth = u->depth;
		bool outermost = depth >= slow_depth && !frame->planted &&
				 lbr_cs_fast_path(u, frame);

		u->wins[0] += u->depth - depth;
		if (outermost)
			return LBR_CS_WHOLE;
		if (u->depth > *paid) {
			*u->code.budget += (u->depth - *paid) * u->sample->allowance.per_frame;
			*paid = u->depth;
		}
		if (chain->nr == u->depth)
			explained->ranges[explained->count - 1].end = frame->sp;
		if (!step(u, frame, &c, &end))
			return end;

		/* Only a frame that was caught leads to a jump's target, so this ends. */
		caller = &c.best->caller;
		if (c.best->role != LBR_CS_JUMP_TARGET) {
			if (u->depth == chain->max)
				return LBR_CS_CUT_TOO_DEEP;
			if (caller->interrupted || caller->planted)
				lbr_cs_mark_uncalled(u, u->depth);
			chain->ip[u->depth++] = caller->ip;
		}
		if (c.best->role != LBR_CS_LABEL)
			chain->nr = u->depth;
		caller->stack_switches += caller->sp <= frame->sp;
		if (caller->sp < frame->sp && explained->count < ARRAY_SIZE(explained->ranges)) {
			explained->ranges[explained->count].start = caller->sp - 8;
			explained->ranges[explained->count++].end = caller->sp;
		}
		swap(at, c.best);
	}
}

void lbr_cs_unwind(struct lbr_cs_cache *cache, struct lbr_cs_unwinder *u,
		   struct lbr_cs_memory *memory, const struct lbr_cs_sample *sample,
		   struct lbr_cs_chain *chain)
{
	unsigned int slow_depth = 0, paid = LBR_CS_USUAL_DEPTH;
	struct lbr_cs_explained explained;

	*sample->budget = sample->allowance.initial;
	chain->wants_hints = false;
	if (sample->ip < sample->min_address) {
		lbr_cs_unwind_without_evidence(memory, sample, chain);
		chain->end = LBR_CS_CUT_LOW_ADDRESS;
		return;
	}
	chain->ip[0] = sample->ip;
	u->sample = sample;
	u->chain = chain;
	u->rows = &cache->rows;
	u->learned = &cache->learned;
	u->samples++;
	lbr_cs_code_begin(&u->code, memory, sample->budget);

	/* A frame may need a register that the fast path skipped. Each try gets further. */
	do {
		chain->end = unwind(u, slow_depth, &explained, &paid);
		slow_depth = u->depth + 1;
	} while (u->needs_skipped);
	if (chain->end == LBR_CS_WHOLE)
		chain->nr = u->depth;
	chain->length = chain->nr;
	if (chain->end != LBR_CS_WHOLE)
		lbr_cs_fall_back(memory, sample, &explained, chain);
}
