// SPDX-License-Identifier: GPL-2.0
/*
 * Intel PT and BTS. While any of their events exists, no CPU may use its LBR.
 *
 * Each such event claims that right by x86_add_exclusive(). A claim may fail, or be older
 * than the hooks, so the module cannot count them. It gives up the rings at any claim, and
 * then asks Linux's driver each second whether it accepts LBR events again.
 */
#include <linux/workqueue.h>

#include "lbr/cpus.h"
#include "lbr/driver.h"
#include "lbr/lbr.h"
#include "lbr/pt_bts.h"
#include "lbr/registers.h"

/* Asking claims the LBR for a moment. The delay keeps that from failing a claim under way. */
#define ASK_PERIOD	HZ

/* The argument of x86_add_exclusive(), from the driver's private header. */
enum { CLAIM_LBR, CLAIM_BTS, CLAIM_PT };

/* Orders a new claim against taking the rings back, and guards the count of claims. */
static DEFINE_SPINLOCK(claim_lock);
static unsigned long claims;

static void ask_driver(struct work_struct *work);
static DECLARE_DELAYED_WORK(ask_work, ask_driver);

static void yield_rings(void)
{
	spin_lock(&claim_lock);
	WRITE_ONCE(claims, claims + 1);
	lbr_cs_cpus_reserve(LBR_CS_FOR_PT_OR_BTS, true);
	spin_unlock(&claim_lock);
	mod_delayed_work(system_long_wq, &ask_work, ASK_PERIOD);
}

static void ask_driver(struct work_struct *work)
{
	unsigned long seen = READ_ONCE(claims);

	if (lbr_cs_driver_try_call_stack()) {
		queue_delayed_work(system_long_wq, &ask_work, ASK_PERIOD);
		return;
	}
	spin_lock(&claim_lock);
	if (claims == seen)
		lbr_cs_cpus_reserve(LBR_CS_FOR_PT_OR_BTS, false);
	spin_unlock(&claim_lock);
}

void lbr_cs_lbr_exclusive_claim(unsigned int claimant)
{
	if (claimant != CLAIM_LBR && !(claimant == CLAIM_PT && lbr_cs_format.coexists_with_pt))
		yield_rings();
}

void lbr_cs_pt_bts_find_older(void)
{
	if (lbr_cs_driver_try_call_stack())
		yield_rings();
}

void lbr_cs_pt_bts_stop(void)
{
	cancel_delayed_work_sync(&ask_work);
	lbr_cs_cpus_reserve(LBR_CS_FOR_PT_OR_BTS, false);
}
