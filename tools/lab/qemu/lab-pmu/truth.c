// SPDX-License-Identifier: GPL-2.0
/* Write the shadow stack to a file at each NMI in user mode. */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "shadow.h"
#include "truth-format.h"

/* The lab runs QEMU with the guest's shared directory at /mnt. */
#define PATH		"/mnt/truth"

/* How far a JIT moves a return address, to make room for arguments. */
#define SLOT_RANGE	256
/* What follows a thunk's call. */
#define PAUSE		0x90f3

void truth_write(uint64_t type, const void *data, size_t size)
{
	struct truth_header header = { type, size };
	static FILE *file;

	file = file ?: fopen(PATH, "w");
	if (!file || !fwrite(&header, sizeof(header), 1, file) || !fwrite(data, size, 1, file) ||
	    fflush(file)) {
		error_report("cannot write %s: %s", PATH, strerror(errno));
		exit(1);
	}
}

/* A runtime may make a callee return to another place in its caller. */
static bool is_redirected(CPUX86State *env, const struct shadow_frame *frame)
{
	uint64_t word = shadow_peek(env, frame->slot);

	return word != frame->ret && word - frame->ret + TARGET_PAGE_SIZE < 2 * TARGET_PAGE_SIZE;
}

/* The word at @inner_slot is the callee's, whatever it holds. */
static bool is_in_memory(CPUX86State *env, const struct shadow_frame *frame, uint64_t inner_slot)
{
	for (int down = 0; down <= SLOT_RANGE && frame->slot - down != inner_slot; down += WORD)
		if (shadow_peek(env, frame->slot - down) == frame->ret)
			return true;
	return false;
}

static bool is_in_register(CPUX86State *env, uint64_t address)
{
	for (int i = 0; i < CPU_NB_REGS; i++)
		if (env->regs[i] == address)
			return true;
	return false;
}

/* A popped return address is put in a register or in the caller's frame. Elsewhere it is lost. */
static bool is_still_kept(CPUX86State *env, const struct shadow_frame *frame)
{
	for (int up = WORD; up <= SLOT_RANGE; up += WORD)
		if (shadow_peek(env, frame->popped_from + up) == frame->ret)
			return true;
	return is_in_register(env, frame->ret);
}

/* The running function may be moving its return address, or be about to jump to it. */
static bool top_is_held(CPUX86State *env)
{
	const struct shadow_thread *thread = shadow_of(env);
	const struct shadow_frame *top = thread->top;
	uint64_t sp = env->regs[R_ESP];

	if ((thread->left_sp || (!thread->passed_top && top->slot >= sp)) &&
	    is_in_memory(env, top, 0))
		return true;
	return is_in_register(env, top->ret) || shadow_find_top(env, sp, true);
}

static bool is_certain(CPUX86State *env, const struct shadow_frame *frame, uint64_t inner_slot)
{
	if (frame->origin == SHADOW_UNKNOWN ||
	    (frame->origin == SHADOW_PUSH && !shadow_is_return_site(env, frame->ret)))
		return false;
	if (frame->origin == SHADOW_KEPT)
		return is_still_kept(env, frame);
	if (frame->slot >= env->regs[R_ESP] && frame->slot != inner_slot &&
	    is_redirected(env, frame))
		return false;
	return inner_slot ? is_in_memory(env, frame, inner_slot) : top_is_held(env);
}

/*
 * A call is none if its target at once discards the return address, as in the thunks
 * that stand for returns and indirect jumps.
 */
static bool top_is_no_call(CPUX86State *env)
{
	const struct shadow_frame *top = shadow_of(env)->top;
	uint64_t code = shadow_peek(env, env->eip), sp = env->regs[R_ESP];
	bool skips = (code & 0xffffffffff) == 0x0824648d48;	/* lea 8(%rsp), %rsp */
	bool replaces = (code & 0xffffc7fffb) == 0xc324048948;	/* mov REG, (%rsp); ret */
	bool returns;

	if (!top->caller || top->origin != SHADOW_CALL)
		return false;
	returns = (code & 0xff) == 0xc3 && (uint16_t)shadow_peek(env, top->ret) == PAUSE;
	if (top->slot == sp - WORD)
		return returns;
	return top->slot == sp && (skips || replaces || returns);
}

/* As Linux walks them. */
static int count_frame_pointers(CPUX86State *env, const struct truth_sample *sample, int frames)
{
	uint64_t bp = env->regs[R_EBP];
	int n = 0;

	for (; n < frames && shadow_peek(env, bp + WORD) == sample->frames[n].ret; n++)
		bp = shadow_peek(env, bp);
	return n;
}

void truth_write_sample(struct lab_pmu *pmu)
{
	const struct shadow_frame *frame = pmu->shadow.top;
	static struct truth_sample sample;
	CPUX86State *env = pmu->env;
	uint64_t inner_slot = 0;
	int n = 0;

	QEMU_LOCK_GUARD(&shadow_lock);
	memset(&sample, 0, offsetof(struct truth_sample, frames));
	sample.ip = env->eip;
	memcpy(sample.regs, env->regs, sizeof(sample.regs));
	for (int i = 0; i < pmu->lbr.depth && lab_lbr_newest(&pmu->lbr, i)->from; i++) {
		sample.ring[i][0] = sextract64(lab_lbr_newest(&pmu->lbr, i)->from, 0, 48);
		sample.ring[i][1] = sextract64(lab_lbr_newest(&pmu->lbr, i)->to, 0, 48);
	}

	if (top_is_no_call(env)) {
		inner_slot = frame->slot;
		frame = frame->caller;
	}
	sample.is_certain = !pmu->shadow.loaded_sp;
	for (; frame->caller && n < TRUTH_MAX_FRAMES; frame = frame->caller) {
		sample.is_certain &= is_certain(env, frame, inner_slot);
		sample.is_planted = frame->origin == SHADOW_PLANTED;
		inner_slot = frame->origin == SHADOW_KEPT ? frame->popped_from : frame->slot;
		sample.frames[n].from = frame->from;
		sample.frames[n].ret = frame->ret;
		sample.frames[n++].changes_stack = frame->left_sp && frame->origin != SHADOW_SIGNAL;
	}
	sample.first_sp = frame->slot;
	sample.by_frame_pointer = count_frame_pointers(env, &sample, n);

	if (lab_config.truth_has_memory)
		truth_write_memory(env);
	truth_write(TRUTH_SAMPLE, &sample, (void *)&sample.frames[n] - (void *)&sample);
}
