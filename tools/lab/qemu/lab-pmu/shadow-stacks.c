// SPDX-License-Identifier: GPL-2.0
/* Follow loads of RSP: longjmps, coroutines, borrowed stacks and moved ones. */
#include "qemu/osdep.h"
#include "shadow.h"

/* A load that lowers RSP by less than this allocates; by more, it may change stacks. */
#define ALLOCA_LIMIT	4096
#define INLINE_DATA	4

/* The innermost frames of the stacks that threads have left, by RSP and by slot. */
static GHashTable *parked;

static void park(CPUX86State *env, uint64_t sp)
{
	const struct shadow_frame *top = shadow_of(env)->top;

	QEMU_LOCK_GUARD(&shadow_lock);
	parked = parked ?: g_hash_table_new_full(NULL, NULL, NULL, shadow_release);
	g_hash_table_insert(parked, shadow_key(env, sp), shadow_acquire(top));
	g_hash_table_insert(parked, shadow_key(env, top->slot), shadow_acquire(top));
}

/* The frame whose callee's part of the stack holds @sp. @low is where the innermost part starts. */
static struct shadow_frame *frame_above(struct shadow_frame *frame, uint64_t low, uint64_t sp,
					bool on_any_stack)
{
	for (; frame; frame = frame->caller) {
		if (low <= sp && sp <= frame->slot)
			return frame;
		if (frame->left_sp && !on_any_stack)
			break;
		low = frame->left_sp ?: frame->slot + 1;
	}
	return NULL;
}

/* RSP rises to @sp on the same stack, where @landing is the first frame that it leaves alone. */
static void rise(CPUX86State *env, struct shadow_frame *landing, uint64_t sp)
{
	struct shadow_thread *thread = shadow_of(env);

	/* The return address may be in a register, or have been copied. */
	if (thread->top->caller == landing) {
		thread->passed_top = true;
		shadow_follow_top(env, sp, false);
		return;
	}
	for (struct shadow_frame *frame = thread->top; frame != landing; frame = frame->caller)
		shadow_note_size(env, frame);
	shadow_set_top(thread, shadow_acquire(landing));
	thread->loaded_sp = sp;
}

void shadow_load_stack_pointer(CPUX86State *env, uint64_t old, uint64_t new)
{
	struct shadow_thread *thread = shadow_of(env);
	struct shadow_frame *landing;

	if (thread->left_sp) {
		bool is_back = thread->left_sp <= new && new <= thread->top->slot;

		thread->left_sp = is_back ? 0 : thread->left_sp;
		thread->loaded_sp = is_back ? 0 : new;
		return;
	}
	if (new <= thread->top->slot && new + ALLOCA_LIMIT > old)
		return;

	landing = frame_above(thread->top, MIN(old, thread->top->slot), new, false);
	if (landing) {
		rise(env, landing, new);
		return;
	}
	shadow_drop_passed(env, old);
	park(env, old);
	thread->left_sp = thread->left_sp ?: old;
	thread->loaded_sp = new;
}

/* A copy of the frames on @frame's stack, @moved bytes away. With @host, that is their caller. */
static struct shadow_frame *copy_stack(const struct shadow_frame *frame, uint64_t moved,
				       const struct shadow_thread *host)
{
	struct shadow_frame *copy = shadow_new(*frame);

	copy->slot += moved;
	copy->bp += moved;
	if (frame->left_sp && host && frame->origin != SHADOW_SIGNAL) {
		copy->caller = shadow_acquire(host->top);
		copy->left_sp = host->left_sp;
	} else if (frame->left_sp) {
		shadow_acquire(frame->caller);
	} else if (frame->caller) {
		copy->caller = copy_stack(frame->caller, moved, host);
	}
	return copy;
}

/* While the thread was on another stack, a garbage collector may have moved its own. */
static bool return_to_moved_stack(CPUX86State *env, uint64_t sp)
{
	struct shadow_thread *thread = shadow_of(env);
	uint64_t moved = sp - thread->left_sp;

	if (!thread->top->caller || !shadow_is_intact(env, thread->top, moved))
		return false;
	shadow_set_top(thread, copy_stack(thread->top, moved, NULL));
	return true;
}

/* A call borrows the new stack: the callee returns to the frames on the old one. */
void shadow_settle_call(CPUX86State *env)
{
	struct shadow_thread *thread = shadow_of(env);

	if (thread->left_sp)
		return_to_moved_stack(env, thread->loaded_sp);
	thread->loaded_sp = 0;
}

/* A longjmp or an exception lands in a frame of this chain. */
static bool land(struct shadow_thread *thread, uint64_t sp)
{
	struct shadow_frame *frame = frame_above(thread->top, thread->left_sp, sp, true);

	if (frame)
		shadow_set_top(thread, shadow_acquire(frame));
	return frame;
}

static bool resume(CPUX86State *env, const struct shadow_frame *frame, uint64_t moved, uint64_t sp)
{
	struct shadow_thread *thread = shadow_of(env);
	bool is_left = frame && frame->caller && !frame->left_sp && frame->slot + moved < sp;

	if (!frame || !shadow_is_intact(env, is_left ? frame->caller : frame, moved))
		return false;
	shadow_set_top(thread, copy_stack(frame, moved, moved ? NULL : thread));
	return true;
}

/* A callee may return behind a few bytes of data that follow its call. */
static bool returns_to(const struct shadow_frame *frame, uint64_t ip)
{
	return frame && frame->caller && ip - frame->ret <= INLINE_DATA;
}

static bool resume_in_place(CPUX86State *env, uint64_t loaded_sp, uint64_t ip, uint64_t sp)
{
	struct shadow_frame *frame = g_hash_table_lookup(parked, shadow_key(env, sp - WORD));

	if (returns_to(frame, ip) && frame->slot == sp - WORD && resume(env, frame, 0, sp))
		return true;
	frame = g_hash_table_lookup(parked, shadow_key(env, loaded_sp));
	return frame && (frame->slot >= sp || returns_to(frame, ip)) && resume(env, frame, 0, sp);
}

static bool resume_moved(CPUX86State *env, uint64_t ip, uint64_t sp)
{
	struct shadow_frame *frame;
	GHashTableIter each;

	g_hash_table_iter_init(&each, parked);
	while (g_hash_table_iter_next(&each, NULL, (void **)&frame))
		if (returns_to(frame, ip) && resume(env, frame, sp - WORD - frame->slot, sp))
			return true;
	return false;
}

/* Whoever made the stack may have planted a return address, alone or in a frame record. */
static void start_stack(CPUX86State *env, uint64_t sp)
{
	uint64_t slot = shadow_peek(env, sp) ? sp : sp + WORD, planted = shadow_peek(env, slot);

	shadow_start(shadow_of(env), slot + WORD);
	if (shadow_is_code(env, planted))
		shadow_plant(shadow_of(env), SHADOW_PLANTED, planted, slot);
}

/* The first jump or return after RSP was loaded: find the frames on the stack that it is on. */
void shadow_settle_jump(CPUX86State *env, uint64_t ip, uint64_t sp)
{
	struct shadow_thread *thread = shadow_of(env);
	uint64_t loaded_sp = thread->loaded_sp, bp = env->regs[R_EBP];

	thread->loaded_sp = 0;
	if (!thread->left_sp || land(thread, loaded_sp))
		return;

	QEMU_LOCK_GUARD(&shadow_lock);
	if (resume_in_place(env, loaded_sp, ip, sp) || return_to_moved_stack(env, loaded_sp) ||
	    resume_moved(env, ip, sp))
		return;
	/* After a large alloca(), RBP still points into the function's frame. */
	if (bp < thread->left_sp || bp > thread->top->slot)
		start_stack(env, sp);
}
