// SPDX-License-Identifier: GPL-2.0
/* Follow a thread's calls and returns, its longjmps and its changes of stack. */
#include "qemu/osdep.h"
#include "shadow.h"
#include "exec/cpu_ldst.h"

/* A load that lowers RSP by less than this allocates; by more, it changes stacks. */
#define ALLOCA_LIMIT	4096

struct shadow_thread shadow;

/* The innermost frames of the stacks that threads have left, by slot. */
static GHashTable *parked;

/* A word of the guest's memory, or 0. */
uint64_t shadow_peek(CPUX86State *env, uint64_t address)
{
	uint64_t word;

	return cpu_memory_rw_debug(env_cpu(env), address, &word, sizeof(word), false) ? 0 : word;
}

static void release_caller(void *frame)
{
	shadow_release(((struct shadow_frame *)frame)->caller);
}

void shadow_release(void *frame)
{
	if (frame)
		g_rc_box_release_full(frame, release_caller);
}

/* This takes over the reference. */
void shadow_set_top(struct shadow_frame *frame)
{
	shadow_release(shadow.top);
	shadow.top = frame;
}

static struct shadow_frame *new_frame(struct shadow_frame frame)
{
	return g_rc_box_dup(sizeof(frame), &frame);
}

void shadow_start(uint64_t sp)
{
	shadow_set_top(new_frame((struct shadow_frame) { .slot = sp }));
	shadow.left_sp = 0;
	shadow.unsettled = false;
}

void shadow_push(uint64_t from, uint64_t ret, uint64_t slot)
{
	struct shadow_frame frame = { shadow.top, from, ret, slot, shadow.left_sp };

	shadow.top = new_frame(frame);
	shadow.left_sp = 0;
	shadow.unsettled = false;
}

static void pop(void)
{
	shadow.left_sp = shadow.top->left_sp;
	shadow_set_top(g_rc_box_acquire(shadow.top->caller));
}

static bool top_is_below(uint64_t sp)
{
	return shadow.top->caller && !shadow.left_sp && shadow.top->slot < sp;
}

static void drop_frames_below(uint64_t sp)
{
	while (top_is_below(sp))
		pop();
}

static void load_stack_pointer(CPUX86State *env, uint64_t old, uint64_t new)
{
	uint64_t low = shadow.left_sp ?: old;

	if (!shadow.left_sp && new <= shadow.top->slot && new + ALLOCA_LIMIT > old)
		return;

	if (!parked)
		parked = g_hash_table_new_full(NULL, NULL, NULL, shadow_release);
	g_hash_table_insert(parked, shadow_key(env, shadow.top->slot),
			    g_rc_box_acquire(shadow.top));
	shadow.unsettled = true;

	/* A longjmp or an exception lands in a frame of this chain. */
	for (struct shadow_frame *frame = shadow.top; frame; frame = frame->caller) {
		if (low <= new && new <= frame->slot) {
			shadow_set_top(g_rc_box_acquire(frame));
			shadow.left_sp = 0;
			return;
		}
		low = frame->left_sp ?: frame->slot + 1;
	}
	shadow.left_sp = shadow.left_sp ?: old;
}

/* Whether @frame returns to @ip with @sp, and its callers are in memory above that. */
static bool continues_at(CPUX86State *env, const struct shadow_frame *frame, uint64_t ip,
			 uint64_t sp)
{
	uint64_t moved;

	if (!frame || !frame->caller || frame->ret != ip)
		return false;
	moved = sp - sizeof(ip) - frame->slot;
	while (!frame->left_sp && frame->caller->caller) {
		frame = frame->caller;
		if (shadow_peek(env, frame->slot + moved) != frame->ret)
			return false;
	}
	return true;
}

/* Go copies a stack to grow or shrink it. */
static struct shadow_frame *move_frames(const struct shadow_frame *frame, uint64_t moved)
{
	struct shadow_frame *copy = new_frame(*frame);

	copy->slot += moved;
	if (frame->left_sp)
		g_rc_box_acquire(frame->caller);
	else if (frame->caller)
		copy->caller = move_frames(frame->caller, moved);
	return copy;
}

static struct shadow_frame *find_parked(CPUX86State *env, uint64_t ip, uint64_t sp)
{
	struct shadow_frame *frame = g_hash_table_lookup(parked, shadow_key(env, sp - sizeof(ip)));
	GHashTableIter each;

	if (continues_at(env, frame, ip, sp))
		return frame;
	g_hash_table_iter_init(&each, parked);
	while (shadow.left_sp && g_hash_table_iter_next(&each, NULL, (void **)&frame))
		if (continues_at(env, frame, ip, sp))
			return frame;
	return NULL;
}

/* The first jump or return after RSP was loaded: resume a coroutine, or start one. */
static bool change_stacks(CPUX86State *env, uint64_t ip, uint64_t sp)
{
	struct shadow_frame *frame = find_parked(env, ip, sp);
	uint64_t planted;

	shadow.unsettled = false;
	if (frame) {
		shadow_set_top(move_frames(frame, sp - sizeof(ip) - frame->slot));
		pop();
		return true;
	}
	if (!shadow.left_sp)
		return false;

	planted = shadow_peek(env, sp);
	shadow_start(sp + sizeof(planted));
	if (planted)
		shadow_push(planted, planted, sp);
	return true;
}

/* RSP is as the branch left it. */
void shadow_branch(CPUX86State *env, enum lab_branch kind, uint64_t from, uint64_t to)
{
	uint64_t sp = env->regs[R_ESP];

	switch (kind) {
	case LAB_DIRECT_CALL:
	case LAB_INDIRECT_CALL:
		drop_frames_below(sp + 1);
		shadow_push(from, cpu_ldq_data(env, sp), sp);
		break;
	case LAB_RETURN:
	case LAB_INDIRECT_JUMP:
		if (shadow.unsettled && change_stacks(env, to, sp))
			break;
		if (kind == LAB_RETURN && shadow.top->caller && shadow.top->ret == to)
			pop();
		/* A JIT's tail call may move the return address up, over its arguments. */
		else if (top_is_below(sp) && shadow_peek(env, sp) == shadow.top->ret)
			shadow.top->slot = sp;
		else
			drop_frames_below(sp);
		break;
	case LAB_STACK_LOAD:
		load_stack_pointer(env, from, to);
		break;
	default:
		break;
	}
}
