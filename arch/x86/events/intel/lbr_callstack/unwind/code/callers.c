// SPDX-License-Identifier: GPL-2.0
/* Learn where a frame's function starts from a call to it: one in the ring, or on the stack. */
#include "unwind/code/methods.h"
#include "unwind/code/prologue.h"
#include "unwind/frame/check.h"
#include "unwind/frame/hints.h"
#include "unwind/frame/scan.h"
#include "unwind/x86/callsite.h"

#define FUNCTION_REACH	(64 << 10)
#define MAX_ARGUMENTS	8

#define SITE_WORDS	512
#define TRACE_WORDS	96
#define MAX_SITES	6
/* What judging a call site costs, besides decoding. */
#define SITE_COST	500

static bool is_shortly_before(const struct lbr_cs_frame *frame, u64 start)
{
	return lbr_cs_place(frame) - start < FUNCTION_REACH;
}

static bool may_contain(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, u64 start)
{
	return is_shortly_before(frame, start) ||
	       is_shortly_before(frame, lbr_cs_skip_stubs(&u->code, start));
}

/* The ring has been right so far, so its next entry needs only to fit. */
static enum lbr_cs_confidence by_hint(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
				      struct lbr_cs_candidate *found, unsigned int max_steps)
{
	struct lbr_cs_start start = { .max_steps = max_steps, .trusted = true };
	bool thorough = max_steps >= LBR_CS_PATH_STEPS;
	enum lbr_cs_confidence fit;

	start.call = lbr_cs_expected_call(u);
	if (!start.call)
		return LBR_CS_NONE;
	start.address = start.call->to;
	if (thorough && is_shortly_before(frame, start.address))
		start.max_arguments = MAX_ARGUMENTS;
	fit = lbr_cs_try_start(u, frame, &start, found);
	if (fit == LBR_CS_LIKELY && frame->interrupted && !start.max_arguments)
		return LBR_CS_CERTAIN;
	/* After alloca only rbp fits, and that may be an outer function's. */
	if (fit == LBR_CS_DOUBTFUL && thorough && may_contain(u, frame, start.address))
		return LBR_CS_LIKELY;
	return fit >= LBR_CS_LIKELY ? fit : LBR_CS_NONE;
}

enum lbr_cs_confidence lbr_cs_by_hinted_prologue(struct lbr_cs_unwinder *u,
						 const struct lbr_cs_frame *frame,
						 struct lbr_cs_candidate *found)
{
	return by_hint(u, frame, found, LBR_CS_PROLOGUE_STEPS);
}

enum lbr_cs_confidence lbr_cs_by_hinted_path(struct lbr_cs_unwinder *u,
					     const struct lbr_cs_frame *frame,
					     struct lbr_cs_candidate *found)
{
	return by_hint(u, frame, found, LBR_CS_PATH_STEPS);
}

/* Try a call whose return address may be stale. */
static bool reaches_frame(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			  const struct lbr_cs_call *call, struct lbr_cs_candidate *found)
{
	struct lbr_cs_start start = { call->to, call, LBR_CS_PATH_STEPS };

	return lbr_cs_try_start(u, frame, &start, found) == LBR_CS_CERTAIN &&
	       !lbr_cs_hints_object(u, frame, &found->caller);
}

/* The call before @return_address, with its target from the code or from the ring. */
static bool identify_call(struct lbr_cs_unwinder *u, u64 return_address, struct lbr_cs_call *call)
{
	const struct lbr_cs_hints *hints = lbr_cs_hints(u);
	const struct lbr_cs_call *hint = lbr_cs_find_call(hints->next, hints->end, return_address);

	*u->code.budget -= SITE_COST;
	call->from = return_address - LBR_CS_SHORTEST_CALL;
	call->to = hint ? hint->to : lbr_cs_callee(&u->code, return_address);
	return call->to;
}

/* A return address on the stack names a function, whose frame must end at that very word. */
enum lbr_cs_confidence lbr_cs_by_call_on_stack(struct lbr_cs_unwinder *u,
					       const struct lbr_cs_frame *frame,
					       struct lbr_cs_candidate *found)
{
	struct lbr_cs_call call;
	struct lbr_cs_scan scan;
	int sites = 0;
	u64 bp, word;

	/* The frame pointer's is the best guess, and may lie far away. */
	if (lbr_cs_register(u, frame, LBR_CS_BP, &bp) &&
	    lbr_cs_read_stack(u->code.memory, bp + 8, &word) && identify_call(u, word, &call) &&
	    may_contain(u, frame, call.to) && reaches_frame(u, frame, &call, found))
		return LBR_CS_CERTAIN;

	lbr_cs_scan_begin(&scan, frame->sp, ~0ULL, SITE_WORDS);
	while (sites < MAX_SITES && lbr_cs_can_afford_path(u) && lbr_cs_scan_return(u, &scan)) {
		if (!identify_call(u, scan.word, &call))
			continue;
		/* The innermost is tried anyway: it may have come here by a tail call. */
		if (sites && !may_contain(u, frame, call.to))
			continue;
		if (reaches_frame(u, frame, &call, found))
			return LBR_CS_CERTAIN;
		sites++;
	}
	return LBR_CS_NONE;
}

/*
 * The interpreter at @entry has others, as for a coroutine, that dispatch only much later.
 * They begin alike. Return the first slot below @outer whose callee does, or else @outer.
 */
static u64 innermost_entry(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, u64 entry,
			   s32 frame_size, u64 outer)
{
	struct lbr_cs_call call;
	struct lbr_cs_scan scan;
	char prologue[10];

	if (!lbr_cs_read(u->code.memory, entry, prologue, sizeof(prologue)))
		return outer;
	lbr_cs_scan_begin(&scan, frame->sp + frame_size, outer - frame_size, TRACE_WORDS);
	while (lbr_cs_scan_return(u, &scan))
		if (lbr_cs_is_aligned_slot(scan.slot) && identify_call(u, scan.word, &call) &&
		    lbr_cs_code_is(&u->code, call.to, prologue, sizeof(prologue)))
			return scan.slot;
	/* A scan that the budget has ended shows nothing. */
	return scan.left ? 0 : outer;
}

/*
 * A tracing JIT's code runs in its interpreter's frame, which it extends, and is
 * entered and left by jumps. So the first return address on the stack is this frame's
 * if its callee is such an interpreter, as LuaJIT's is:
 *
 *	push %rbp; push %rbx; ...; sub $40, %rsp; ...; jmp *(%r14,%rbp,8)
 */
enum lbr_cs_confidence lbr_cs_by_dispatcher(struct lbr_cs_unwinder *u,
					    const struct lbr_cs_frame *frame,
					    struct lbr_cs_candidate *found)
{
	struct lbr_cs_call call;
	struct lbr_cs_rule rule;
	struct lbr_cs_scan scan;
	u64 slot;

	if (!lbr_cs_is_generated(&u->code, frame->ip))
		return LBR_CS_NONE;
	lbr_cs_scan_begin(&scan, frame->sp, ~0ULL, TRACE_WORDS);
	while (lbr_cs_scan_return(u, &scan)) {
		if (!lbr_cs_is_aligned_slot(scan.slot))
			continue;
		if (lbr_cs_is_generated(&u->code, scan.word)) {
			/* A trace's call to a helper is stale. Any other may have led here. */
			if (!identify_call(u, scan.word, &call) ||
			    lbr_cs_is_generated(&u->code, call.to))
				break;
			continue;
		}
		if (!identify_call(u, scan.word, &call) ||
		    !lbr_cs_read_dispatcher(u, call.to, &rule) ||
		    scan.slot - frame->sp < rule.offset)
			continue;
		slot = innermost_entry(u, frame, call.to, rule.offset, scan.slot);
		rule.offset = slot - frame->sp;
		if (slot && lbr_cs_apply_rule(u, frame, &rule, found))
			return LBR_CS_LIKELY;
		break;
	}
	return LBR_CS_NONE;
}

bool lbr_cs_callee_agrees(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
			  const struct lbr_cs_frame *caller, unsigned int max_steps)
{
	struct lbr_cs_start start = {
		.max_steps = max_steps, .trusted = max_steps < LBR_CS_PATH_STEPS,
	};
	struct lbr_cs_candidate other;
	struct lbr_cs_call call;

	if (!identify_call(u, caller->ip, &call))
		return false;
	start.address = call.to;
	start.call = &call;
	return lbr_cs_try_start(u, frame, &start, &other) >= LBR_CS_LIKELY &&
	       other.caller.slot == caller->slot;
}
