/* SPDX-License-Identifier: GPL-2.0 */
/* One limit for the memory of all tables and lists of mappings. No cgroup pays for it. */
#ifndef LBR_CS_QUOTA_H
#define LBR_CS_QUOTA_H

#include <linux/jiffies.h>

enum lbr_cs_urgency {
	LBR_CS_AT_ONCE,		/* the caller cannot sleep */
	LBR_CS_SOON,		/* running code needs it, so what lies idle may be evicted */
	LBR_CS_LATER,		/* nobody needs it yet */
};

/* Free what has ended, and what was not used for @idle jiffies while over @goal bytes are taken. */
typedef void lbr_cs_sweeper(unsigned long idle, unsigned long goal);

int lbr_cs_quota_start(lbr_cs_sweeper *sweep);
void lbr_cs_quota_stop(void);

unsigned long lbr_cs_quota_used(void);
unsigned long lbr_cs_quota_limit(void);

/* Whether there is room for tables that nobody needs yet. */
bool lbr_cs_quota_has_spare(void);

/* Return zeroed memory or NULL. What it takes is added to @bytes. Free it with kvfree(). */
void *lbr_cs_quota_alloc(size_t size, enum lbr_cs_urgency urgency, size_t *bytes);
void lbr_cs_quota_release(size_t bytes);

/* From hooks: have the sweeper run in a worker. */
void lbr_cs_sweep_soon(void);

/* Any context. All CPUs share the time stamp, so they write it only now and then. */
static __always_inline void lbr_cs_note_use(unsigned long *used)
{
	if (jiffies - READ_ONCE(*used) > HZ / 8)
		WRITE_ONCE(*used, jiffies);
}

static inline bool lbr_cs_may_evict(unsigned long used, unsigned long idle, unsigned long goal)
{
	return time_after(jiffies, used + idle) && lbr_cs_quota_used() > goal;
}

#endif
