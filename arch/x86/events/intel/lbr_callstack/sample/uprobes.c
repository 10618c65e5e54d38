// SPDX-License-Identifier: GPL-2.0
/* Undo what uprobes do to the current task's IP and stack. Any context, IRQs off. */
#include <linux/hardirq.h>
#include <linux/mm.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/irq_regs.h>

#include "compat.h"
#include "lbr/lbr.h"
#include "sample/task_notes.h"
#include "sample/uprobes.h"
#include "unwind/x86/uprobe.h"

/* The kernel's own limit on pending uretprobes. */
#define MAX_PENDING	64

/* Both push three registers. The first then loads __NR_uprobe, of 7.3. */
#define CALLED_TRAMPOLINE	"\x51\x41\x53\x50\x48\xc7\xc0\x50"
#define RETURN_TRAMPOLINE	"\x50\x51\x41\x53"

/*
 * The trampoline opens a page of its own, whose address is private to the kernel.
 * A true return address at the start of a page has its call in the page before.
 */
static bool is_trampoline(struct lbr_cs_memory *memory, u64 address)
{
	return PAGE_ALIGNED(address) &&
	       !(lbr_cs_page(memory, address - 1) & LBR_CS_PAGE_EXECUTABLE);
}

/*
 * While it handles a trap, the kernel may free uretprobes, and only then move the head of
 * the list past them. A probe frees those of frames that are gone. A return also frees the
 * first and those chained to it, wherever the stack pointer is. Only the kernel knows which
 * kind a trap is, so find the first that outlasts both, and copy what matters of the others.
 */
static void note_survivor(struct lbr_cs_uprobe_note *note, struct return_instance *pending)
{
	bool may_return = true;

	note->head = pending;
	note->head_slot = pending->stack;
	note->head_address = pending->orig_ret_vaddr;
	for (; pending && (may_return || pending->stack <= note->sp); pending = pending->next) {
		if (pending->stack == note->sp && !note->top_address)
			note->top_address = pending->orig_ret_vaddr;
		may_return &= pending->chained;
	}
	note->survivor = pending;
}

static void note_trap(unsigned long trap, unsigned long sp)
{
	struct lbr_cs_uprobe_note *note = &lbr_cs_task_notes()->uprobe;
	unsigned long word;

	/* Not straight into the note: hardened copies refuse the stack's unused part. */
	if (copy_from_user_nofault(&word, (void __user *)sp, sizeof(word)))
		word = 0;
	lbr_cs_note_set_seal(&note->seal, false);
	*note = (struct lbr_cs_uprobe_note){ .trap = trap, .sp = sp, .top_word = word };
	if (LBR_CS_FREES_LISTED_URETPROBES && lbr_cs_has_uretprobes())
		note_survivor(note, current->utask->return_instances);
	lbr_cs_note_set_seal(&note->seal, true);
}

void lbr_cs_uprobe_traps(const struct pt_regs *regs)
{
	note_trap(regs->ip - UPROBE_SWBP_INSN_SIZE, regs->sp);
}

/* A trampoline that enters by a system call takes no trap, and returns without a call. */
void lbr_cs_uretprobe_returns(const struct pt_regs *regs)
{
	if (offset_in_page(regs->ip) <= UPROBE_SWBP_INSN_SIZE)
		return;
	note_trap(regs->ip & PAGE_MASK, regs->sp);
	lbr_cs_lbr_expect_return();
}

/* The kernel frees the list and current->utask, and only then clears the pointer. */
void lbr_cs_uprobes_end(void)
{
	struct lbr_cs_uprobe_note *note = &lbr_cs_task_notes()->uprobe;

	if (!current->utask)
		return;
	lbr_cs_note_set_seal(&note->seal, false);
	*note = (struct lbr_cs_uprobe_note){ .have_ended = true };
	lbr_cs_note_set_seal(&note->seal, true);
}

u64 lbr_cs_original_return(struct lbr_cs_memory *memory, u64 slot, u64 word)
{
	const struct lbr_cs_uprobe_note *note = &lbr_cs_task_notes()->uprobe;
	struct return_instance *pending = READ_ONCE(current->utask->return_instances);
	unsigned int i;

	if (!is_trampoline(memory, word))
		return word;
	if (lbr_cs_note_is_sealed(&note->seal) && note->head && note->head == pending) {
		if (note->top_address && note->sp == slot)
			return note->top_address;
		if (note->head_slot == slot)
			return note->head_address;
		pending = note->survivor;
	}
	for (i = 0; pending && i < MAX_PENDING; i++, pending = pending->next)
		if (pending->stack == slot)
			return pending->orig_ret_vaddr;
	return word;
}

static bool is_probe(struct lbr_cs_memory *memory, u64 address)
{
	u8 opcode;

	return (lbr_cs_page(memory, address) & LBR_CS_PAGE_ANONYMOUS) &&
	       lbr_cs_read(memory, address, &opcode, sizeof(opcode)) && opcode == UPROBE_SWBP_INSN;
}

static bool starts_with(struct lbr_cs_memory *memory, u64 address, const char *bytes)
{
	char code[8];

	return lbr_cs_read(memory, address, code, sizeof(code)) &&
	       !memcmp(code, bytes, strlen(bytes));
}

static bool is_probe_call(struct lbr_cs_memory *memory, u64 address)
{
	return (lbr_cs_page(memory, address) & LBR_CS_PAGE_ANONYMOUS) &&
	       starts_with(memory, address, LBR_CS_PROBE_CALL);
}

/* Past its first instruction, and in its callee, the stack pointer is below the red zone. */
static bool is_in_probe_call(struct lbr_cs_memory *memory, u64 ip)
{
	return is_probe_call(memory, ip - LBR_CS_PROBE_LEA_SIZE) ||
	       (offset_in_page(ip) < UPROBE_XOL_SLOT_BYTES &&
		starts_with(memory, ip & PAGE_MASK, CALLED_TRAMPOLINE));
}

/* The trampoline fills the first slot of the page where probed instructions are stepped. */
static bool is_in_trampoline(struct lbr_cs_memory *memory, u64 ip)
{
	return offset_in_page(ip) < UPROBE_XOL_SLOT_BYTES &&
	       is_trampoline(memory, ip & PAGE_MASK) &&
	       (!lbr_cs_page(memory, ip) || starts_with(memory, ip & PAGE_MASK, "\xcc") ||
		starts_with(memory, ip & PAGE_MASK, RETURN_TRAMPOLINE));
}

/* A uretprobe's system call moves the stack pointer back to these before it moves the IP. */
static bool has_saved_registers(struct lbr_cs_memory *memory, const struct lbr_cs_sample *sample)
{
	const u64 *regs = sample->regs;
	u64 top[3];

	return lbr_cs_read(memory, regs[LBR_CS_SP], top, sizeof(top)) &&
	       top[0] == regs[LBR_CS_R11] && top[1] == regs[LBR_CS_CX] && top[2] == regs[LBR_CS_AX];
}

/* From a probe's trap until its handler, the IP is one past the int3. */
static bool is_behind_probe(struct lbr_cs_memory *memory, u64 ip)
{
	return is_probe(memory, ip - UPROBE_SWBP_INSN_SIZE) && !is_probe(memory, ip);
}

/* Around a probe's handler, the stack pointer may have moved before the IP. */
static bool is_handling_probe(struct lbr_cs_memory *memory, const struct lbr_cs_sample *sample)
{
	return is_behind_probe(memory, sample->ip) || is_probe(memory, sample->ip) ||
	       is_probe_call(memory, sample->ip) ||
	       (current->utask && has_saved_registers(memory, sample));
}

/* After a probe's handlers, the kernel replaces the return address before it lists it. */
static bool is_replacing_return(struct lbr_cs_memory *memory, const struct lbr_cs_sample *sample)
{
	const struct lbr_cs_uprobe_note *note = &lbr_cs_task_notes()->uprobe;
	u64 word;

	return lbr_cs_note_is_sealed(&note->seal) && note->trap == sample->ip &&
	       note->sp == sample->regs[LBR_CS_SP] &&
	       lbr_cs_read(memory, note->sp, &word, sizeof(word)) && word != note->top_word &&
	       is_trampoline(memory, word);
}

/* Whether the kernel's work for this task may have been stopped at any instruction. */
static bool interrupts_kernel(struct pt_regs *nmi)
{
	struct pt_regs *regs = nmi ?: in_hardirq() ? get_irq_regs() : NULL;

	return regs ? !user_mode(regs) : !in_task();
}

static noinline bool undo_step(struct lbr_cs_memory *memory, struct lbr_cs_sample *sample,
			       struct pt_regs *nmi)
{
	struct uprobe_task *utask = lbr_cs_utask();
	bool untimely = interrupts_kernel(nmi);

	if (utask) {
		if (utask->xol_vaddr && sample->ip - utask->xol_vaddr < UPROBE_XOL_SLOT_BYTES) {
			/* The kernel may be halfway through mending a stepped call's stack. */
			sample->ip += utask->vaddr - utask->xol_vaddr;
			return !untimely;
		}
		if (is_in_trampoline(memory, sample->ip) || is_replacing_return(memory, sample))
			return false;
	}
	if (is_in_probe_call(memory, sample->ip))
		return false;
	if (task_pt_regs(current)->orig_ax != -1UL)
		return true;
	if (untimely)
		return !is_handling_probe(memory, sample);
	return !(in_task() && (utask || test_thread_flag(TIF_UPROBE)) &&
		 is_behind_probe(memory, sample->ip));
}

bool lbr_cs_undo_uprobe_step(struct lbr_cs_memory *memory, struct lbr_cs_sample *sample,
			     struct pt_regs *nmi)
{
	/* The kernel sets this flag before a process's first probe. The checks read its code. */
	if (likely(!lbr_cs_utask() && !mm_flags_test(MMF_HAS_UPROBES, current->mm)))
		return true;
	return undo_step(memory, sample, nmi);
}
