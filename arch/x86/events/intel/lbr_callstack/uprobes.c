// SPDX-License-Identifier: GPL-2.0
/* Undo what uprobes do to the current task's IP and stack. Any context, IRQs off. */
#include <linux/hardirq.h>
#include <linux/mm.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/irq_regs.h>

#include "uprobes.h"

/* The kernel's own limit on pending uretprobes. */
#define MAX_PENDING	64

/*
 * The trampoline opens a page of its own, whose address is private to the kernel.
 * A true return address at the start of a page has its call in the page before.
 */
static bool is_trampoline(struct lbr_cs_memory *memory, u64 address)
{
	return PAGE_ALIGNED(address) &&
	       !(lbr_cs_page(memory, address - 1) & LBR_CS_PAGE_EXECUTABLE);
}

u64 lbr_cs_original_return(struct lbr_cs_memory *memory, u64 slot, u64 word)
{
	struct return_instance *next = READ_ONCE(current->utask->return_instances);
	struct return_instance pending;
	unsigned int i;

	if (!is_trampoline(memory, word))
		return word;
	/* Some kernels free an instance before they unlink it. The result gets proved. */
	for (i = 0; next && i < MAX_PENDING; i++, next = pending.next) {
		if (copy_from_kernel_nofault(&pending, next, sizeof(pending)))
			break;
		if (pending.stack == slot)
			return pending.orig_ret_vaddr;
	}
	return word;
}

static bool is_probe(struct lbr_cs_memory *memory, u64 address)
{
	u8 opcode;

	return (lbr_cs_page(memory, address) & LBR_CS_PAGE_ANONYMOUS) &&
	       lbr_cs_read(memory, address, &opcode, sizeof(opcode)) && opcode == UPROBE_SWBP_INSN;
}

/*
 * While the kernel handles a probe, the IP is one past its int3, in
 * mid-instruction, or at it with the stack pointer already moved by emulation.
 */
static bool is_handling_probe(struct lbr_cs_memory *memory, u64 ip)
{
	return task_pt_regs(current)->orig_ax == -1UL &&
	       (is_probe(memory, ip - UPROBE_SWBP_INSN_SIZE) || is_probe(memory, ip));
}

/* The trampoline fills the first slot of the page where probed instructions are stepped. */
static bool is_in_trampoline(struct lbr_cs_memory *memory, u64 ip)
{
	static const u8 saves_registers[] = { 0x50, 0x51, 0x41, 0x53 };
	u8 code[sizeof(saves_registers)];

	return offset_in_page(ip) < UPROBE_XOL_SLOT_BYTES &&
	       is_trampoline(memory, ip & PAGE_MASK) &&
	       (!lbr_cs_read(memory, ip & PAGE_MASK, code, sizeof(code)) ||
		code[0] == UPROBE_SWBP_INSN || !memcmp(code, saves_registers, sizeof(code)));
}

/* Whether the kernel's work for this task may have been stopped at any instruction. */
static bool interrupts_kernel(struct pt_regs *nmi)
{
	struct pt_regs *regs = nmi ?: in_hardirq() ? get_irq_regs() : NULL;

	return regs ? !user_mode(regs) : !in_task();
}

bool lbr_cs_undo_uprobe_step(struct lbr_cs_memory *memory, struct lbr_cs_sample *sample,
			     struct pt_regs *nmi)
{
	struct uprobe_task *utask = current->utask;
	bool untimely = interrupts_kernel(nmi);

	if (unlikely(utask)) {
		if (utask->xol_vaddr && sample->ip - utask->xol_vaddr < UPROBE_XOL_SLOT_BYTES) {
			/* The kernel may be halfway through mending a stepped call's stack. */
			sample->ip += utask->vaddr - utask->xol_vaddr;
			return !untimely;
		}
		if (is_in_trampoline(memory, sample->ip))
			return false;
	}
	return !(untimely && is_handling_probe(memory, sample->ip));
}
