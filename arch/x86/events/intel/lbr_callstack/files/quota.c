// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/shrinker.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "deferred.h"
#include "files/quota.h"

/* This never waits for a disk or starts the OOM killer. */
#define GFP_WORKER	(GFP_NOIO | __GFP_NORETRY | __GFP_NOWARN | __GFP_ZERO)
#define GFP_AT_ONCE	(GFP_NOWAIT | __GFP_NOWARN | __GFP_ZERO)
#define MAX_AT_ONCE	SZ_32K

static unsigned int table_limit_mib = 64;
module_param(table_limit_mib, uint, 0444);
MODULE_PARM_DESC(table_limit_mib, "Memory for unwind tables and lists of mappings, in MiB (default: 64)");

static atomic_long_t used_bytes;
static lbr_cs_sweeper *sweeper;
static struct shrinker *shrinker;
/* The last time that the shrinker found nothing to free. */
static unsigned long all_busy_at;
static struct lbr_cs_deferred sweep_work;

unsigned long lbr_cs_quota_used(void)
{
	return atomic_long_read(&used_bytes);
}

unsigned long lbr_cs_quota_limit(void)
{
	return (unsigned long)table_limit_mib << 20;
}

/* Workers leave some room for hooks, which cannot make any. */
static unsigned long workers_limit(void)
{
	return lbr_cs_quota_limit() / 16 * 15;
}

bool lbr_cs_quota_has_spare(void)
{
	return lbr_cs_quota_used() < lbr_cs_quota_limit() / 4 * 3;
}

/* What has been idle for longest goes first. What was used in the last second stays. */
static void reclaim(unsigned long goal)
{
	unsigned long idle = 64 * HZ;

	do {
		sweeper(idle, goal);
		idle /= 8;
	} while (idle >= HZ && lbr_cs_quota_used() > goal);
}

static bool take(size_t size, unsigned long limit)
{
	long used = atomic_long_read(&used_bytes);

	do {
		if (used + size > limit)
			return false;
	} while (!atomic_long_try_cmpxchg(&used_bytes, &used, used + size));
	return true;
}

static bool take_or_make_room(size_t size, enum lbr_cs_urgency urgency)
{
	unsigned long limit = urgency == LBR_CS_AT_ONCE ? lbr_cs_quota_limit() : workers_limit();

	if (take(size, limit))
		return true;
	if (urgency == LBR_CS_AT_ONCE)
		lbr_cs_sweep_soon();
	if (urgency != LBR_CS_SOON || size > limit)
		return false;
	reclaim(limit - size);
	return take(size, limit);
}

void *lbr_cs_quota_alloc(size_t size, enum lbr_cs_urgency urgency, size_t *bytes)
{
	bool at_once = urgency == LBR_CS_AT_ONCE, is_virtual = !at_once && size > PAGE_SIZE;
	void *memory;

	/* Round up as the allocators do, so that the limit counts what is really taken. */
	size = is_virtual ? PAGE_ALIGN(size) : roundup_pow_of_two(size);
	if ((at_once && size > MAX_AT_ONCE) || !take_or_make_room(size, urgency))
		return NULL;
	memory = is_virtual ? __vmalloc(size, GFP_WORKER) :
			      kmalloc(size, at_once ? GFP_AT_ONCE : GFP_WORKER);
	if (memory)
		*bytes += size;
	else
		lbr_cs_quota_release(size);
	return memory;
}

void lbr_cs_quota_release(size_t bytes)
{
	atomic_long_sub(bytes, &used_bytes);
}

void lbr_cs_sweep_soon(void)
{
	lbr_cs_defer_reliably(&sweep_work);
}

static void sweep_in_worker(struct lbr_cs_deferred *deferred)
{
	reclaim(workers_limit());
}

/* Tasks that are short of memory must not sweep in vain again and again. */
static unsigned long count_pages(struct shrinker *unused, struct shrink_control *control)
{
	return jiffies - READ_ONCE(all_busy_at) < HZ / 4 ? 0 : PHYS_PFN(lbr_cs_quota_used());
}

/* The shrinker does not know of cgroups, so only the whole machine's pressure calls it. */
static unsigned long free_pages_of_idle(struct shrinker *unused, struct shrink_control *control)
{
	long before = lbr_cs_quota_used(), freed;

	reclaim(max_t(long, before - control->nr_to_scan * PAGE_SIZE, 0));
	freed = before - lbr_cs_quota_used();
	if (freed > 0)
		return PFN_UP(freed);
	WRITE_ONCE(all_busy_at, jiffies);
	return SHRINK_STOP;
}

int lbr_cs_quota_start(lbr_cs_sweeper *sweep)
{
	shrinker = shrinker_alloc(0, "lbr_callstack");
	if (!shrinker)
		return -ENOMEM;
	sweeper = sweep;
	lbr_cs_deferred_init(&sweep_work, system_long_wq, sweep_in_worker);
	shrinker->scan_objects = free_pages_of_idle;
	/* Kernels before 6.7 may call the shrinker from here on. */
	smp_store_release(&shrinker->count_objects, count_pages);
	shrinker_register(shrinker);
	return 0;
}

void lbr_cs_quota_stop(void)
{
	lbr_cs_deferred_cancel(&sweep_work);
	shrinker_free(shrinker);
}
