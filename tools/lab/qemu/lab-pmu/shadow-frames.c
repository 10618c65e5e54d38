// SPDX-License-Identifier: GPL-2.0
/* The shadow stack's frames, and its view of the guest's memory. */
#include "qemu/osdep.h"
#include "shadow.h"
#include "exec/cpu_ldst.h"

QemuMutex shadow_lock;

static void __attribute__((constructor)) init_lock(void)
{
	qemu_mutex_init(&shadow_lock);
}

static void *find_page(CPUX86State *env, uint64_t address, MMUAccessType access)
{
	return tlb_vaddr_to_host(env, address, access, cpu_mmu_index(env_cpu(env), false));
}

/* A word of the guest's memory, or 0. */
uint64_t shadow_peek(CPUX86State *env, uint64_t address)
{
	const uint64_t *host = address % WORD ? NULL : find_page(env, address, MMU_DATA_LOAD);
	uint64_t word;

	if (host)
		return *host;
	return cpu_memory_rw_debug(env_cpu(env), address, &word, sizeof(word), false) ? 0 : word;
}

bool shadow_is_code(CPUX86State *env, uint64_t address)
{
	return find_page(env, address, MMU_INST_FETCH);
}

/* Whether memory holds @frame and its callers on the same stack, @moved bytes away. */
bool shadow_is_intact(CPUX86State *env, const struct shadow_frame *frame, uint64_t moved)
{
	for (; frame->caller; frame = frame->caller) {
		if (frame->origin != SHADOW_UNKNOWN && frame->origin != SHADOW_KEPT &&
		    shadow_peek(env, frame->slot + moved) != frame->ret)
			return false;
		if (frame->left_sp)
			break;
	}
	return true;
}

/* This takes over the reference to the caller. */
struct shadow_frame *shadow_new(struct shadow_frame frame)
{
	return g_atomic_rc_box_dup(sizeof(frame), &frame);
}

struct shadow_frame *shadow_acquire(const struct shadow_frame *frame)
{
	return frame ? g_atomic_rc_box_acquire((void *)frame) : NULL;
}

static void release_caller(void *frame)
{
	shadow_release(((struct shadow_frame *)frame)->caller);
}

void shadow_release(void *frame)
{
	if (frame)
		g_atomic_rc_box_release_full(frame, release_caller);
}

/* This takes over the reference. */
void shadow_set_top(struct shadow_thread *thread, struct shadow_frame *frame)
{
	shadow_release(thread->top);
	thread->top = frame;
	thread->left_sp = 0;
	thread->passed_top = false;
}

void shadow_start(struct shadow_thread *thread, uint64_t sp)
{
	shadow_release(thread->top);
	*thread = (struct shadow_thread) { shadow_new((struct shadow_frame) { .slot = sp }) };
}

void shadow_push(struct shadow_thread *thread, struct shadow_frame frame)
{
	frame.caller = thread->top;
	frame.left_sp = thread->left_sp;
	*thread = (struct shadow_thread) { shadow_new(frame) };
}

void shadow_plant(struct shadow_thread *thread, enum shadow_origin origin, uint64_t ret,
		  uint64_t slot)
{
	shadow_push(thread, (struct shadow_frame) {
		.from = ret, .ret = ret, .slot = slot, .origin = origin });
}

void shadow_pop(struct shadow_thread *thread)
{
	uint64_t left_sp = thread->top->left_sp;

	shadow_set_top(thread, shadow_acquire(thread->top->caller));
	thread->left_sp = left_sp;
}

/* The frame has no slot now, so it lasts at most as long as its caller's does. */
void shadow_keep_top(struct shadow_thread *thread)
{
	struct shadow_frame frame = *thread->top;

	frame.origin = SHADOW_KEPT;
	frame.popped_from = frame.slot;
	frame.slot = frame.caller->slot - WORD;
	shadow_acquire(frame.caller);
	shadow_set_top(thread, shadow_new(frame));
}

void shadow_move_top(struct shadow_thread *thread, uint64_t place)
{
	struct shadow_frame frame = *thread->top;

	if (frame.origin == SHADOW_KEPT) {
		frame.origin = SHADOW_CALL;
		frame.slot = frame.popped_from;
	}
	frame.moved_by += place - frame.slot;
	frame.slot = place;
	shadow_acquire(frame.caller);
	shadow_set_top(thread, shadow_new(frame));
}
