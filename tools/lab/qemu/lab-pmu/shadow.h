/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The shadow stack: the true call chain of each user thread, which the guest
 * cannot see. It follows what the CPU executes.
 */
#ifndef LAB_PMU_SHADOW_H
#define LAB_PMU_SHADOW_H

#include "qemu/lockable.h"
#include "pmu.h"

#define SHADOW_BRANCHES (BIT(LAB_DIRECT_CALL) | BIT(LAB_INDIRECT_CALL) | BIT(LAB_RETURN) | \
			 BIT(LAB_ZERO_LENGTH_CALL) | BIT(LAB_INDIRECT_JUMP) | \
			 BIT(LAB_STACK_LOAD) | BIT(LAB_POP_TO_MEMORY) | BIT(LAB_FRAME_LINK))
#define WORD		sizeof(uint64_t)

enum shadow_origin {
	SHADOW_CALL,
	SHADOW_PUSH,	/* a PUSH and a jump: a call, if anything ever returns there */
	SHADOW_KEPT,	/* its callee has popped the return address, and will push it again */
	SHADOW_PLANTED,	/* it was written to the stack, by the kernel or by a runtime */
	SHADOW_SIGNAL,	/* it is the address that a signal interrupted */
	SHADOW_UNKNOWN,	/* there may be frames here that nothing tells of */
};

/**
 * struct shadow_frame - a call that has not returned. Chains share frames, which never change.
 * @caller: NULL for the root, which stands for the code that a stack began with
 * @from: the call instruction, or @ret if there was none
 * @ret: the return address
 * @slot: where that lies; for the root, the stack's first RSP
 * @moved_by: how far the callee has moved it since the call
 * @bp: RBP at the call
 * @left_sp: if the caller's frame is on another stack, its RSP there
 * @popped_from: for SHADOW_KEPT, where the CALL left the return address
 * @origin: how it came to be
 */
struct shadow_frame {
	struct shadow_frame *caller;
	uint64_t from, ret, slot, moved_by, bp, left_sp, popped_from;
	enum shadow_origin origin;
};

/* The thread that runs in user mode, or that last did. */
static inline struct shadow_thread *shadow_of(const CPUX86State *env)
{
	return &env->lab.pmu->shadow;
}

/* A key for a place in the current address space. */
static inline void *shadow_key(const CPUX86State *env, uint64_t address)
{
	return (void *)(address ^ rol64(env->cr[3] >> TARGET_PAGE_BITS, 44));
}

/* shadow-frames.c. The lock guards every table that CPUs share, and the file. */
extern QemuMutex shadow_lock;
uint64_t shadow_peek(CPUX86State *env, uint64_t address);
bool shadow_is_code(CPUX86State *env, uint64_t address);
bool shadow_is_intact(CPUX86State *env, const struct shadow_frame *frame, uint64_t moved);
struct shadow_frame *shadow_new(struct shadow_frame frame);
struct shadow_frame *shadow_acquire(const struct shadow_frame *frame);
void shadow_release(void *frame);
void shadow_set_top(struct shadow_thread *thread, struct shadow_frame *frame);
void shadow_start(struct shadow_thread *thread, uint64_t sp);
void shadow_push(struct shadow_thread *thread, struct shadow_frame frame);
void shadow_plant(struct shadow_thread *thread, enum shadow_origin origin, uint64_t ret,
		  uint64_t slot);
void shadow_pop(struct shadow_thread *thread);
void shadow_keep_top(struct shadow_thread *thread);
void shadow_move_top(struct shadow_thread *thread, uint64_t place);

/* shadow.c */
void shadow_drop_passed(CPUX86State *env, uint64_t sp);
uint64_t shadow_find_top(CPUX86State *env, uint64_t sp, bool may_be_on_top);
void shadow_follow_top(CPUX86State *env, uint64_t sp, bool may_be_on_top);
bool shadow_is_return_site(CPUX86State *env, uint64_t address);
void shadow_branch(CPUX86State *env, enum lab_branch kind, uint64_t from, uint64_t to);

/* shadow-stacks.c */
void shadow_load_stack_pointer(CPUX86State *env, uint64_t old, uint64_t new);
void shadow_settle_call(CPUX86State *env);
void shadow_settle_jump(CPUX86State *env, uint64_t ip, uint64_t sp);

/* shadow-copies.c */
void shadow_note_size(CPUX86State *env, const struct shadow_frame *frame);
void shadow_return_into_copy(CPUX86State *env, uint64_t ip, uint64_t sp);

/* shadow-kernel.c */
void shadow_enter_kernel(CPUX86State *env, uint64_t ip, uint64_t sp);
void shadow_leave_kernel(CPUX86State *env);

/* truth.c and truth-memory.c */
void truth_write(uint64_t type, const void *data, size_t size);
void truth_write_sample(struct lab_pmu *pmu);
void truth_write_memory(CPUX86State *env);

#endif
