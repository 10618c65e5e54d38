// SPDX-License-Identifier: GPL-2.0
/* The records of files, the limit on their tables' memory, and giving that back. */
#include <linux/hashtable.h>
#include <linux/list_lru.h>
#include <linux/module.h>
#include <linux/shrinker.h>
#include <linux/slab.h>

#include "deferred.h"
#include "files/records.h"

#define MAX_RECORDS	8192
#define MAX_BUCKET	32
/* A table that was used more lately does not make room for another. */
#define IDLE		HZ
#define FIRST_WAIT	(HZ / 4)
#define MAX_DOUBLINGS	7
/* A table that lasts this long starts again with the first wait. */
#define FORGIVEN_AFTER	(60 * HZ)

static unsigned int table_limit_mib = 64;
module_param(table_limit_mib, uint, 0444);
MODULE_PARM_DESC(table_limit_mib, "Memory for unwind tables, in MiB (default: 64)");

/* Its holder never allocates or waits for I/O, so the shrinker may take it. */
static DEFINE_MUTEX(records_mutex);
static DEFINE_HASHTABLE(by_inode, 11);
static LIST_HEAD(all_records);
static unsigned int nr_records, nr_tables;
static u32 last_id;

/* Of the tables that are held, and of those being read. */
static atomic_long_t table_bytes;

static struct kmem_cache *record_cache;
static struct shrinker *shrinker;
static struct list_lru lru;
static struct lbr_cs_deferred reap_work;

unsigned long lbr_cs_table_bytes(void)
{
	return atomic_long_read(&table_bytes);
}

unsigned long lbr_cs_table_limit_bytes(void)
{
	return (unsigned long)table_limit_mib << 20;
}

unsigned long lbr_cs_table_files(void)
{
	return READ_ONCE(nr_tables);
}

/* There is one live record at most for an inode. */
static struct lbr_cs_record *find_by_inode(const struct inode *inode)
{
	struct lbr_cs_record *record;
	unsigned int seen = 0;

	hash_for_each_possible_rcu_notrace(by_inode, record, node, (unsigned long)inode) {
		if (record->stamp.inode == inode && !READ_ONCE(record->dead))
			return record;
		if (++seen == MAX_BUCKET)
			break;
	}
	return NULL;
}

struct lbr_cs_record *lbr_cs_find_record(const struct lbr_cs_stamp *stamp)
{
	struct lbr_cs_record *record = find_by_inode(stamp->inode);

	return record && lbr_cs_same_stamp(&record->stamp, stamp) ? record : NULL;
}

void lbr_cs_forget_inode(struct inode *inode)
{
	struct lbr_cs_record *record;

	rcu_read_lock();
	record = find_by_inode(inode);
	if (record) {
		WRITE_ONCE(record->dead, true);
		lbr_cs_defer_reliably(&reap_work);
	}
	rcu_read_unlock();
}

void lbr_cs_free_table(struct lbr_cs_held_table *held)
{
	kvfree(held->table.frames);
	kvfree(held->table.index);
	atomic_long_sub(held->bytes, &table_bytes);
	kfree(held);
}

static struct lbr_cs_held_table *table_of(struct lbr_cs_record *record)
{
	return rcu_dereference_protected(record->table, lockdep_is_held(&records_mutex));
}

static void wait_before_next_read(struct lbr_cs_record *record)
{
	if (time_after(jiffies, record->retry_at + FORGIVEN_AFTER))
		record->failures = 0;
	WRITE_ONCE(record->retry_at, jiffies + (FIRST_WAIT << record->failures));
	WRITE_ONCE(record->state, LBR_CS_UNREAD);
	record->failures += record->failures < MAX_DOUBLINGS;
}

/* Free what is dead or evicted. */
static void reap(void)
{
	struct lbr_cs_held_table *tables = NULL, *held;
	struct lbr_cs_record *record, *next;
	LIST_HEAD(dead);

	mutex_lock(&records_mutex);
	list_for_each_entry_safe(record, next, &all_records, all) {
		bool is_dead = READ_ONCE(record->dead);

		if (!is_dead && !READ_ONCE(record->evicted))
			continue;
		WRITE_ONCE(record->evicted, false);
		held = table_of(record);
		if (held) {
			/* The rows in the cache go on serving a record that stays. */
			wait_before_next_read(record);
			RCU_INIT_POINTER(record->table, NULL);
			WRITE_ONCE(nr_tables, nr_tables - 1);
			held->next_dropped = tables;
			tables = held;
		}
		if (is_dead || !held) {
			/* Out of the hash table, it will not hear of its inode's end. */
			WRITE_ONCE(record->dead, true);
			hash_del_rcu(&record->node);
			list_lru_del_obj(&lru, &record->lru);
			list_move(&record->all, &dead);
			nr_records--;
		}
		cond_resched();
	}

	/* Not by a callback: both reclaim and the limit want the memory now. */
	if (tables || !list_empty(&dead))
		synchronize_rcu_expedited();
	while ((held = tables)) {
		tables = held->next_dropped;
		lbr_cs_free_table(held);
		cond_resched();
	}
	list_for_each_entry_safe(record, next, &dead, all) {
		kmem_cache_free(record_cache, record);
		cond_resched();
	}
	mutex_unlock(&records_mutex);
}

static void reap_by_work(struct lbr_cs_deferred *deferred)
{
	reap();
}

/* Mark the oldest tables that lie idle, if that makes @size bytes of room. */
static bool evict_idle_tables(size_t size)
{
	struct lbr_cs_record *record, *last = NULL;
	size_t room = 0;

	mutex_lock(&records_mutex);
	list_for_each_entry(record, &all_records, all) {
		record->used_at_scan = READ_ONCE(record->used);
		if (table_of(record) && time_after(jiffies, record->used_at_scan + IDLE))
			room += table_of(record)->bytes;
		if (room >= size) {
			last = record;
			break;
		}
	}
	for (record = last; last && !list_entry_is_head(record, &all_records, all);
	     record = list_prev_entry(record, all))
		if (table_of(record) && time_after(jiffies, record->used_at_scan + IDLE))
			WRITE_ONCE(record->evicted, true);
	mutex_unlock(&records_mutex);
	return last;
}

/* Return by how much @size is too much, or else take it. */
static long try_to_reserve(size_t size)
{
	long bytes = atomic_long_read(&table_bytes), excess;

	do {
		excess = bytes + size - lbr_cs_table_limit_bytes();
		if (excess > 0)
			return excess;
	} while (!atomic_long_try_cmpxchg(&table_bytes, &bytes, bytes + size));
	return 0;
}

bool lbr_cs_reserve_table_bytes(struct lbr_cs_held_table *held, size_t size, bool soon)
{
	long excess = try_to_reserve(size);

	if (excess && soon && evict_idle_tables(excess)) {
		reap();
		excess = try_to_reserve(size);
	}
	if (!excess)
		held->bytes += size;
	return !excess;
}

/* Under the list's lock. A record that was used since the last scan gets another round. */
static enum lru_status scan_record(LBR_CS_LRU_WALK_ARGS)
{
	struct lbr_cs_record *record = container_of(item, struct lbr_cs_record, lru);
	unsigned long used = READ_ONCE(record->used);

	if (xchg(&record->used_at_scan, used) == used) {
		WRITE_ONCE(record->evicted, true);
		++*(unsigned long *)arg;
	}
	return LRU_ROTATE;
}

static unsigned long count_records(struct shrinker *unused, struct shrink_control *control)
{
	return list_lru_shrink_count(&lru, control) ?: SHRINK_EMPTY;
}

static unsigned long scan_records(struct shrinker *unused, struct shrink_control *control)
{
	unsigned long evicted = 0;

	list_lru_shrink_walk(&lru, control, scan_record, &evicted);
	if (evicted)
		reap();
	return evicted;
}

/* Make room among the records, at the expense of the one that was used longest ago. */
static void drop_idlest_record(void)
{
	struct lbr_cs_record *record, *idlest;

	idlest = list_first_entry(&all_records, typeof(*record), all);
	list_for_each_entry(record, &all_records, all)
		if (!READ_ONCE(record->dead) &&
		    (READ_ONCE(idlest->dead) ||
		     time_before(READ_ONCE(record->used), READ_ONCE(idlest->used))))
			idlest = record;
	WRITE_ONCE(idlest->dead, true);
}

/* A record beyond the bound of a lookup would never hear of its inode's end. */
static bool bucket_has_room(const struct inode *inode)
{
	struct lbr_cs_record *record;
	unsigned int count = 0;

	hash_for_each_possible(by_inode, record, node, (unsigned long)inode)
		count++;
	return count < MAX_BUCKET - 1;
}

static void add_record(struct lbr_cs_record *record, const struct lbr_cs_stamp *stamp)
{
	/* The file's earlier contents. */
	lbr_cs_forget_inode(stamp->inode);
	if (nr_records >= MAX_RECORDS) {
		drop_idlest_record();
		lbr_cs_defer_reliably(&reap_work);
	}
	*record = (struct lbr_cs_record){
		.stamp = *stamp, .id = ++last_id, .used = jiffies, .retry_at = jiffies,
	};
	INIT_LIST_HEAD(&record->lru);
	list_lru_add_obj(&lru, &record->lru);
	list_add_tail(&record->all, &all_records);
	hash_add_rcu(by_inode, &record->node, (unsigned long)stamp->inode);
	nr_records++;
}

u32 lbr_cs_begin_read(const struct lbr_cs_stamp *stamp, bool soon, bool *queued)
{
	struct lbr_cs_record *record, *spare;
	u32 id = 0;

	spare = kmem_cache_alloc_lru(record_cache, &lru, LBR_CS_GFP_LOADER);
	mutex_lock(&records_mutex);
	record = lbr_cs_find_record(stamp);
	/* When the IDs are used up, new files go without tables until the module is reloaded. */
	if (!record && spare && last_id != U32_MAX && bucket_has_room(stamp->inode)) {
		swap(record, spare);
		add_record(record, stamp);
	}
	if (record && lbr_cs_record_is_due(record)) {
		*queued = record->state == LBR_CS_READ_LATER;
		WRITE_ONCE(record->state, soon ? LBR_CS_READ_SOON : LBR_CS_READ_LATER);
		id = record->id;
	}
	mutex_unlock(&records_mutex);
	if (spare)
		kmem_cache_free(record_cache, spare);
	return id;
}

void lbr_cs_end_read(const struct lbr_cs_stamp *stamp, u32 id, struct lbr_cs_held_table *held,
		     bool is_final)
{
	struct lbr_cs_record *record;

	mutex_lock(&records_mutex);
	record = lbr_cs_find_record(stamp);
	if (record && record->id == id && !table_of(record)) {
		WRITE_ONCE(nr_tables, nr_tables + !!held);
		rcu_assign_pointer(record->table, held);
		held = NULL;
		if (is_final)
			smp_store_release(&record->state, LBR_CS_READ);	/* after the table */
		else
			wait_before_next_read(record);
	}
	mutex_unlock(&records_mutex);
	if (held)
		lbr_cs_free_table(held);
}

int lbr_cs_records_start(void)
{
	lbr_cs_deferred_init(&reap_work, system_long_wq, reap_by_work);
	record_cache = KMEM_CACHE(lbr_cs_record, SLAB_ACCOUNT | SLAB_RECLAIM_ACCOUNT);
	if (!record_cache)
		return -ENOMEM;
	shrinker = shrinker_alloc(SHRINKER_MEMCG_AWARE | SHRINKER_NUMA_AWARE, "lbr_callstack");
	if (!shrinker)
		goto destroy_cache;
	if (list_lru_init_memcg(&lru, shrinker))
		goto free_shrinker;
	shrinker->scan_objects = scan_records;
	/* Older kernels may call it from here on. */
	smp_store_release(&shrinker->count_objects, count_records);
	shrinker_register(shrinker);
	return 0;

free_shrinker:
	shrinker_free(shrinker);
destroy_cache:
	kmem_cache_destroy(record_cache);
	return -ENOMEM;
}

void lbr_cs_records_stop(void)
{
	struct lbr_cs_record *record;

	lbr_cs_deferred_cancel(&reap_work);
	mutex_lock(&records_mutex);
	list_for_each_entry(record, &all_records, all)
		WRITE_ONCE(record->dead, true);
	mutex_unlock(&records_mutex);
	reap();
	shrinker_free(shrinker);
	list_lru_destroy(&lru);
	kmem_cache_destroy(record_cache);
}
