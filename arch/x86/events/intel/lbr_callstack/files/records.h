/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of each file that holds code, for all processes that map it. */
#ifndef LBR_CS_RECORDS_H
#define LBR_CS_RECORDS_H

#include <linux/jiffies.h>
#include <linux/rculist.h>

#include "files/stamp.h"
#include "unwind/table/table.h"

/* On behalf of a cgroup, whose tasks must never be killed for it. */
#define LBR_CS_GFP_CHARGED	(GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN)
/* For the worker that all files share, and that must not wait for a disk even in reclaim. */
#define LBR_CS_GFP_LOADER	(LBR_CS_GFP_CHARGED & ~(__GFP_IO | __GFP_FS))

enum lbr_cs_record_state {
	LBR_CS_UNREAD,		/* the next sample after @retry_at asks for it */
	LBR_CS_READ_LATER,	/* queued behind others; a sample moves it ahead */
	LBR_CS_READ_SOON,
	LBR_CS_READ,		/* @table is there, unless the file has none */
};

/* A table, with what it takes of the limit. */
struct lbr_cs_held_table {
	struct lbr_cs_table table;
	size_t bytes;
	struct lbr_cs_held_table *next_dropped;
};

/**
 * struct lbr_cs_record - one file, freed by RCU. Writers hold records.c's mutex.
 * @node: in the hash table, by inode
 * @stamp: the contents that this is about
 * @table: the file's table, or NULL
 * @id: never reused, and not 0
 * @state: an enum lbr_cs_record_state
 * @dead: the inode is being freed, or can change unseen. Set without the mutex.
 * @evicted: the table is to go, or without one the record. Likewise.
 * @failures: recent failed reads and evictions, each of which doubles the next wait
 * @used: when a sample last needed it, roughly. Written without the mutex.
 * @used_at_scan: what the shrinker last saw there
 * @retry_at: see LBR_CS_UNREAD
 * @all: in the list of all records, the oldest first
 * @lru: in its cgroup's list for the shrinker
 */
struct lbr_cs_record {
	struct hlist_node node;
	struct lbr_cs_stamp stamp;
	struct lbr_cs_held_table __rcu *table;
	u32 id;
	u8 state;
	bool dead, evicted;
	u8 failures;
	unsigned long used, used_at_scan, retry_at;
	struct list_head all, lru;
};

int lbr_cs_records_start(void);
void lbr_cs_records_stop(void);

/* For sysfs. */
unsigned long lbr_cs_table_bytes(void);
unsigned long lbr_cs_table_limit_bytes(void);
unsigned long lbr_cs_table_files(void);

/*
 * Any context, in an RCU read-side section or with IRQs off. The result, and the
 * inode of its stamp, last as long as that.
 */
struct lbr_cs_record *lbr_cs_find_record(const struct lbr_cs_stamp *stamp);

/* Any context. Whether a need for @record's table should go to the loader. */
static inline bool lbr_cs_record_is_due(const struct lbr_cs_record *record)
{
	u8 state = READ_ONCE(record->state);

	return state == LBR_CS_READ_LATER ||
	       (state == LBR_CS_UNREAD && time_after_eq(jiffies, READ_ONCE(record->retry_at)));
}

/* From hooks; it takes no lock. Nothing that was read from @inode is used from now on. */
void lbr_cs_forget_inode(struct inode *inode);

/*
 * The rest may sleep, and charge the active memory cgroup.
 *
 * If the file's table is due, note that a read is queued, and return the record's
 * ID; otherwise 0. The caller holds the inode, and is not concurrent with stopping.
 * @queued says that a read was queued before.
 */
u32 lbr_cs_begin_read(const struct lbr_cs_stamp *stamp, bool soon, bool *queued);

/* Take room for a table. A read that is needed @soon may evict tables that lie idle. */
bool lbr_cs_reserve_table_bytes(struct lbr_cs_held_table *held, size_t size, bool soon);
void lbr_cs_free_table(struct lbr_cs_held_table *held);

/*
 * Hand @held, which may be NULL, to the record @id, if that still exists. Without
 * @is_final the file will be read again. These two may outlast stopping.
 */
void lbr_cs_end_read(const struct lbr_cs_stamp *stamp, u32 id, struct lbr_cs_held_table *held,
		     bool is_final);

#endif
