// SPDX-License-Identifier: GPL-2.0
/*
 * Intel PT and BTS, which keep LBR out of every CPU while any of their events
 * exists. A claim may fail, or be older than the hooks, so claims are not
 * counted: Linux's driver is asked until it accepts LBR events again.
 */
#include <linux/workqueue.h>

#include "lbr/owner.h"
#include "lbr/driver.h"
#include "lbr/pt_bts.h"
#include "lbr/registers.h"

/* Asking holds LBR for a moment, and must not fail a claim that is under way. */
#define ASK_PERIOD	HZ

/* The argument of x86_add_exclusive(), from the driver's private header. */
enum { CLAIM_LBR, CLAIM_BTS, CLAIM_PT };

/* Orders a new claim against lifting the ban, and guards claims. */
static DEFINE_SPINLOCK(claim_lock);
static unsigned long claims;

static void ask_driver(struct work_struct *work);
static DECLARE_DELAYED_WORK(ask_work, ask_driver);

static void ban_ring(void)
{
	spin_lock(&claim_lock);
	WRITE_ONCE(claims, claims + 1);
	lbr_cs_cpus_ban(LBR_CS_BAN_EXCLUSIVE, true);
	spin_unlock(&claim_lock);
	mod_delayed_work(system_long_wq, &ask_work, ASK_PERIOD);
}

static void ask_driver(struct work_struct *work)
{
	unsigned long seen = READ_ONCE(claims);

	if (lbr_cs_pmu_try_call_stack()) {
		queue_delayed_work(system_long_wq, &ask_work, ASK_PERIOD);
		return;
	}
	spin_lock(&claim_lock);
	if (claims == seen)
		lbr_cs_cpus_ban(LBR_CS_BAN_EXCLUSIVE, false);
	spin_unlock(&claim_lock);
}

void lbr_cs_exclusion_claimed(unsigned int claimant)
{
	if (claimant != CLAIM_LBR && !(claimant == CLAIM_PT && lbr_cs_format.coexists_with_pt))
		ban_ring();
}

int lbr_cs_exclusion_survey(void)
{
	if (lbr_cs_pmu_try_call_stack())
		ban_ring();
	return 0;
}

void lbr_cs_exclusion_stop(void)
{
	cancel_delayed_work_sync(&ask_work);
	lbr_cs_cpus_ban(LBR_CS_BAN_EXCLUSIVE, false);
}
