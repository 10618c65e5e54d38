// SPDX-License-Identifier: GPL-2.0
/*
 * Whose calls each CPU's ring holds, and whether the module may use it.
 *
 * A CPU changes only its own state, with IRQs off, so no lock is needed. NMIs
 * and #DB trust the ring only while "restored" is set: it is cleared before any
 * other change, and set after the last.
 */
#include <linux/cpuhotplug.h>
#include <linux/irq_work.h>
#include <linux/smp.h>

#include "compat.h"
#include "lbr/owner.h"
#include "lbr/registers.h"
#include "lbr/ring.h"
#include "lbr/task.h"
#include "stats.h"

enum hold {
	RELEASED,	/* the registers are not ours, and hold nothing of ours */
	PAUSED,
	RECORDING,
};

/**
 * struct cpu_state - one CPU's ring and its users
 * @tracked: the running task, or NULL if it is not tracked
 * @restored: the ring is recording @tracked's calls
 * @hold: how far the module has the registers
 * @active: the CPU is online, and the module started
 * @unwatched: since the last save the CPU may have slept, which can clear the ring
 * @guest: the running task has a vCPU loaded
 * @stranger: someone who came before the hooks is recording
 * @perf_users: LBR events of Linux's own driver on this CPU
 * @ring: what the registers hold
 * @resume: takes the ring back where that cannot be done on the spot
 */
struct cpu_state {
	struct lbr_cs_task *tracked;
	bool restored;
	enum hold hold;
	bool active;
	bool unwatched;
	bool guest;
	bool stranger;
	unsigned int perf_users;
	struct lbr_cs_ring ring;
	struct irq_work resume;
};

static DEFINE_PER_CPU(struct cpu_state, cpu_state);
static unsigned long bans;
static enum cpuhp_state hotplug_state;

static bool is_taken(const struct cpu_state *cpu)
{
	return READ_ONCE(cpu->perf_users) || READ_ONCE(cpu->stranger) || READ_ONCE(bans);
}

static void set_restored(struct cpu_state *cpu, bool restored)
{
	barrier();
	WRITE_ONCE(cpu->restored, restored);
	barrier();
}

static void pause_ring(struct cpu_state *cpu)
{
	if (cpu->hold != RECORDING)
		return;
	lbr_cs_hw_stop();
	cpu->hold = PAUSED;
	cpu->unwatched = true;
}

/* Linux's driver skips its restore if the ring looks untouched, hence the wipe. */
static void release_ring(struct cpu_state *cpu)
{
	if (cpu->hold == RELEASED)
		return;
	pause_ring(cpu);
	lbr_cs_hw_wipe();
	cpu->hold = RELEASED;
}

static noinline bool resume_ring(struct cpu_state *cpu)
{
	if (cpu->unwatched && cpu->hold != RELEASED && !lbr_cs_ring_is_intact(&cpu->ring)) {
		/* Sleep may have cost the filter and the enable bit too. */
		pause_ring(cpu);
		cpu->hold = RELEASED;
	}
	cpu->unwatched = false;
	if (cpu->hold == RECORDING)
		return true;

	if (!lbr_cs_hw_start(LBR_CS_USER_CALLS)) {
		WRITE_ONCE(cpu->stranger, true);
		cpu->hold = RELEASED;
		return false;
	}
	if (cpu->hold == RELEASED)
		lbr_cs_ring_reset(&cpu->ring);
	cpu->hold = RECORDING;
	return true;
}

static __always_inline bool acquire_ring(struct cpu_state *cpu)
{
	if (unlikely(is_taken(cpu) || cpu->guest))
		return false;
	return likely(cpu->hold == RECORDING && !cpu->unwatched) || resume_ring(cpu);
}

/* Something that the hooks do not see, such as a BPF branch snapshot, stopped it. */
static void drop_stopped_ring(struct cpu_state *cpu)
{
	set_restored(cpu, false);
	lbr_cs_count(LBR_CS_RING_STOPS);
	release_ring(cpu);
}

/* Bring the running task's stack up to date, or mark it unknown. */
static __always_inline void save(struct cpu_state *cpu)
{
	if (!cpu->tracked)
		return;
	if (likely(cpu->restored)) {
		set_restored(cpu, false);
		if (likely(lbr_cs_ring_save(&cpu->ring, &cpu->tracked->stack)))
			return;
		drop_stopped_ring(cpu);
	}
	lbr_cs_stack_forget(&cpu->tracked->stack);
}

static __always_inline void restore(struct cpu_state *cpu, struct task_struct *task)
{
	/* Kernel threads make no user calls, so the ring may run on through them. */
	if (task->flags & PF_KTHREAD) {
		cpu->tracked = NULL;
		cpu->unwatched = true;
		return;
	}

	cpu->tracked = lbr_cs_task_find(task);
	if (!cpu->tracked) {
		pause_ring(cpu);
	} else if (likely(acquire_ring(cpu))) {
		lbr_cs_ring_restore(&cpu->ring, &cpu->tracked->stack);
		set_restored(cpu, true);
	} else {
		lbr_cs_count(LBR_CS_RING_YIELDS);
		pause_ring(cpu);
	}
}

void lbr_cs_cpu_switch_to(struct task_struct *next)
{
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);

	if (!cpu->active)
		return;
	save(cpu);
	cpu->guest = lbr_cs_runs_guest(next);
	restore(cpu, next);
}

/* Apply @change, if any, to the running task's stack, and follow the table and bans. */
static void refresh(void (*change)(struct lbr_cs_stack *stack))
{
	struct cpu_state *cpu;
	unsigned long flags;

	local_irq_save(flags);
	cpu = this_cpu_ptr(&cpu_state);
	if (cpu->active) {
		if (cpu->restored && !lbr_cs_hw_is_recording())
			drop_stopped_ring(cpu);
		save(cpu);
		if (change && cpu->tracked)
			change(&cpu->tracked->stack);
		if (is_taken(cpu))
			release_ring(cpu);
		restore(cpu, current);
	}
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

static void push_no_call(struct lbr_cs_stack *stack)
{
	lbr_cs_stack_push(stack, &(struct lbr_cs_call){}, 1);
}

/* The task will run a return that no call preceded. It must not pop a live one. */
void lbr_cs_cpu_expect_return(void)
{
	if (this_cpu_read(cpu_state.restored))
		refresh(push_no_call);
}

static void refresh_by_ipi(void *unused)
{
	refresh(NULL);
}

static void refresh_by_irq_work(struct irq_work *work)
{
	refresh(NULL);
}

void lbr_cs_cpus_follow_table(void)
{
	on_each_cpu(refresh_by_ipi, NULL, true);
}

/* For a task that was added. If it moves meanwhile, the switch finds it in the table. */
void lbr_cs_cpus_follow_task(struct task_struct *task)
{
	smp_call_function_single(task_cpu(task), refresh_by_ipi, NULL, true);
}

void lbr_cs_cpus_ban(enum lbr_cs_ban ban, bool banned)
{
	assign_bit(ban, &bans, banned);
	lbr_cs_cpus_follow_table();
}

void lbr_cs_cpu_perf_user_comes(void)
{
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);

	WRITE_ONCE(cpu->perf_users, cpu->perf_users + 1);
	if (cpu->restored)
		lbr_cs_count(LBR_CS_RING_YIELDS);
	save(cpu);
	release_ring(cpu);
}

void lbr_cs_cpu_perf_user_goes(void)
{
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);

	/* One who came before the hooks was never counted. */
	if (cpu->perf_users)
		WRITE_ONCE(cpu->perf_users, cpu->perf_users - 1);
	WRITE_ONCE(cpu->stranger, false);

	/* Not yet: perf may be about to add the event again, and rely on its entries. */
	if (cpu->tracked && !is_taken(cpu))
		irq_work_queue(&cpu->resume);
}

/*
 * KVM puts back after each exit the DEBUGCTL that it saw when it loaded the vCPU,
 * and never switches LBR_CTL. The next switch or sample resumes the ring.
 */
void lbr_cs_cpu_set_guest(bool loaded)
{
	this_cpu_write(cpu_state.guest, loaded);
	if (loaded)
		refresh(NULL);
}

/* #DB stops the ring, but no user code has run since, so its entries still hold. */
void lbr_cs_cpu_after_debug_trap(void)
{
	unsigned long flags;

	local_irq_save(flags);
	if (this_cpu_read(cpu_state.hold) == RECORDING && this_cpu_read(cpu_state.restored))
		lbr_cs_hw_start(LBR_CS_USER_CALLS);
	local_irq_restore(flags);
}

struct lbr_cs_task *lbr_cs_cpu_tracked_task(void)
{
	struct lbr_cs_task *tracked = this_cpu_read(cpu_state.tracked);

	/* The ring changes hands some way before "current" does. */
	return likely(tracked && tracked->task == current) ? tracked : lbr_cs_task_find(current);
}

unsigned int lbr_cs_cpu_read_calls(struct lbr_cs_call calls[LBR_CS_MAX_CALLS])
{
	struct lbr_cs_task *tracked = lbr_cs_cpu_tracked_task();
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);

	if (!tracked || !cpu->active)
		return 0;
	if (unlikely(tracked != cpu->tracked))
		return lbr_cs_stack_read(&tracked->stack, 0, calls, 0);
	if (likely(READ_ONCE(cpu->restored) && lbr_cs_hw_is_recording()))
		return lbr_cs_ring_read(&cpu->ring, &tracked->stack, calls);

	if (!is_taken(cpu) && !cpu->guest)
		irq_work_queue(&cpu->resume);
	return 0;
}

unsigned int lbr_cs_busy_cpus(void)
{
	unsigned int busy = 0;
	int cpu;

	for_each_online_cpu(cpu)
		busy += READ_ONCE(per_cpu(cpu_state, cpu).active) &&
			is_taken(per_cpu_ptr(&cpu_state, cpu));
	return busy;
}

/*
 * In the CPU's hotplug thread. Switching to it took every task's event off the
 * CPU, so only CPU-wide ones are uncounted, and their enable bit gives them away.
 */
static int cpu_starts(unsigned int number)
{
	struct cpu_state *cpu = per_cpu_ptr(&cpu_state, number);

	local_irq_disable();
	*cpu = (struct cpu_state){ .resume = IRQ_WORK_INIT(refresh_by_irq_work) };
	cpu->stranger = lbr_cs_hw_is_recording();
	barrier();
	WRITE_ONCE(cpu->active, true);
	local_irq_enable();
	return 0;
}

static int cpu_stops(unsigned int number)
{
	struct cpu_state *cpu = per_cpu_ptr(&cpu_state, number);

	local_irq_disable();
	WRITE_ONCE(cpu->active, false);
	release_ring(cpu);
	local_irq_enable();
	irq_work_sync(&cpu->resume);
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
