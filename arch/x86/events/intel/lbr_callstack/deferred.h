/* SPDX-License-Identifier: GPL-2.0 */
/* Work that is asked for from any context, NMIs too, and that cannot feed itself. */
#ifndef LBR_CS_DEFERRED_H
#define LBR_CS_DEFERRED_H

#include <linux/irq_work.h>
#include <linux/workqueue.h>

/* This many runs may come without delay. After them there is one a jiffy. */
#define LBR_CS_DEFERRED_BURST	8
/* This many runs in a row may each be a mere echo of the one before. */
#define LBR_CS_DEFERRED_ECHOES	16

/**
 * struct lbr_cs_deferred - a function to be run soon
 * @function: does all the work that has been asked for
 * @queue: where it runs
 * @in_irq: within the burst it runs in the irq_work instead
 * @state: bits of deferred.c
 * @echoes: runs in a row that were asked for during the one before, or just after
 * @last_run: when the last one ended, in jiffies
 * @paid_until: each run moves this on by a jiffy
 * @irq_work: leaves the caller's context
 * @work: runs @function on @queue
 */
struct lbr_cs_deferred {
	void (*function)(struct lbr_cs_deferred *deferred);
	struct workqueue_struct *queue;
	bool in_irq;
	atomic_t state;
	unsigned int echoes;
	unsigned long last_run;
	unsigned long paid_until;
	struct irq_work irq_work;
	struct delayed_work work;
};

/* @function runs on @queue, never twice at once, and may sleep. */
void lbr_cs_deferred_init(struct lbr_cs_deferred *deferred, struct workqueue_struct *queue,
			  void (*function)(struct lbr_cs_deferred *deferred));

/*
 * For a short @function that neither sleeps nor minds running twice at once. It runs
 * on the CPU that asked, in an interrupt, or past the burst in a worker.
 */
void lbr_cs_deferred_init_irq(struct lbr_cs_deferred *deferred,
			      void (*function)(struct lbr_cs_deferred *deferred));

/*
 * Any context. If this returns true, a run begins afterwards, and sees the caller's
 * earlier stores. It returns false after too many echoes, until two jiffies have passed
 * without a run: the caller then asks again at a later sample.
 */
bool lbr_cs_defer(struct lbr_cs_deferred *deferred);

/* The same, and never refused. Not for code that taking a chain can reach. */
void lbr_cs_defer_reliably(struct lbr_cs_deferred *deferred);

/* Whether a run is pending or in progress. If not, the last one's stores are visible. */
static inline bool lbr_cs_deferred_is_busy(const struct lbr_cs_deferred *deferred)
{
	return atomic_read_acquire(&deferred->state);
}

/* Once nothing asks any more: drop what is pending, and wait for a run. May sleep. */
void lbr_cs_deferred_cancel(struct lbr_cs_deferred *deferred);

#endif
