// SPDX-License-Identifier: GPL-2.0
/* The current task's user call chain, taken in any context. */
#include <linux/mm.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <uapi/linux/lbr_callstack.h>

#include "compat.h"
#include "lbr/lbr.h"
#include "sample/budget.h"
#include "sample/chain.h"
#include "sample/nmi.h"
#include "sample/uprobes.h"
#include "sample/user_regs.h"
#include "stats.h"

#define CREATE_TRACE_POINTS
#include "sample/trace.h"

/* The sysctl's value is not exported, so this is the one that the kernel starts with. */
#define MIN_ADDRESS	max_t(u64, CONFIG_DEFAULT_MMAP_MIN_ADDR, LBR_CALLSTACK_CUT + 1)

enum { IRQS_OFF, NMI, NR_LEVELS };

/* The allocator would round anything larger up to twice as much. */
#define BUFFER_SIZE	SZ_64K
static_assert(sizeof(struct lbr_cs_buffer) + LBR_CS_MAX_UNWINDER_SIZE <= BUFFER_SIZE);

static struct lbr_cs_cache *cache __read_mostly;
static DEFINE_PER_CPU(struct lbr_cs_buffer *, buffers[NR_LEVELS]);

bool lbr_cs_has_user_state(void)
{
	/* The kernel's io and vhost threads share an address space, but never run in it. */
	return current->mm && !(current->flags & (PF_KTHREAD | LBR_CS_PF_WORKERS));
}

/* In the code that an NMI interrupted, or that asks for a chain itself. */
static bool irqs_were_off(const struct lbr_cs_buffer *buffer, const struct pt_regs *interrupted)
{
	if (interrupted)
		return !(interrupted->flags & X86_EFLAGS_IF);
	return irqs_disabled_flags(buffer->irq_flags) && (in_nmi() || !in_hardirq());
}

static void describe_space(struct lbr_cs_buffer *buffer, const struct mm_struct *mm)
{
	struct lbr_cs_sample *sample = &buffer->sample;

	sample->budget = &buffer->memory.budget;
	sample->space = mm->context.ctx_id;
	sample->start_stack = mm->start_stack;
	sample->min_address = MIN_ADDRESS;
}

static void trace_frame(unsigned int index, u64 ip, u64 sp, unsigned int method, u16 evidence)
{
	trace_lbr_callstack_frame(index, ip, sp, lbr_cs_method_name(method), evidence);
}

void lbr_cs_buffer_unwind(struct lbr_cs_buffer *buffer, const struct mm_struct *mm)
{
	describe_space(buffer, mm);
	buffer->chain.trace = trace_lbr_callstack_frame_enabled() ? trace_frame : NULL;
	lbr_cs_unwind(cache, (struct lbr_cs_unwinder *)buffer->unwinder, &buffer->memory,
		      &buffer->sample, &buffer->chain);
	trace_lbr_callstack_chain(&buffer->sample, &buffer->chain);
}

/* Within a uprobe's trap or trampoline, only rbp is the program's own. */
static void unwind_current(struct lbr_cs_buffer *buffer, const struct pt_regs *interrupted,
			   bool is_in_program)
{
	lbr_cs_budget_take(&buffer->sample, irqs_were_off(buffer, interrupted));
	if (likely(is_in_program)) {
		lbr_cs_buffer_unwind(buffer, current->mm);
	} else {
		describe_space(buffer, current->mm);
		lbr_cs_unwind_without_evidence(&buffer->memory, &buffer->sample, &buffer->chain);
		trace_lbr_callstack_chain(&buffer->sample, &buffer->chain);
	}
	lbr_cs_budget_return(&buffer->sample, &buffer->chain);
	if (buffer->chain.wants_hints)
		lbr_cs_lbr_want_hints();
}

static void take_chain(struct lbr_cs_buffer *buffer, unsigned int frames,
		       struct pt_regs *interrupted)
{
	struct pt_regs *in_kernel = interrupted && !user_mode(interrupted) ? interrupted : NULL;
	bool can_read = lbr_cs_memory_open(&buffer->memory), is_in_program;
	struct lbr_cs_chain *chain = &buffer->chain;

	buffer->counted = false;
	*chain = (struct lbr_cs_chain){ buffer->ips, frames, 0, LBR_CS_CUT_NO_CONTEXT };
	/* In exec the new address space comes well before the new registers. */
	if (!current->mm->end_code || !lbr_cs_user_regs(in_kernel, &buffer->sample)) {
		buffer->memory.nr_calls = 0;
		return;
	}
	is_in_program = !can_read ||
			lbr_cs_undo_uprobe_step(&buffer->memory, &buffer->sample, interrupted);
	if (!is_in_program)
		buffer->memory.nr_calls = 0;

	if (can_read && user_64bit_mode(task_pt_regs(current))) {
		unwind_current(buffer, interrupted, is_in_program);
	} else if (is_in_program && buffer->sample.ip >= MIN_ADDRESS) {
		chain->ip[0] = buffer->sample.ip;
		chain->nr = 1;
		chain->length = 1;
	}
}

/* User state stands still during an NMI, so one chain serves all of its samples. */
static bool is_reusable(const struct lbr_cs_buffer *buffer, unsigned long nmi_serial,
			unsigned int frames)
{
	const struct lbr_cs_chain *chain = &buffer->chain;

	/* A cut chain that has no room for the marker and a frame may have more to give. */
	return nmi_serial && buffer->nmi_serial == nmi_serial &&
	       (frames <= chain->max || chain->end == LBR_CS_WHOLE ||
		chain->length + 2 <= chain->max);
}

struct lbr_cs_buffer *lbr_cs_buffer_get(unsigned int frames)
{
	struct pt_regs *interrupted;
	struct lbr_cs_buffer *buffer;
	unsigned long flags, serial;

	local_irq_save(flags);
	interrupted = this_cpu_read(lbr_cs_nmi.regs);
	buffer = this_cpu_read(buffers[in_nmi() ? NMI : IRQS_OFF]);
	if (READ_ONCE(buffer->busy)) {
		local_irq_restore(flags);
		return NULL;
	}
	WRITE_ONCE(buffer->busy, true);
	barrier();
	buffer->irq_flags = flags;

	frames = clamp_t(unsigned int, frames, 1, LBR_CS_MAX_FRAMES);
	serial = interrupted ? this_cpu_read(lbr_cs_nmi.serial) : 0;
	if (!is_reusable(buffer, serial, frames))
		take_chain(buffer, frames, interrupted);
	buffer->nmi_serial = serial;
	return buffer;
}

void lbr_cs_buffer_put(struct lbr_cs_buffer *buffer)
{
	unsigned long flags = buffer->irq_flags;

	barrier();
	WRITE_ONCE(buffer->busy, false);
	local_irq_restore(flags);
}

/* A chain that is used twice counts once, and as cut if either use was. */
static void count_chain(struct lbr_cs_buffer *buffer, enum lbr_cs_end end)
{
	if (buffer->counted) {
		if (buffer->counted_as != LBR_CS_WHOLE || end == LBR_CS_WHOLE)
			return;
		this_cpu_dec(lbr_cs_counters[LBR_CS_WHOLE]);
	}
	lbr_cs_count(end);
	buffer->counted = true;
	buffer->counted_as = end;
}

unsigned int lbr_cs_buffer_fit(struct lbr_cs_buffer *buffer, unsigned int room, bool *cut)
{
	enum lbr_cs_end end = buffer->chain.nr > room ? LBR_CS_CUT_TOO_DEEP : buffer->chain.end;

	count_chain(buffer, end);
	*cut = room && end != LBR_CS_WHOLE;
	return lbr_cs_chain_fit(&buffer->chain, room, *cut);
}

int lbr_cs_chains_start(void)
{
	unsigned int level;
	int cpu;

	cache = vzalloc(lbr_cs_cache_size);
	if (!cache)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		for (level = 0; level < NR_LEVELS; level++) {
			void *buffer = kvzalloc_node(BUFFER_SIZE, GFP_KERNEL, cpu_to_node(cpu));

			if (!buffer) {
				lbr_cs_chains_stop();
				return -ENOMEM;
			}
			per_cpu(buffers[level], cpu) = buffer;
		}
	}
	return 0;
}

void lbr_cs_chains_stop(void)
{
	unsigned int level;
	int cpu;

	for_each_possible_cpu(cpu) {
		for (level = 0; level < NR_LEVELS; level++) {
			kvfree(per_cpu(buffers[level], cpu));
			per_cpu(buffers[level], cpu) = NULL;
		}
	}
	vfree(cache);
}
