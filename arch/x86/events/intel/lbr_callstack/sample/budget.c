// SPDX-License-Identifier: GPL-2.0
/*
 * One budget for all the chains of an interrupt, however many events ask for them.
 *
 * The kernel does not say where a stretch with IRQs or preemption off begins. But
 * within one, the task's registers and its counts of switches and faults stand still.
 * So the budget is renewed when they change, and otherwise only trickles back. It is
 * also renewed where IRQs are on and no task waits for the CPU, since a system call
 * may meet a probe any number of times.
 */
#include <linux/hardirq.h>
#include <linux/sched/clock.h>

#include "sample/budget.h"

#define FULL		(IS_ENABLED(CONFIG_PREEMPT_RT) ? 64000 : LBR_CS_BUDGET)
/* After a long timer interrupt the kernel puts all timers off for as long again. */
#define IN_AN_IRQ	min(FULL, 300000)
/* Enough for a chain from cached rows, even when the budget is spent. */
#define MINIMUM		16000
/* Frame pointers on a dozen pages of stack, for each further chain of a stretch. */
#define MINIMUM_RESERVE	2400
#define NS_AN_INSTRUCTION 4

/**
 * struct budget - one CPU's
 * @state: of the task at the last chain
 * @spent: since the budget was renewed
 * @spent_at: when that last grew, once it is large
 * @depth: chains being taken: an NMI's may interrupt another
 * @minimum_fell_short: at the last chain
 */
struct budget {
	u64 state;
	int spent;
	u64 spent_at;
	u8 depth;
	bool minimum_fell_short;
};

static DEFINE_PER_CPU(struct budget, cpu_budget);

/* A program that makes two states look alike only gets less. */
static u64 state_of(const struct lbr_cs_sample *sample)
{
	u64 state = sample->ip + (unsigned long)current + current->nvcsw + current->nivcsw +
		    current->min_flt + current->maj_flt;
	unsigned int reg;

#pragma GCC unroll 16
	for (reg = 0; reg < LBR_CS_NR_REGS; reg++)
		state = 5 * state + sample->regs[reg];
	return state;
}

static struct lbr_cs_allowance at_most_minimum(int initial)
{
	return (struct lbr_cs_allowance){
		clamp(initial, 0, MINIMUM), MINIMUM / LBR_CS_USUAL_DEPTH, MINIMUM_RESERVE,
	};
}

static struct lbr_cs_allowance allowance_for(const struct lbr_cs_sample *sample, bool irqs_were_off)
{
	struct budget *budget = this_cpu_ptr(&cpu_budget);
	/* A context switch is one stretch, with two tasks in it. */
	int full = irqs_were_off ? FULL / 2 : in_hardirq() && !in_nmi() ? IN_AN_IRQ : FULL;
	u64 state;

	if (this_cpu_inc_return(cpu_budget.depth) > 1)
		return at_most_minimum(MINIMUM);
	barrier();

	state = state_of(sample);
	if (state != budget->state || (!irqs_were_off && !in_hardirq() && !need_resched())) {
		budget->state = state;
		budget->spent = 0;
	} else if (budget->spent > FULL / 4) {
		/* What the minimum has added is not owed. */
		budget->spent = min(budget->spent, full);
		budget->spent -= min_t(u64, budget->spent,
				       (local_clock() - budget->spent_at) / NS_AN_INSTRUCTION);
	}
	/* A chain that took so much has ended by the budget, and a new search would too. */
	if (budget->spent < full / 4 * 3)
		return (struct lbr_cs_allowance){
			full - budget->spent, LBR_CS_FRAME_BUDGET, LBR_CS_RESERVE,
		};
	/* The same state would fall short again. */
	if (budget->minimum_fell_short)
		return at_most_minimum(0);
	/* In an interrupt it is surely one stretch. */
	return at_most_minimum(in_hardirq() && !in_nmi() ? full - budget->spent : MINIMUM);
}

void lbr_cs_budget_take(struct lbr_cs_sample *sample, bool irqs_were_off)
{
	sample->allowance = allowance_for(sample, irqs_were_off);
}

void lbr_cs_budget_return(const struct lbr_cs_sample *sample, const struct lbr_cs_chain *chain)
{
	struct budget *budget = this_cpu_ptr(&cpu_budget);
	int taken = sample->allowance.initial, left = *sample->budget;

	if (budget->depth == 1) {
		budget->spent += taken - left;
		/* What a deep chain has earned was spent in this stretch too. */
		if (chain->length > LBR_CS_USUAL_DEPTH)
			budget->spent += (chain->length - LBR_CS_USUAL_DEPTH) *
					 sample->allowance.per_frame;
		budget->minimum_fell_short = taken <= MINIMUM && left <= taken / 4;
		if (budget->spent > FULL / 4)
			budget->spent_at = local_clock();
	}
	barrier();
	this_cpu_dec(cpu_budget.depth);
}
