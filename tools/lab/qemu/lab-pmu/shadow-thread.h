/* SPDX-License-Identifier: GPL-2.0 */
/* The part of the shadow stack that each CPU holds. */
#ifndef LAB_PMU_SHADOW_THREAD_H
#define LAB_PMU_SHADOW_THREAD_H

/**
 * struct shadow_thread - where a user thread is
 * @top: its innermost frame; a counted reference
 * @left_sp: if RSP is on another stack than @top, where it was before
 * @loaded_sp: if only the next branch will tell why RSP was loaded, the value; else 0
 * @pushed_at: RSP after the last PUSH since the last branch, or 0. Translated code sets it
 * @passed_top: since the last branch, a load took RSP above @top's return address
 */
struct shadow_thread {
	struct shadow_frame *top;
	uint64_t left_sp, loaded_sp, pushed_at;
	bool passed_top;
};

#endif
