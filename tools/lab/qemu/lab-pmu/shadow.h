/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The shadow stack: the true call chain of each user thread, which the guest
 * cannot see. It follows what the CPU executes, and needs a guest with one CPU.
 */
#ifndef LAB_PMU_SHADOW_H
#define LAB_PMU_SHADOW_H

#include "pmu.h"

#define SHADOW_BRANCHES (BIT(LAB_DIRECT_CALL) | BIT(LAB_INDIRECT_CALL) | BIT(LAB_RETURN) | \
			 BIT(LAB_INDIRECT_JUMP) | BIT(LAB_STACK_LOAD))

/**
 * struct shadow_frame - a call that has not returned. Chains share their outer frames.
 * @caller: NULL for the root, which stands for the code that a stack began with
 * @from: the call instruction, or @ret if there was none
 * @ret: the return address
 * @slot: where that lies; for the root, the stack's first RSP
 * @left_sp: if the caller's frame is on another stack, its RSP there
 * @is_signal: whether @ret is an address that a signal interrupted
 */
struct shadow_frame {
	struct shadow_frame *caller;
	uint64_t from, ret, slot, left_sp;
	bool is_signal;
};

/**
 * struct shadow_thread - where a thread is
 * @top: its innermost frame; a counted reference
 * @left_sp: if RSP is on another stack than @top, where it was before
 * @unsettled: RSP was loaded, and only the next branch will tell why
 */
struct shadow_thread {
	struct shadow_frame *top;
	uint64_t left_sp;
	bool unsettled;
};

/* The thread that runs in user mode, or that last did. */
extern struct shadow_thread shadow;

/* shadow.c */
uint64_t shadow_peek(CPUX86State *env, uint64_t address);
void shadow_release(void *frame);
void shadow_set_top(struct shadow_frame *frame);
void shadow_start(uint64_t sp);
void shadow_push(uint64_t from, uint64_t ret, uint64_t slot);
void shadow_branch(CPUX86State *env, enum lab_branch kind, uint64_t from, uint64_t to);

/* shadow-kernel.c */
void shadow_enter_kernel(CPUX86State *env, uint64_t ip, uint64_t sp);
void shadow_leave_kernel(CPUX86State *env);

/* truth.c and truth-memory.c */
void truth_write(uint64_t type, const void *data, size_t size);
void truth_write_sample(struct lab_pmu *pmu);
void truth_write_memory(CPUX86State *env);

/* A key for a place in the current address space. */
static inline void *shadow_key(const CPUX86State *env, uint64_t address)
{
	return (void *)(address ^ rol64(env->cr[3] >> TARGET_PAGE_BITS, 44));
}

#endif
