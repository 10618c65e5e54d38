// SPDX-License-Identifier: GPL-2.0
/* Every CPU's ring, kept in step with the table of tracked tasks. owner.c has the rules. */
#include <linux/cpuhotplug.h>
#include <linux/smp.h>

#include "compat.h"
#include "deferred.h"
#include "lbr/cpus.h"
#include "lbr/lbr.h"
#include "lbr/owner.h"
#include "lbr/registers.h"
#include "lbr/task.h"

/**
 * struct lbr_cs_cpu - one CPU
 * @running: the task last switched to. The scheduler's probe sets it before "current" changes.
 * @owner: its ring
 * @pebs_ring: the entries of the PEBS record that perf is working on, if they are the module's
 * @resume: refreshes @owner from an interrupt, for callers that cannot, such as an NMI
 */
struct lbr_cs_cpu {
	struct task_struct *running;
	struct lbr_cs_owner owner;
	const struct lbr_entry *pebs_ring;
	struct lbr_cs_deferred resume;
};

struct lbr_cs_cpu __percpu *lbr_cs_cpus __read_mostly;
static enum cpuhp_state hotplug_state;

static __always_inline struct lbr_cs_stack *stack_of(const struct task_struct *task)
{
	struct lbr_cs_task *tracked = lbr_cs_task_find(task);

	return tracked ? &tracked->stack : NULL;
}

void lbr_cs_lbr_switch_to(struct task_struct *next)
{
	struct lbr_cs_cpu *cpu = this_cpu_ptr(lbr_cs_cpus);
	struct lbr_cs_stack *stack = stack_of(next);

	cpu->running = next;
	lbr_cs_owner_switch(&cpu->owner, stack, next->flags & PF_KTHREAD, lbr_cs_runs_guest(next));
}

static void refresh(void (*change)(struct lbr_cs_stack *stack))
{
	struct lbr_cs_owner *owner;
	unsigned long flags;

	local_irq_save(flags);
	owner = &this_cpu_ptr(lbr_cs_cpus)->owner;
	/* While the owner is inactive, the table of tasks may not exist. */
	if (owner->active)
		lbr_cs_owner_refresh(owner, stack_of(current), current->flags & PF_KTHREAD, change);
	local_irq_restore(flags);
}

void lbr_cs_cpu_follow_table(void)
{
	refresh(NULL);
}

void lbr_cs_cpu_forget_calls(void)
{
	refresh(lbr_cs_stack_forget);
}

static void push_dummy(struct lbr_cs_stack *stack)
{
	lbr_cs_stack_push(stack, &(struct lbr_cs_call){}, 1);
}

/* Give that return a dummy to pop, or it would pop a live call. */
void lbr_cs_lbr_expect_return(void)
{
	if (lbr_cs_ring_is_used() && this_cpu_read(lbr_cs_cpus->owner.restored))
		refresh(push_dummy);
}

static void refresh_by_ipi(void *unused)
{
	refresh(NULL);
}

static void resume(struct lbr_cs_deferred *deferred)
{
	refresh(NULL);
}

void lbr_cs_cpus_follow_table(void)
{
	on_each_cpu(refresh_by_ipi, NULL, true);
}

/* Start the ring for a new tracked task. If it migrates meanwhile, the context switch does. */
void lbr_cs_cpus_follow_task(struct task_struct *task)
{
	smp_call_function_single(task_cpu(task), refresh_by_ipi, NULL, true);
}

void lbr_cs_cpus_reserve(enum lbr_cs_reservation reason, bool reserved)
{
	assign_bit(reason, &lbr_cs_rings_reserved, reserved);
	lbr_cs_cpus_follow_table();
}

void lbr_cs_lbr_set_suspended(bool suspended)
{
	lbr_cs_cpus_reserve(LBR_CS_FOR_SUSPEND, suspended);
}

void lbr_cs_lbr_foreign_event_comes(void)
{
	lbr_cs_owner_foreign_event_comes(&this_cpu_ptr(lbr_cs_cpus)->owner);
}

void lbr_cs_lbr_foreign_event_goes(void)
{
	struct lbr_cs_cpu *cpu = this_cpu_ptr(lbr_cs_cpus);

	lbr_cs_owner_foreign_event_goes(&cpu->owner);
	if (!cpu->owner.stack || !lbr_cs_owner_may_record(&cpu->owner))
		return;
	/*
	 * If the event goes because its task leaves the CPU, the driver has saved the entries and
	 * stopped the ring, so take it now. Otherwise perf may be about to add the event again
	 * and rely on the entries, so wait until perf is done.
	 */
	if (cpu->running != current && !lbr_cs_hw_is_recording())
		lbr_cs_owner_refresh(&cpu->owner, cpu->owner.stack, false, NULL);
	else
		lbr_cs_defer_reliably(&cpu->resume);
}

/*
 * Pause the ring before KVM loads a vCPU. After each exit KVM puts back the DEBUGCTL that it
 * saw at the load, which would restart a legacy ring. It never switches LBR_CTL, so the guest's
 * calls would land in an architectural one. A later context switch or sample resumes the ring.
 */
void lbr_cs_lbr_set_guest(bool loaded)
{
	this_cpu_write(lbr_cs_cpus->owner.guest, loaded);
	if (loaded)
		refresh(NULL);
}

void lbr_cs_lbr_after_debug_trap(void)
{
	unsigned long flags;

	local_irq_save(flags);
	lbr_cs_owner_after_debug_trap(&this_cpu_ptr(lbr_cs_cpus)->owner);
	local_irq_restore(flags);
}

unsigned int lbr_cs_lbr_read_calls(struct lbr_cs_call calls[LBR_CS_MAX_CALLS])
{
	struct lbr_cs_stack *stack = lbr_cs_ring_is_used() ? stack_of(current) : NULL;
	struct lbr_cs_cpu *cpu;

	if (!stack)
		return 0;
	cpu = this_cpu_ptr(lbr_cs_cpus);
	if (likely(stack == cpu->owner.stack && lbr_cs_owner_is_recording(&cpu->owner)))
		return lbr_cs_ring_read(&cpu->owner.ring, stack, calls);
	/* On its way off the CPU, the task's calls have been saved already. */
	if (cpu->running != current)
		return stack == cpu->owner.stack ? 0 : lbr_cs_stack_read(stack, 0, calls, 0);

	if (lbr_cs_owner_may_record(&cpu->owner))
		lbr_cs_defer(&cpu->resume);
	return 0;
}

/*
 * Keep the module's entries from Linux's driver. It would decode the instruction at each FROM,
 * and take a page fault for every placeholder whose TO is left from an earlier call.
 */
bool lbr_cs_lbr_take_pebs_ring(const struct lbr_entry *entries)
{
	struct lbr_cs_cpu *cpu = this_cpu_ptr(lbr_cs_cpus);

	cpu->pebs_ring = cpu->owner.hold == LBR_CS_RELEASED ? NULL : entries;
	return cpu->pebs_ring;
}

bool lbr_cs_lbr_read_skid(u64 executed, struct lbr_cs_skid *skid)
{
	struct lbr_cs_cpu *cpu = this_cpu_ptr(lbr_cs_cpus);
	const struct lbr_entry *earlier = cpu->pebs_ring;

	cpu->pebs_ring = NULL;
	return earlier && READ_ONCE(cpu->owner.restored) && cpu->owner.stack == stack_of(current) &&
	       lbr_cs_ring_read_skid(&cpu->owner.ring, cpu->owner.stack, earlier, executed, skid);
}

unsigned int lbr_cs_lbr_busy_cpus(void)
{
	unsigned int busy = 0;
	int cpu;

	if (!lbr_cs_ring_is_used())
		return 0;
	for_each_online_cpu(cpu)
		busy += lbr_cs_owner_is_displaced(&per_cpu_ptr(lbr_cs_cpus, cpu)->owner);
	return busy;
}

/* These two run in the CPU's hotplug thread. */
static int cpu_starts(unsigned int number)
{
	struct lbr_cs_cpu *cpu = per_cpu_ptr(lbr_cs_cpus, number);

	lbr_cs_deferred_init_irq(&cpu->resume, resume);
	local_irq_disable();
	lbr_cs_owner_start(&cpu->owner);
	local_irq_enable();
	return 0;
}

static int cpu_stops(unsigned int number)
{
	struct lbr_cs_cpu *cpu = per_cpu_ptr(lbr_cs_cpus, number);

	local_irq_disable();
	lbr_cs_owner_stop(&cpu->owner);
	local_irq_enable();
	lbr_cs_deferred_cancel(&cpu->resume);
	return 0;
}

int lbr_cs_cpus_start(void)
{
	int state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "perf/x86/lbr_callstack:online",
				      cpu_starts, cpu_stops);

	if (state < 0)
		return state;
	hotplug_state = state;
	return 0;
}

void lbr_cs_cpus_stop(void)
{
	cpuhp_remove_state(hotplug_state);
}

int __init lbr_cs_cpus_init(void)
{
	lbr_cs_cpus = alloc_percpu(struct lbr_cs_cpu);
	return lbr_cs_cpus ? 0 : -ENOMEM;
}

void lbr_cs_cpus_exit(void)
{
	free_percpu(lbr_cs_cpus);
}
