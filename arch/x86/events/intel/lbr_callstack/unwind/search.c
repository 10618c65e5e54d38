// SPDX-License-Identifier: GPL-2.0
/* The order of the methods, and what makes a rule good enough. */
#include "unwind/boundary.h"
#include "unwind/code/callers.h"
#include "unwind/code/epilogue.h"
#include "unwind/code/function_start.h"
#include "unwind/frame/check.h"
#include "unwind/frame/hints.h"
#include "unwind/frame_pointer.h"
#include "unwind/search.h"
#include "unwind/shortcut.h"

/* What a search costs, besides its walks. */
#define SEARCH_STEPS	8
#define SHORT_WALK	48
#define MEDIUM_WALK	250
#define LONG_WALK	700

/* A rule that took this many steps is worth reusing, and one that took more a study. */
#define WORTH_REUSE	24
#define WORTH_STUDY	100

/* Searches in vain after which an address gets only the cheap methods. */
#define MAX_SEARCHES	3

/**
 * struct search - the search for one frame's rule
 * @rule: the result
 * @second_best: a likely rule that lacked only its proof, or the ring's consent
 * @saw_return: the walk found a way out of the function
 */
struct search {
	struct lbr_cs_rule rule, second_best;
	bool saw_return;
};

static bool is_likely(const struct lbr_cs_scratch *s, const struct lbr_cs_candidate *candidate)
{
	/* If the callee cannot return, what follows its call may be any code. */
	if (s->callee_stuck && !s->frame->interrupted)
		return false;
	/* Go and JIT compilers ignore alignment, but keep frame pointers. */
	if (candidate->rule.base == LBR_CS_BP && candidate->rule.offset == 8 &&
	    !(s->to_exit.path.history & LBR_CS_PATH_STRAYED))
		return true;
	if (candidate->grade == LBR_CS_IF_ALIGNED)
		return lbr_cs_is_aligned_slot(s->caller->slot);
	return candidate->grade != LBR_CS_DOUBTFUL;
}

/* Whether the ring, rbp or the function's entry puts the slot in the same place. */
static bool has_witness(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule,
			enum lbr_cs_verdict verdict, bool likely)
{
	if (lbr_cs_witness_confirms(s) ||
	    (rule->base == LBR_CS_SP && lbr_cs_is_frame_record(s, s->caller->slot)))
		return true;
	return verdict == LBR_CS_HOP_PROVED &&
	       lbr_cs_callee_agrees(s, rule, likely ? LBR_CS_PROLOGUE_STEPS : LBR_CS_ENTRY_STEPS);
}

/* Whether the search ends with this candidate. */
static bool judge(struct lbr_cs_scratch *s, struct search *search,
		  const struct lbr_cs_candidate *candidate)
{
	enum lbr_cs_verdict verdict = lbr_cs_hop(s, &candidate->rule);
	struct lbr_cs_rule *rule = &search->rule;
	bool likely;

	*rule = candidate->rule;
	search->saw_return |= candidate->grade >= LBR_CS_LIKELY;
	if (candidate->grade == LBR_CS_CERTAIN ||
	    (lbr_cs_is_detached(rule) && verdict <= LBR_CS_HOP_UNCALLED)) {
		rule->flags |= LBR_CS_RULE_SURE;
		return true;
	}
	if (verdict > LBR_CS_HOP_ABSENT || lbr_cs_witness_objects(s))
		return false;

	likely = is_likely(s, candidate);
	if (has_witness(s, rule, verdict, likely)) {
		rule->flags |= LBR_CS_RULE_SURE;
		return true;
	}
	if (!likely)
		return false;
	if (verdict == LBR_CS_HOP_PROVED && !lbr_cs_witness_disagrees(s))
		return true;
	if (search->second_best.kind == LBR_CS_RULE_NONE &&
	    (verdict == LBR_CS_HOP_PROVED || rule->kind == LBR_CS_RULE_SLOT))
		search->second_best = *rule;
	return false;
}

static bool walk_to_exit(struct lbr_cs_scratch *s, struct search *search, unsigned int max_steps)
{
	struct lbr_cs_candidate candidates[LBR_CS_MAX_READINGS];
	unsigned int i, count;

	while (lbr_cs_flow_next(&s->to_exit, max_steps) < LBR_CS_FLOW_PAUSED) {
		if (lbr_cs_enters_handler(&s->to_exit)) {
			search->rule = (struct lbr_cs_rule){ .kind = LBR_CS_RULE_OVERWRITTEN,
							     .flags = LBR_CS_RULE_SURE };
			return true;
		}
		count = lbr_cs_exit_rules(&s->to_exit, candidates);
		for (i = 0; i < count; i++) {
			if (judge(s, search, &candidates[i])) {
				search->saw_return = true;
				return true;
			}
		}
	}
	return false;
}

/* Whether the walk has probably run past a call that never returns. */
static bool is_lost(const struct lbr_cs_flow *walk)
{
	return walk->event == LBR_CS_FLOW_OVER ||
	       (walk->path.history & (LBR_CS_PATH_STRAYED | LBR_CS_PATH_MISALIGNED));
}

static bool search_thoroughly(struct lbr_cs_scratch *s, struct search *search)
{
	struct lbr_cs_rule *rule = &search->rule;

	return (!is_lost(&s->to_exit) && walk_to_exit(s, search, MEDIUM_WALK)) ||
	       lbr_cs_from_expected_call(s, LBR_CS_ENTRY_STEPS, rule) ||
	       lbr_cs_from_ring(s, rule) || lbr_cs_from_call_sites(s, rule) ||
	       lbr_cs_from_code_before(s, rule) || walk_to_exit(s, search, LONG_WALK);
}

/* Cheap and sure methods come first. */
static bool find_rule(struct lbr_cs_scratch *s, struct search *search, bool thorough)
{
	lbr_cs_flow_begin(&s->to_exit, &s->code, s->frame->ip, 0);
	if (!s->frame->interrupted)
		lbr_cs_flow_after_call(&s->to_exit);

	if (!walk_to_exit(s, search, SHORT_WALK) &&
	    !lbr_cs_from_expected_call(s, LBR_CS_PROLOGUE_STEPS, &search->rule) &&
	    !(thorough && search_thoroughly(s, search)))
		search->rule = search->second_best;
	if (!search->saw_return && is_lost(&s->to_exit))
		search->rule.flags |= LBR_CS_RULE_NO_RETURN;
	return search->rule.kind != LBR_CS_RULE_NONE;
}

void lbr_cs_ask_for_study(struct lbr_cs_scratch *s)
{
	const struct lbr_cs_key *key = &s->frame->key;

	lbr_cs_want_study(s->code.memory, key->address, key->page & ~LBR_CS_KEY_RETURN);
}

/* A study fills in the entry that is left here, even one without a rule. */
static void remember(struct lbr_cs_scratch *s, struct lbr_cs_rule rule)
{
	const struct lbr_cs_frame *frame = s->frame;

	if (!frame->key.page)
		return;
	if (frame->cached)
		rule.flags |= frame->rule.flags & LBR_CS_RULE_STUDIED;
	lbr_cs_cache_store(s->cache, &frame->key, &rule);
	if (!(rule.flags & (LBR_CS_RULE_SURE | LBR_CS_RULE_STUDIED)))
		lbr_cs_ask_for_study(s);
}

/* A frame pointer also holds after alloca, and after a callee that drops its arguments. */
static void prefer_frame_pointer(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule)
{
	u8 saved = rule->saved[LBR_CS_KEPT_BP];
	s16 offset = rule->saved_offset[LBR_CS_KEPT_BP];
	bool in_record = (saved == LBR_CS_SAVED_BY_SLOT && offset == -8) ||
			 (saved == LBR_CS_SAVED_BY_BP && !offset);

	if (rule->kind != LBR_CS_RULE_SLOT || rule->base != LBR_CS_SP || !in_record ||
	    !lbr_cs_is_frame_record(s, s->frame->sp + rule->offset))
		return;
	rule->base = LBR_CS_BP;
	rule->offset = 8;
	lbr_cs_rule_save(rule, LBR_CS_KEPT_BP, LBR_CS_SAVED_BY_SLOT, -8);
}

static int searches_so_far(const struct lbr_cs_frame *frame)
{
	if (!frame->cached)
		return 0;
	if (frame->rule.kind == LBR_CS_RULE_NONE)
		return frame->rule.extra;
	return frame->rule.flags & LBR_CS_RULE_SURE ? MAX_SEARCHES : 0;
}

static void remember_failure(struct lbr_cs_scratch *s, bool fair)
{
	int searches = searches_so_far(s->frame);
	struct lbr_cs_rule none = { .extra = searches + (fair && searches < MAX_SEARCHES) };

	/* A rule that fails on one odd stack is still the best there is. */
	if (!s->frame->cached || s->frame->rule.kind == LBR_CS_RULE_NONE)
		remember(s, none);
}

static bool find_by_code(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule)
{
	bool thorough = searches_so_far(s->frame) < MAX_SEARCHES || lbr_cs_rarely(s);
	int budget = s->code.budget;
	struct search search = {};

	if (lbr_cs_landmark_rule(s, rule)) {
		remember(s, *rule);
		return true;
	}
	if (!find_rule(s, &search, thorough))
		return false;

	*rule = search.rule;
	if (budget - s->code.budget >= WORTH_REUSE)
		lbr_cs_remember_for_function(s, rule);
	prefer_frame_pointer(s, rule);
	remember(s, *rule);
	if (budget - s->code.budget >= WORTH_STUDY && s->frame->key.page)
		lbr_cs_ask_for_study(s);
	return true;
}

/* Returns true with a rule that has led to s->caller, and proved it. */
bool lbr_cs_search_briefly(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule)
{
	if (!lbr_cs_spend(&s->code, SEARCH_STEPS) ||
	    (!lbr_cs_from_block(s, rule) && !lbr_cs_from_same_function(s, rule)))
		return false;
	prefer_frame_pointer(s, rule);
	remember(s, *rule);
	return true;
}

/* Returns true with the best rule for the current frame. Its hop may yet fail. */
bool lbr_cs_search(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule)
{
	bool fair = s->code.budget > LBR_CS_BUDGET / 2;

	if (s->code.budget > 0 && find_by_code(s, rule))
		return true;
	if (lbr_cs_by_expected_return(s, rule) || lbr_cs_by_top_of_stack(s, rule)) {
		remember_failure(s, fair);
		return true;
	}
	if (lbr_cs_by_frame_pointer(s, rule)) {
		if (s->frame->interrupted || !fair)
			remember_failure(s, fair);
		else
			remember(s, *rule);
		return true;
	}
	remember_failure(s, fair && !s->code.missed && lbr_cs_page(s->code.memory, s->frame->sp));
	return false;
}
