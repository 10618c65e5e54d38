// SPDX-License-Identifier: GPL-2.0
/* The current task's user call chain, taken in any context. */
#include <linux/mm.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <uapi/linux/lbr_callstack.h>

#include "compat.h"
#include "lbr/lbr.h"
#include "sample/chain.h"
#include "sample/nmi.h"
#include "sample/uprobes.h"
#include "sample/user_regs.h"
#include "stats.h"

/* The sysctl's value is not exported, so this is the one that the kernel starts with. */
#define MIN_ADDRESS	max_t(u64, CONFIG_DEFAULT_MMAP_MIN_ADDR, LBR_CALLSTACK_CUT + 1)

enum { IRQS_OFF, NMI, NR_LEVELS };

struct lbr_cs_cache *lbr_cs_rules __read_mostly;
static DEFINE_PER_CPU(struct lbr_cs_walk *, walks[NR_LEVELS]);

bool lbr_cs_has_user_state(void)
{
	/* In a guest the kernel gives no user chain, and its io and vhost threads have none. */
	return current->mm && !(current->flags & (PF_KTHREAD | PF_VCPU | LBR_CS_PF_WORKERS));
}

static bool locate(struct lbr_cs_walk *walk, struct pt_regs *interrupted)
{
	struct pt_regs *in_kernel = interrupted && !user_mode(interrupted) ? interrupted : NULL;

	/* In exec the new address space comes well before the new registers. */
	if (!current->mm->end_code || !lbr_cs_user_regs(in_kernel, &walk->sample))
		return false;
	return !walk->memory_is_open ||
	       lbr_cs_undo_uprobe_step(&walk->memory, &walk->sample, interrupted);
}

static void take_chain(struct lbr_cs_walk *walk, unsigned int frames, struct pt_regs *interrupted)
{
	struct lbr_cs_sample *sample = &walk->sample;
	struct mm_struct *mm = current->mm;

	lbr_cs_lbr_want_hints();
	walk->counted = false;
	walk->chain = (struct lbr_cs_chain){ walk->ips, frames, 0, LBR_CS_CUT_NO_CONTEXT };
	walk->memory_is_open = lbr_cs_memory_open(&walk->memory);
	sample->nr_calls = 0;
	if (!locate(walk, interrupted))
		return;

	sample->calls = walk->calls;
	sample->nr_calls = lbr_cs_lbr_read_calls(walk->calls);
	sample->space = mm->context.ctx_id;
	sample->start_stack = mm->start_stack;
	sample->min_address = MIN_ADDRESS;

	if (walk->memory_is_open && user_64bit_mode(task_pt_regs(current)))
		lbr_cs_unwind(lbr_cs_rules, (struct lbr_cs_scratch *)walk->scratch, &walk->memory,
			      sample, &walk->chain);
	else if (sample->ip >= MIN_ADDRESS)
		walk->ips[walk->chain.nr++] = sample->ip;
}

/* User state stands still during an NMI, so one chain serves all of its samples. */
static bool is_reusable(const struct lbr_cs_walk *walk, unsigned long nmi_serial,
			unsigned int frames)
{
	return nmi_serial && walk->nmi_serial == nmi_serial &&
	       (frames <= walk->chain.max || walk->chain.end != LBR_CS_CUT_TOO_DEEP);
}

struct lbr_cs_walk *lbr_cs_walk_begin(unsigned int frames)
{
	struct pt_regs *interrupted;
	struct lbr_cs_walk *walk;
	unsigned long flags, serial;

	local_irq_save(flags);
	interrupted = this_cpu_read(lbr_cs_nmi.regs);
	walk = this_cpu_read(walks[in_nmi() ? NMI : IRQS_OFF]);
	if (READ_ONCE(walk->busy)) {
		local_irq_restore(flags);
		return NULL;
	}
	WRITE_ONCE(walk->busy, true);
	barrier();
	walk->irq_flags = flags;

	frames = clamp_t(unsigned int, frames, 1, LBR_CS_MAX_FRAMES);
	serial = interrupted ? this_cpu_read(lbr_cs_nmi.serial) : 0;
	if (!is_reusable(walk, serial, frames))
		take_chain(walk, frames, interrupted);
	walk->nmi_serial = serial;
	return walk;
}

void lbr_cs_walk_end(struct lbr_cs_walk *walk)
{
	unsigned long flags = walk->irq_flags;

	barrier();
	WRITE_ONCE(walk->busy, false);
	local_irq_restore(flags);
}

/* A chain that is used twice counts once, and as cut if either use was. */
static void count_chain(struct lbr_cs_walk *walk, enum lbr_cs_end end)
{
	if (walk->counted) {
		if (walk->counted_as != LBR_CS_WHOLE || end == LBR_CS_WHOLE)
			return;
		this_cpu_dec(lbr_cs_counters[LBR_CS_WHOLE]);
	}
	lbr_cs_count(end);
	walk->counted = true;
	walk->counted_as = end;
}

unsigned int lbr_cs_walk_fit(struct lbr_cs_walk *walk, unsigned int room, bool *cut)
{
	enum lbr_cs_end end = walk->chain.nr > room ? LBR_CS_CUT_TOO_DEEP : walk->chain.end;

	count_chain(walk, end);
	*cut = room && end != LBR_CS_WHOLE;
	return min(walk->chain.nr, room - *cut);
}

int lbr_cs_chains_start(void)
{
	size_t size = sizeof(struct lbr_cs_walk) + lbr_cs_scratch_size;
	unsigned int level;
	int cpu;

	lbr_cs_rules = kvzalloc(lbr_cs_cache_size, GFP_KERNEL);
	if (!lbr_cs_rules)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		for (level = 0; level < NR_LEVELS; level++) {
			void *walk = kvzalloc_node(size, GFP_KERNEL, cpu_to_node(cpu));

			if (!walk) {
				lbr_cs_chains_stop();
				return -ENOMEM;
			}
			per_cpu(walks[level], cpu) = walk;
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
			kvfree(per_cpu(walks[level], cpu));
			per_cpu(walks[level], cpu) = NULL;
		}
	}
	kvfree(lbr_cs_rules);
}
