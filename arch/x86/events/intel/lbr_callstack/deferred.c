// SPDX-License-Identifier: GPL-2.0
/*
 * Work that is asked for from any context, and that cannot feed itself.
 *
 * A probe may take a chain anywhere on the way to the work and back, and the chain may
 * ask for the work again. Until the function starts, such a request joins the pending
 * one. From then until the worker has left its CPU, it cannot be told from a new one.
 * So every request in that time counts as an echo, and a series of echoes is cut off.
 */
#include <linux/jiffies.h>
#include <linux/smp.h>

#include "deferred.h"

/* Whoever sets PENDING owns echoes and paid_until, until the run begins. */
#define PENDING		1
/* Added to the state for each run in progress. */
#define RUNNING		2

/* At least one whole jiffy. */
#define ECHO_JIFFIES	2

static void run(struct lbr_cs_deferred *deferred)
{
	/* Fully ordered; pairs with claim(). */
	atomic_fetch_add(RUNNING - PENDING, &deferred->state);
	deferred->function(deferred);
	WRITE_ONCE(deferred->last_run, jiffies);
	atomic_fetch_sub(RUNNING, &deferred->state);
}

static void run_in_worker(struct work_struct *work)
{
	run(container_of(to_delayed_work(work), struct lbr_cs_deferred, work));
}

static unsigned long next_delay(struct lbr_cs_deferred *deferred)
{
	unsigned long now = jiffies;
	unsigned long ahead = max_t(long, deferred->paid_until - now, 0);

	deferred->paid_until = now + ahead + 1;
	return ahead < LBR_CS_DEFERRED_BURST ? 0 : ahead - LBR_CS_DEFERRED_BURST + 1;
}

static void dispatch(struct irq_work *irq_work)
{
	struct lbr_cs_deferred *deferred = container_of(irq_work, typeof(*deferred), irq_work);
	unsigned long delay = next_delay(deferred);

	if (!deferred->in_irq)
		queue_delayed_work(deferred->queue, &deferred->work, delay);
	else if (delay)
		queue_delayed_work_on(smp_processor_id(), deferred->queue, &deferred->work, delay);
	else
		run(deferred);
}

static bool claim(struct lbr_cs_deferred *deferred)
{
	return !(atomic_fetch_or(PENDING, &deferred->state) & PENDING);
}

bool lbr_cs_defer(struct lbr_cs_deferred *deferred)
{
	/* Acquire: a run notes its end before it leaves the state. */
	int state = atomic_read_acquire(&deferred->state);
	bool is_echo = state >= RUNNING || jiffies - READ_ONCE(deferred->last_run) < ECHO_JIFFIES;
	unsigned int echoes = is_echo ? READ_ONCE(deferred->echoes) + 1 : 0;

	if (echoes > LBR_CS_DEFERRED_ECHOES && !(state & PENDING))
		return false;
	if (claim(deferred)) {
		WRITE_ONCE(deferred->echoes, echoes);
		irq_work_queue(&deferred->irq_work);
	}
	return true;
}

void lbr_cs_defer_reliably(struct lbr_cs_deferred *deferred)
{
	if (claim(deferred)) {
		WRITE_ONCE(deferred->echoes, 0);
		irq_work_queue(&deferred->irq_work);
	}
}

void lbr_cs_deferred_init(struct lbr_cs_deferred *deferred, struct workqueue_struct *queue,
			  void (*function)(struct lbr_cs_deferred *deferred))
{
	*deferred = (struct lbr_cs_deferred){
		.function = function,
		.queue = queue,
		.last_run = jiffies - ECHO_JIFFIES,
		.paid_until = jiffies,
		/* On PREEMPT_RT any other kind would wake one more thread. */
		.irq_work = IRQ_WORK_INIT_HARD(dispatch),
	};
	INIT_DELAYED_WORK(&deferred->work, run_in_worker);
}

void lbr_cs_deferred_init_irq(struct lbr_cs_deferred *deferred,
			      void (*function)(struct lbr_cs_deferred *deferred))
{
	lbr_cs_deferred_init(deferred, system_highpri_wq, function);
	deferred->in_irq = true;
	/* In this kind, lockdep allows a spinlock_t and atomic allocations. */
	init_irq_work(&deferred->irq_work, dispatch);
}

void lbr_cs_deferred_cancel(struct lbr_cs_deferred *deferred)
{
	irq_work_sync(&deferred->irq_work);
	cancel_delayed_work_sync(&deferred->work);
	atomic_set(&deferred->state, 0);
}
