// SPDX-License-Identifier: GPL-2.0
/* Follow calls and returns, also those that are made of other instructions. */
#include "qemu/osdep.h"
#include "shadow.h"

#define POP_REGISTER	0x58
#define REX_B		0x41
#define KEPT_RANGE	32

/* The addresses that a PUSH and a jump have been seen to return to. */
static GHashTable *sites;
/* Those that a PUSH and a RET have gone to when their frames had been given up. */
static GHashTable *kept_sites;

/* The caller holds the lock. */
bool shadow_is_return_site(CPUX86State *env, uint64_t address)
{
	return sites && g_hash_table_contains(sites, shadow_key(env, address));
}

static void leave_top(CPUX86State *env)
{
	struct shadow_thread *thread = shadow_of(env);

	if (thread->top->origin == SHADOW_PUSH) {
		QEMU_LOCK_GUARD(&shadow_lock);
		sites = sites ?: g_hash_table_new(NULL, NULL);
		g_hash_table_add(sites, shadow_key(env, thread->top->ret));
	}
	shadow_pop(thread);
}

static bool has_frame_here(const struct shadow_thread *thread)
{
	return thread->top->caller && !thread->left_sp;
}

static bool top_is_passed(const struct shadow_thread *thread, uint64_t sp)
{
	return has_frame_here(thread) && (thread->passed_top || thread->top->slot < sp);
}

/*
 * Whether the callee has popped its return address, and has put it among its caller's words
 * or was seen to come back to it before.
 */
static bool top_is_kept(CPUX86State *env, uint64_t sp)
{
	const struct shadow_thread *thread = shadow_of(env);
	const struct shadow_frame *top = thread->top;

	if (top->origin != SHADOW_CALL || thread->passed_top || top->left_sp ||
	    top->slot + WORD != sp || top->caller->slot < sp + WORD)
		return false;
	for (uint64_t place = sp; place < MIN(sp + KEPT_RANGE, top->caller->slot); place += WORD)
		if (shadow_peek(env, place) == top->ret)
			return true;
	QEMU_LOCK_GUARD(&shadow_lock);
	return kept_sites && g_hash_table_contains(kept_sites, shadow_key(env, top->ret));
}

static void note_kept_site(CPUX86State *env, uint64_t address)
{
	QEMU_LOCK_GUARD(&shadow_lock);
	kept_sites = kept_sites ?: g_hash_table_new(NULL, NULL);
	g_hash_table_add(kept_sites, shadow_key(env, address));
}

void shadow_drop_passed(CPUX86State *env, uint64_t sp)
{
	while (top_is_passed(shadow_of(env), sp))
		shadow_pop(shadow_of(env));
}

/* The same at a call or a jump, where a return address that was popped may still be wanted. */
static void drop_unless_kept(CPUX86State *env, uint64_t sp)
{
	if (top_is_passed(shadow_of(env), sp) && top_is_kept(env, sp))
		shadow_keep_top(shadow_of(env));
	shadow_drop_passed(env, sp);
}

/*
 * A callee may move its return address: into a frame record, which its caller may have
 * prepared, a little above RBP, or before a jump to the top of the stack. Return the place, or 0.
 */
uint64_t shadow_find_top(CPUX86State *env, uint64_t sp, bool may_be_on_top)
{
	const struct shadow_frame *top = shadow_of(env)->top;
	uint64_t bp = env->regs[R_EBP];
	uint64_t places[] = {
		top->bp + WORD, may_be_on_top ? sp : 0, bp + WORD, bp + 2 * WORD, bp + 3 * WORD
	};

	for (int i = 0; i < ARRAY_SIZE(places); i++)
		if (places[i] >= sp && places[i] < (top->left_sp ? sp + TARGET_PAGE_SIZE :
								    top->caller->slot) &&
		    shadow_peek(env, places[i]) == top->ret)
			return places[i];
	return 0;
}

void shadow_follow_top(CPUX86State *env, uint64_t sp, bool may_be_on_top)
{
	struct shadow_thread *thread = shadow_of(env);
	const struct shadow_frame *top = thread->top;
	uint64_t place;

	if (!has_frame_here(thread) || top->origin == SHADOW_UNKNOWN ||
	    top->origin == SHADOW_KEPT ||
	    (!top_is_passed(thread, sp) && shadow_peek(env, top->slot) == top->ret))
		return;
	place = shadow_find_top(env, sp, may_be_on_top);
	if (place)
		shadow_move_top(thread, place);
}

static void follow_call(CPUX86State *env, uint64_t from, uint64_t sp)
{
	uint64_t bp = env->regs[R_EBP];

	if (shadow_of(env)->loaded_sp)
		shadow_settle_call(env);
	shadow_follow_top(env, sp + WORD, false);
	drop_unless_kept(env, sp + WORD);
	shadow_push(shadow_of(env), (struct shadow_frame) {
		.from = from, .ret = shadow_peek(env, sp), .slot = sp, .bp = bp });
}

/* The word on top of the stack was pushed just before a jump. */
static void follow_push(CPUX86State *env, uint64_t sp)
{
	struct shadow_thread *thread = shadow_of(env);
	uint64_t word = shadow_peek(env, sp), bp = env->regs[R_EBP];

	if (has_frame_here(thread) && thread->top->slot == sp)
		return;
	/* The same address is a copy and no recursion if a CALL left it, or no frame was built. */
	if (has_frame_here(thread) && word == thread->top->ret &&
	    (thread->top->origin == SHADOW_CALL || thread->top->origin == SHADOW_KEPT ||
	     bp == thread->top->bp))
		shadow_move_top(thread, sp);
	else if (shadow_is_code(env, word))
		shadow_push(thread, (struct shadow_frame) {
			.from = word, .ret = word, .slot = sp, .bp = bp,
			.origin = thread->top->caller ? SHADOW_PUSH : SHADOW_PLANTED });
}

static void follow_jump(CPUX86State *env, uint64_t to, uint64_t sp, bool after_push)
{
	struct shadow_thread *thread = shadow_of(env);

	if ((top_is_passed(thread, sp) || thread->top->origin == SHADOW_KEPT) &&
	    thread->top->ret == to)
		leave_top(env);
	else
		shadow_follow_top(env, sp, true);
	drop_unless_kept(env, sp);
	if (after_push)
		follow_push(env, sp);
}

/* @is_jump: the instructions before it have chosen the target. */
static void follow_return(CPUX86State *env, uint64_t to, uint64_t sp, bool is_jump)
{
	struct shadow_thread *thread = shadow_of(env);
	const struct shadow_frame *top = thread->top;
	/* An interpreter's frames all return to a few addresses, and so do copies of them. */
	bool is_copy = top->origin == SHADOW_PUSH && !thread->left_sp && top->slot >= sp &&
		       !is_jump;

	if (top->caller && top->ret == to && !is_copy) {
		leave_top(env);
		drop_unless_kept(env, sp);
	} else if (is_jump || thread->left_sp || thread->top->slot < sp) {
		follow_jump(env, to, sp, false);
	} else {
		shadow_return_into_copy(env, to, sp);
	}
}

/* The old slot still holds the address, but the callee will use it for other things. */
static void follow_pop(struct shadow_thread *thread, uint64_t sp, uint64_t place)
{
	if (has_frame_here(thread) && thread->top->slot == sp - WORD && place >= sp &&
	    place < thread->top->caller->slot)
		shadow_move_top(thread, place);
}

/*
 * A function that has a frame record may push a label and make another record below it. It has
 * then done all that a call and a prologue do, as where a JIT enters a running loop.
 */
static void follow_link(CPUX86State *env, uint64_t old_bp, uint64_t sp)
{
	struct shadow_thread *thread = shadow_of(env);
	uint64_t label = shadow_peek(env, sp + WORD);

	if (has_frame_here(thread) && thread->pushed_at == sp && shadow_peek(env, sp) == old_bp &&
	    old_bp + WORD == thread->top->slot && sp + WORD < old_bp && label != thread->top->ret &&
	    shadow_is_code(env, label))
		shadow_plant(thread, SHADOW_PLANTED, label, sp + WORD);
}

/* "call 1f; 1: pop" only reads RIP. */
static bool is_pop(uint64_t code)
{
	return (code & 0xf8) == POP_REGISTER || (code & 0xf8ff) == (POP_REGISTER << 8 | REX_B);
}

/* RSP is as the branch left it. */
void shadow_branch(CPUX86State *env, enum lab_branch kind, uint64_t from, uint64_t to)
{
	struct shadow_thread *thread = shadow_of(env);
	uint64_t sp = env->regs[R_ESP], pushed_at = thread->pushed_at;
	bool after_load = thread->loaded_sp || thread->passed_top;

	switch (kind) {
	case LAB_ZERO_LENGTH_CALL:
		if (!is_pop(shadow_peek(env, to)))
			follow_call(env, from, sp);
		break;
	case LAB_DIRECT_CALL:
	case LAB_INDIRECT_CALL:
		follow_call(env, from, sp);
		break;
	case LAB_RETURN:
	case LAB_INDIRECT_JUMP:
		if (thread->loaded_sp)
			shadow_settle_jump(env, to, sp);
		if (kind == LAB_RETURN && !after_load && pushed_at == sp - WORD &&
		    thread->top->ret != to)
			note_kept_site(env, to);
		if (kind == LAB_RETURN)
			follow_return(env, to, sp, after_load || pushed_at == sp - WORD);
		else
			follow_jump(env, to, sp, pushed_at == sp);
		thread->pushed_at = 0;
		break;
	case LAB_STACK_LOAD:
		shadow_load_stack_pointer(env, from, to);
		break;
	case LAB_POP_TO_MEMORY:
		follow_pop(thread, from, to);
		break;
	case LAB_FRAME_LINK:
		follow_link(env, from, to);
		break;
	default:
		break;
	}
}
