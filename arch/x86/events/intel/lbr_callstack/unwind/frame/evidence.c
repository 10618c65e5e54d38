// SPDX-License-Identifier: GPL-2.0
/* Decide whether a proposed caller is established. Nothing here knows any runtime. */
#include <linux/kernel.h>

#include "unwind/frame/evidence.h"
#include "unwind/frame/hints.h"
#include "unwind/frame/runtime.h"
#include "unwind/frame/scan.h"
#include "unwind/x86/callsite.h"
#include "unwind/x86/entries.h"
#include "unwind/x86/idioms.h"

#define CHECK_COST	260
#define ALIGNMENT_WORDS	9
/* A smaller word is more likely a number than an address in the first page. */
#define LOWEST_CALL	256
#define REGISTER_COST	60
/* The largest frame that is searched for other return addresses. */
#define FRAME_WORDS	512
/* An unreadable slot further above rsp than this is more likely a wrong rule's. */
#define LARGEST_FRAME	(8 << 20)

#define PROOFS		(LBR_CS_TABLE | LBR_CS_KERNEL | LBR_CS_PATTERN | LBR_CS_RETURN_PATH | \
			 LBR_CS_ENTRY_PATH)

/* The whole policy. enum lbr_cs_evidence says what each bit stands for. */
static bool is_enough(u16 evidence)
{
	static const struct {
		u16 one, any_other;
	} pairs[] = {
		{ LBR_CS_EPILOGUE, LBR_CS_PROLOGUE | LBR_CS_RING | LBR_CS_RBP | LBR_CS_ABI },
		{ LBR_CS_PROLOGUE, LBR_CS_RING | LBR_CS_RBP | LBR_CS_ABI },
		{ LBR_CS_LIKELY_PROLOGUE, LBR_CS_EPILOGUE | LBR_CS_RING },
		{ LBR_CS_NEAREST, LBR_CS_RBP },
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(pairs); i++)
		if ((evidence & pairs[i].one) && (evidence & pairs[i].any_other))
			return true;
	return evidence & PROOFS;
}

/* rbp may also point at a local variable, beside a stale return address. That leads nowhere. */
static bool leads_to_record(struct lbr_cs_unwinder *u, const struct lbr_cs_step *step)
{
	struct lbr_cs_memory *memory = u->code.memory;
	u64 record = step->slot - 8, next, ip;

	if (!lbr_cs_read_stack(memory, record, &next))
		return false;
	/* A runtime ends its own stack so. */
	if (!next)
		return lbr_cs_is_generated(&u->code, step->caller.ip);
	return next - record - 1 < LARGEST_FRAME && lbr_cs_read_stack(memory, next + 8, &ip) &&
	       lbr_cs_region(memory, ip)->kind != LBR_CS_REGION_NO_CODE;
}

/* Code that is written by hand may have popped its return address, and keep it in a register. */
static bool may_hold_return(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, u64 other)
{
	unsigned int reg;

	if (!lbr_cs_is_interrupted(frame))
		return false;
	*u->code.budget -= LBR_CS_NR_REGS * REGISTER_COST;
	for (reg = 0; reg < LBR_CS_NR_REGS; reg++)
		if (frame->regs[reg] != other && frame->regs[reg] != frame->ip &&
		    lbr_cs_follows_call(&u->code, frame->regs[reg]))
			return true;
	return false;
}

/* Whether no word before @step's slot could be @frame's return address. */
static bool is_nearest(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		       const struct lbr_cs_step *step)
{
	return ((step->evidence & LBR_CS_RING) ||
		(leads_to_record(u, step) && !may_hold_return(u, frame, step->caller.ip))) &&
	       lbr_cs_holds_no_return(u, frame->sp, step->slot, FRAME_WORDS);
}

/* Whether the code has also shown a return address below @slot, or in a register. */
static bool has_rival(const struct lbr_cs_unwinder *u, u64 slot)
{
	const struct lbr_cs_step *rival;

	for (rival = u->proposals; rival < u->proposals + u->nr_proposals; rival++)
		if (rival->slot < slot && (rival->evidence & LBR_CS_EPILOGUE))
			return true;
	return false;
}

/* A frame that realigns its stack has a copy of its return address in its record. */
static bool is_copy(struct lbr_cs_unwinder *u, const struct lbr_cs_step *step)
{
	struct lbr_cs_scan scan;
	u64 next;

	if (!lbr_cs_is_record_rule(&step->rule) || step->slot % 32 != 24 ||
	    !lbr_cs_read_stack(u->code.memory, step->slot - 8, &next))
		return false;
	lbr_cs_scan_begin(&scan, step->slot + 8, next + 8 > step->slot ? next + 8 : ~0ULL,
			  ALIGNMENT_WORDS);
	while (lbr_cs_scan_word(u, &scan))
		if (scan.word == step->caller.ip)
			return true;
	return false;
}

/* A dead entry's address lies below the stack pointer, so one that @step skips is live. */
static bool ring_objects(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			 const struct lbr_cs_step *step)
{
	return lbr_cs_hints_disagree(u, &step->caller) &&
	       lbr_cs_skips_expected(u, frame, step->slot);
}

/* Add what rbp, the ring and the stack say, as far as it is needed, and judge. */
static bool is_established(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			   struct lbr_cs_step *step)
{
	if (step->evidence & (PROOFS | LBR_CS_CACHED))
		return is_enough(step->evidence);
	if (is_copy(u, step))
		return false;
	/* Only among other frame records is an address that follows no call a return address. */
	if (step->check == LBR_CS_CHECK_UNCALLED &&
	    !(lbr_cs_is_frame_record(u, frame, step->slot) && leads_to_record(u, step)))
		return false;
	/*
	 * Where both ends of a function agree, it does not matter that the ring has dead
	 * entries. Only a return address in a register could still come first.
	 */
	if ((step->evidence & LBR_CS_EPILOGUE) && (step->evidence & LBR_CS_PROLOGUE) &&
	    !has_rival(u, frame->sp))
		return true;
	if (lbr_cs_is_frame_record(u, frame, step->slot))
		step->evidence |= LBR_CS_RBP;
	/* The ring gives an address. Only an epilogue tells which of two copies is the slot. */
	if (lbr_cs_hints_confirm(u, step->caller.ip) &&
	    ((step->evidence & LBR_CS_EPILOGUE) || !lbr_cs_skips_expected(u, frame, step->slot)))
		step->evidence |= LBR_CS_RING;
	else if (has_rival(u, step->slot) || ring_objects(u, frame, step))
		return false;
	if (!lbr_cs_is_aligned_slot(step->slot) || step->check != LBR_CS_CHECK_PASSED ||
	    (!(step->evidence & LBR_CS_PROLOGUE) && lbr_cs_hints_disagree(u, &step->caller)))
		step->evidence &= ~LBR_CS_ABI;

	if (!is_enough(step->evidence) && is_enough(step->evidence | LBR_CS_NEAREST) &&
	    is_nearest(u, frame, step))
		step->evidence |= LBR_CS_NEAREST;
	return is_enough(step->evidence);
}

/* Whether the sampled ret is the first switch to a coroutine, whose function lies on top. */
static bool enters_coroutine(struct lbr_cs_unwinder *u, const struct lbr_cs_step *step)
{
	u64 word;

	return !lbr_cs_is_aligned_slot(step->slot) &&
	       lbr_cs_read_stack(u->code.memory, step->caller.sp, &word) &&
	       lbr_cs_is_pushed_return(&u->code, word);
}

static enum lbr_cs_role role_of_uncalled(struct lbr_cs_unwinder *u,
					 const struct lbr_cs_frame *frame, struct lbr_cs_step *step)
{
	step->caller.arrival = LBR_CS_JUMPED;
	if (lbr_cs_is_interrupted(frame) &&
	    (lbr_cs_is_detached(&step->rule) || enters_coroutine(u, step) ||
	     (step->slot == frame->sp && lbr_cs_jumps_through_stack(&u->code, frame->ip))))
		return LBR_CS_JUMP_TARGET;
	if (lbr_cs_is_frame_record(u, frame, step->slot))
		return LBR_CS_CALLER;
	/* A pointer to a function shows that the rule is wrong. */
	return lbr_cs_looks_like_entry(&u->code, step->caller.ip) ? LBR_CS_DEAD_END : LBR_CS_LABEL;
}

/* What the address in an established slot is to the chain. */
static enum lbr_cs_role role_of(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				struct lbr_cs_step *step)
{
	if (step->rule.base == LBR_CS_OUTERMOST)
		return LBR_CS_ROOT;
	switch (step->check) {
	case LBR_CS_CHECK_PASSED:
		return LBR_CS_CALLER;
	case LBR_CS_CHECK_UNCALLED:
		return role_of_uncalled(u, frame, step);
	case LBR_CS_CHECK_ABSENT:
		/* Code that is not even in the page cache cannot be checked. */
		if (lbr_cs_is_file(lbr_cs_region(u->code.memory, step->caller.ip - 1)) &&
		    ((step->evidence & LBR_CS_TABLE) ||
		     lbr_cs_is_frame_record(u, frame, step->slot)))
			return LBR_CS_CALLER;
		return lbr_cs_hints_confirm(u, step->caller.ip) ? LBR_CS_CALLER : LBR_CS_DEAD_END;
	default:
		return LBR_CS_DEAD_END;
	}
}

static bool may_be_code(const struct lbr_cs_step *step)
{
	return step->check <= LBR_CS_CHECK_ABSENT;
}

/* The earlier proposal for @step's slot, or NULL. */
static struct lbr_cs_step *find_proposal(struct lbr_cs_unwinder *u, const struct lbr_cs_step *step)
{
	struct lbr_cs_step *earlier;

	for (earlier = u->proposals; earlier < u->proposals + u->nr_proposals; earlier++)
		if (earlier->slot == step->slot && earlier->caller.ip == step->caller.ip)
			return earlier;
	return NULL;
}

bool lbr_cs_submit(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		   struct lbr_cs_step *step, u16 evidence)
{
	struct lbr_cs_step *earlier = find_proposal(u, step);

	/* An epilogue knows best where the caller's registers will be taken from. */
	if (earlier && !(evidence & (PROOFS | LBR_CS_EPILOGUE)) &&
	    (!evidence || (earlier->evidence & LBR_CS_EPILOGUE)))
		*step = *earlier;
	step->evidence = evidence | (earlier ? earlier->evidence : 0);
	if (evidence && step->check == LBR_CS_CHECK_NO_WORD)
		u->missed_stack |= step->slot - frame->sp < LARGEST_FRAME &&
				   !lbr_cs_page(u->code.memory, step->slot);
	u->missed_low |= (evidence & LBR_CS_ABI) && step->check == LBR_CS_CHECK_LOW &&
			 step->caller.ip >= LOWEST_CALL;
	if (!may_be_code(step) && !(evidence & PROOFS) && step->rule.base != LBR_CS_OUTERMOST)
		return false;

	if (!is_established(u, frame, step)) {
		if (!earlier && step->check != LBR_CS_CHECK_ABSENT &&
		    u->nr_proposals < LBR_CS_MAX_PROPOSALS)
			earlier = &u->proposals[u->nr_proposals++];
		if (earlier)
			*earlier = *step;
		return false;
	}
	step->role = role_of(u, frame, step);
	/* Nothing can do better than a proof that was made for this very frame. */
	if (step->role == LBR_CS_DEAD_END && (!(evidence & PROOFS) || (evidence & LBR_CS_CACHED)))
		return false;
	u->step = *step;
	return true;
}

void lbr_cs_check(struct lbr_cs_unwinder *u, struct lbr_cs_step *step)
{
	u64 ip = step->caller.ip, page;

	*u->code.budget -= CHECK_COST;
	step->check = ip < u->sample->min_address ? LBR_CS_CHECK_LOW : LBR_CS_CHECK_PASSED;
	if (step->check == LBR_CS_CHECK_LOW || lbr_cs_follows_call(&u->code, ip))
		return;

	page = lbr_cs_page(u->code.memory, ip - 1);
	if (!(page & LBR_CS_PAGE_EXECUTABLE))
		/* A tagged integer or a kernel address will never be mapped in. */
		step->check = page || !(u32)ip || !lbr_cs_is_user_address(ip) ?
			      LBR_CS_CHECK_NO_CODE : LBR_CS_CHECK_ABSENT;
	else if (lbr_cs_is_pushed_return(&u->code, ip))
		step->caller.arrival = LBR_CS_PUSHED;
	else
		step->check = LBR_CS_CHECK_UNCALLED;
}

/* The stack must grow, except that a frame pointer may lead to another stack. */
static bool goes_outward(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			 const struct lbr_cs_step *step)
{
	if (lbr_cs_is_detached(&step->rule) || step->rule.dropped < 0)
		return step->caller.sp >= frame->sp;
	if (!lbr_cs_is_record_rule(&step->rule))
		return step->slot >= frame->sp;
	return step->slot - 8 >= frame->sp || lbr_cs_may_switch_stack(u, frame, step->caller.sp);
}

bool lbr_cs_try_rule(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		     struct lbr_cs_rule rule, struct lbr_cs_step *step)
{
	*step = (struct lbr_cs_step){ *frame, .rule = rule, .check = LBR_CS_CHECK_NO_WORD };
	/* A call leaves no other register alone. */
	if (!lbr_cs_is_interrupted(frame) &&
	    !(BIT(rule.base) & (LBR_CS_CALLEE_SAVED | BIT(LBR_CS_SP))))
		return false;
	if (lbr_cs_apply_rule(u, &step->caller, rule, &step->slot) && goes_outward(u, frame, step))
		lbr_cs_check(u, step);
	return may_be_code(step);
}

bool lbr_cs_propose(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		    struct lbr_cs_rule rule, u16 evidence)
{
	struct lbr_cs_step step;

	lbr_cs_try_rule(u, frame, rule, &step);
	return lbr_cs_submit(u, frame, &step, evidence);
}
