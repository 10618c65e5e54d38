// SPDX-License-Identifier: GPL-2.0
/*
 * The current task's user registers.
 *
 * They come from task_pt_regs(), never from the caller: PEBS pairs its record's
 * IP with the interrupt's SP. But an NMI can land in the kernel's entry code before
 * that has filled task_pt_regs(). It then holds the registers of an earlier entry,
 * which unwind to a plausible and false chain.
 *
 * The stack pointer that the NMI interrupted tells how far the entry has got:
 *
 *	a user address		SYSCALL has not switched stacks yet, or SYSRET is next
 *	in task_pt_regs()	the registers are being pushed there, or popped
 *	on the entry stack	an interrupt or exception pushes them there first
 *	on an IST stack		#DB, #MC and #VC push them there first
 *	anywhere else		task_pt_regs() is complete
 */
#include <linux/sched/task_stack.h>
#include <asm/cpu_entry_area.h>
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

void lbr_cs_copy_regs(struct lbr_cs_sample *sample, const struct pt_regs *regs)
{
	unsigned int reg;

#pragma GCC unroll 16
	for (reg = 0; reg < LBR_CS_NR_REGS; reg++)
		sample->regs[reg] = ((const unsigned long *)regs)[position[reg]];
	sample->ip = regs->ip;
}

/*
 * Complete a @frame that is being pushed or popped. The registers at or above the stack
 * pointer are in it, and the others are @live in the CPU.
 */
static void complete_frame(struct pt_regs *whole, const struct pt_regs *frame,
			   const struct pt_regs *live)
{
	unsigned long bottom = (unsigned long)frame;
	unsigned long unpushed = live->sp > bottom ? live->sp - bottom : 0;

	*whole = *frame;
	memcpy(whole, live, min(unpushed, sizeof(*whole)));
}

/* Next to SYSCALL and SYSRET, rcx holds the user's IP. */
static void at_syscall_edge(struct lbr_cs_sample *sample, const struct pt_regs *live, u64 sp)
{
	lbr_cs_copy_regs(sample, live);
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

/* The frame at the @top of a stack, if @sp is on that stack and below what the CPU pushes. */
static struct pt_regs *frame_on_stack(unsigned long sp, unsigned long top, size_t size)
{
	struct pt_regs *frame = (struct pt_regs *)top - 1;

	return is_between(sp, (void *)(top - size), &frame->ip) ? frame : NULL;
}

/* The frame of an entry whose stack pointer is not on the task's stack yet, or NULL. */
static struct pt_regs *frame_in_entry_area(unsigned long sp)
{
	/* The kernel exports no pointer to these, and moves the TSS's one to #VC's in an NMI. */
	struct cea_exception_stacks *stacks =
		(void *)(this_cpu_read(cpu_tss_rw.x86_tss.ist[IST_INDEX_DB]) -
			 offsetofend(struct cea_exception_stacks, DB_stack));

	return frame_on_stack(sp, this_cpu_read(cpu_tss_rw.x86_tss.sp0), PAGE_SIZE) ?:
	       frame_on_stack(sp, CEA_ESTACK_TOP(stacks, DB), CEA_ESTACK_SIZE(DB)) ?:
	       frame_on_stack(sp, CEA_ESTACK_TOP(stacks, MCE), CEA_ESTACK_SIZE(MCE)) ?:
	       frame_on_stack(sp, CEA_ESTACK_TOP(stacks, VC), CEA_ESTACK_SIZE(VC)) ?:
	       frame_on_stack(sp, CEA_ESTACK_TOP(stacks, VC2), CEA_ESTACK_SIZE(VC2));
}

/* Out of line, so that a sample in user mode does not pay for this stack frame. */
static noinline bool from_nmi_in_kernel(const struct pt_regs *live, struct lbr_cs_sample *sample)
{
	struct pt_regs *frame = frame_in_entry_area(live->sp);
	struct pt_regs whole;

	if (frame) {
		/* There the user chooses rsp, and could aim it at another task's leftovers. */
		if (is_near_syscall_entry(live->ip))
			return false;
		complete_frame(&whole, frame, live);
		if (user_mode(&whole)) {
			lbr_cs_copy_regs(sample, &whole);
			return true;
		}
		/* An exception in the kernel, such as a watchpoint's in copy_to_user(). */
		if (!is_between(whole.sp, task_stack_page(current), task_pt_regs(current)))
			return false;
		lbr_cs_copy_regs(sample, task_pt_regs(current));
		return true;
	}

	frame = task_pt_regs(current);
	if (is_between(live->sp, &frame->ip, frame + 1) || is_own_cr3(live->sp)) {
		at_syscall_edge(sample, live, this_cpu_read(cpu_tss_rw.x86_tss.sp2));
	} else if (is_between(live->sp, frame, &frame->ip)) {
		complete_frame(&whole, frame, live);
		lbr_cs_copy_regs(sample, &whole);
	} else if (live->sp < TASK_SIZE_MAX) {
		at_syscall_edge(sample, live, live->sp);
	} else {
		lbr_cs_copy_regs(sample, frame);
	}
	return true;
}

bool lbr_cs_user_regs(const struct pt_regs *nmi_in_kernel, struct lbr_cs_sample *sample)
{
	if (!nmi_in_kernel)
		lbr_cs_copy_regs(sample, task_pt_regs(current));
	else if (!from_nmi_in_kernel(nmi_in_kernel, sample))
		return false;
	lbr_cs_signal_use_held_frame(sample);
	return sample->ip < TASK_SIZE_MAX;
}
