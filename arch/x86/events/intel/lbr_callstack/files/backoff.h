/* SPDX-License-Identifier: GPL-2.0 */
/* How long to wait before work is done again. Files and processes share this one rule. */
#ifndef LBR_CS_BACKOFF_H
#define LBR_CS_BACKOFF_H

#include <linux/compiler.h>
#include <linux/jiffies.h>
#include <linux/minmax.h>

#define LBR_CS_FIRST_WAIT	(HZ / 4)
#define LBR_CS_LONGEST_WAIT	(32 * HZ)
/* After so long without the work, the next wait is the first again. */
#define LBR_CS_FORGIVEN_AFTER	(60 * HZ)

/* In jiffies. It starts as zeroes, and has one writer at a time. Any context may read it. */
struct lbr_cs_backoff {
	unsigned long until, wait;
};

static inline bool lbr_cs_backoff_is_over(const struct lbr_cs_backoff *backoff, unsigned long now)
{
	return !READ_ONCE(backoff->wait) || time_after_eq(now, READ_ONCE(backoff->until));
}

static inline bool lbr_cs_backoff_is_forgiven(const struct lbr_cs_backoff *backoff,
					      unsigned long now)
{
	return lbr_cs_backoff_is_over(backoff, now - LBR_CS_FORGIVEN_AFTER);
}

static inline void lbr_cs_back_off(struct lbr_cs_backoff *backoff, unsigned long now)
{
	unsigned long wait = min_t(unsigned long, 2 * backoff->wait, LBR_CS_LONGEST_WAIT);

	if (lbr_cs_backoff_is_forgiven(backoff, now))
		wait = LBR_CS_FIRST_WAIT;
	WRITE_ONCE(backoff->until, now + wait);
	WRITE_ONCE(backoff->wait, wait);
}

#endif
