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

/* The word at @inner_slot is the callee's, whatever it holds. */
static bool is_in_memory(CPUX86State *env, const struct shadow_frame *frame, uint64_t inner_slot)
{
	for (int down = 0; down <= SLOT_RANGE && frame->slot - down != inner_slot;
	     down += sizeof(frame->ret))
		if (shadow_peek(env, frame->slot - down) == frame->ret)
			return true;
	return false;
}

void truth_write_sample(struct lab_pmu *pmu)
{
	static struct truth_sample sample;
	const struct shadow_frame *frame;
	CPUX86State *env = pmu->env;
	uint64_t inner_slot = 0;
	int n = 0;

	memset(&sample, 0, offsetof(struct truth_sample, frames));
	sample.ip = env->eip;
	memcpy(sample.regs, env->regs, sizeof(sample.regs));
	for (int i = 0; i < pmu->lbr.depth && lab_lbr_newest(&pmu->lbr, i)->from; i++) {
		sample.ring[i][0] = sextract64(lab_lbr_newest(&pmu->lbr, i)->from, 0, 48);
		sample.ring[i][1] = sextract64(lab_lbr_newest(&pmu->lbr, i)->to, 0, 48);
	}

	sample.is_certain = !shadow.unsettled;
	for (frame = shadow.top; frame->caller && n < TRUTH_MAX_FRAMES; frame = frame->caller) {
		sample.is_certain &= is_in_memory(env, frame, inner_slot);
		inner_slot = frame->slot;
		sample.frames[n].from = frame->from;
		sample.frames[n].ret = frame->ret;
		sample.frames[n++].changes_stack = frame->left_sp && !frame->is_signal;
	}
	sample.first_sp = frame->slot;

	if (lab_config.truth_has_memory)
		truth_write_memory(env);
	truth_write(TRUTH_SAMPLE, &sample, (void *)&sample.frames[n] - (void *)&sample);
}
