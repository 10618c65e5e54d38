// SPDX-License-Identifier: GPL-2.0
/*
 * The current task's user registers.
 *
 * They come from task_pt_regs(), never from the caller: PEBS pairs its record's
 * IP with the interrupt's SP. But an NMI can land in the entry code, while that
 * still holds the registers of an earlier entry, which may unwind to a
 * plausible and false chain.
 */
#include <linux/sched/task_stack.h>
#include <asm/processor.h>
#include <asm/processor-flags.h>

#include "compat.h"
#include "sample/signals.h"
#include "sample/user_regs.h"

/* More than entry_SYSCALL_64 takes, its exit included. */
#define SYSCALL_CODE_SIZE	1024

#define AT(name)	(offsetof(struct pt_regs, name) / sizeof(long))

static const u8 position[LBR_CS_NR_REGS] = {
	AT(ax), AT(cx), AT(dx), AT(bx), AT(sp), AT(bp), AT(si), AT(di),
	AT(r8), AT(r9), AT(r10), AT(r11), AT(r12), AT(r13), AT(r14), AT(r15),
};

/* Registers at or above the stack pointer are in @frame, and the rest are still @live. */
static void merge(struct lbr_cs_sample *sample, const struct pt_regs *frame,
		  const struct pt_regs *live)
{
	unsigned int reg;

	for (reg = 0; reg < LBR_CS_NR_REGS; reg++) {
		const unsigned long *pushed = (const unsigned long *)frame + position[reg];

		sample->regs[reg] = (unsigned long)pushed >= live->sp ?
				    *pushed : ((const unsigned long *)live)[position[reg]];
	}
	sample->ip = frame->ip;
}

static void copy(struct lbr_cs_sample *sample, const struct pt_regs *regs)
{
	unsigned int reg;

#pragma GCC unroll 16
	for (reg = 0; reg < LBR_CS_NR_REGS; reg++)
		sample->regs[reg] = ((const unsigned long *)regs)[position[reg]];
	sample->ip = regs->ip;
}

/* Next to SYSCALL and SYSRET, rcx holds the user's IP. */
static void at_syscall_edge(struct lbr_cs_sample *sample, const struct pt_regs *live, u64 sp)
{
	copy(sample, live);
	sample->ip = live->cx;
	sample->regs[LBR_CS_SP] = sp;
}

static bool is_between(unsigned long sp, const void *above, const void *top)
{
	return sp > (unsigned long)above && sp <= (unsigned long)top;
}

/* Page-table isolation borrows rsp to switch CR3. */
static bool is_own_cr3(unsigned long sp)
{
	return (sp & CR3_ADDR_MASK & ~PAGE_SIZE) == (__pa(current->mm->pgd) & ~PAGE_SIZE);
}

static bool is_near_syscall_entry(unsigned long ip)
{
	return ip - __rdmsr(MSR_LSTAR) < SYSCALL_CODE_SIZE;
}

static bool from_nmi_in_kernel(const struct pt_regs *live, struct lbr_cs_sample *sample)
{
	/* Interrupts and exceptions first push onto this small stack. */
	struct pt_regs *trampoline = (struct pt_regs *)this_cpu_read(cpu_tss_rw.x86_tss.sp0) - 1;
	struct pt_regs *frame = task_pt_regs(current);

	if (is_between(live->sp, &frame->ip, frame + 1) || is_own_cr3(live->sp)) {
		at_syscall_edge(sample, live, this_cpu_read(cpu_tss_rw.x86_tss.sp2));
	} else if (is_between(live->sp, frame, &frame->ip)) {
		merge(sample, frame, live);
	} else if (is_between(live->sp, (void *)(trampoline + 1) - PAGE_SIZE, &trampoline->ip)) {
		/* There the user chooses rsp, and could aim it at another task's leftovers. */
		if (is_near_syscall_entry(live->ip))
			return false;
		merge(sample, trampoline, live);
	} else if (live->sp < TASK_SIZE_MAX) {
		at_syscall_edge(sample, live, live->sp);
	} else {
		copy(sample, frame);
	}
	return true;
}

bool lbr_cs_user_regs(const struct pt_regs *nmi_in_kernel, struct lbr_cs_sample *sample)
{
	if (!nmi_in_kernel)
		copy(sample, task_pt_regs(current));
	else if (!from_nmi_in_kernel(nmi_in_kernel, sample))
		return false;
	lbr_cs_signal_use_held_frame(sample);
	return sample->ip < TASK_SIZE_MAX;
}
