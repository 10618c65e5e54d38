// SPDX-License-Identifier: GPL-2.0
#include <linux/hashtable.h>
#include <linux/slab.h>

#include "files/code_files.h"
#include "files/quota.h"

/* This bounds a sample's lookup. */
#define MAX_BUCKET	32

/* Guards the writers of the hash table, each file's contents, and the two numbers. */
static DEFINE_SPINLOCK(files_lock);
static DEFINE_HASHTABLE(by_inode, 12);
static unsigned int nr_tables;
static u32 last_id;

unsigned long lbr_cs_table_files(void)
{
	return READ_ONCE(nr_tables);
}

static __always_inline struct lbr_cs_code_file *find(const struct inode *inode, unsigned int *seen)
{
	struct lbr_cs_code_file *file;

	hash_for_each_possible_rcu_notrace(by_inode, file, node, (unsigned long)inode) {
		if (file->inode == inode && !READ_ONCE(file->is_gone))
			return file;
		if (++*seen == MAX_BUCKET)
			break;
	}
	return NULL;
}

struct lbr_cs_code_file *lbr_cs_find_code_file(const struct inode *inode)
{
	unsigned int seen = 0;

	return find(inode, &seen);
}

bool lbr_cs_read_is_due(const struct lbr_cs_code_file *file)
{
	u8 queued = READ_ONCE(file->queued);

	if (queued != LBR_CS_NOT_QUEUED)
		return queued == LBR_CS_QUEUED_LATER;
	/* A runtime that writes its code through a second mapping has no table for it. */
	return !lbr_cs_current_contents(file) && lbr_cs_backoff_is_over(&file->backoff, jiffies) &&
	       !mapping_writably_mapped(file->inode->i_mapping);
}

void lbr_cs_inode_is_freed(struct inode *inode)
{
	struct lbr_cs_code_file *file;

	rcu_read_lock();
	file = lbr_cs_find_code_file(inode);
	if (file) {
		WRITE_ONCE(file->is_gone, true);
		lbr_cs_sweep_soon();
	}
	rcu_read_unlock();
}

void lbr_cs_inode_may_change(struct inode *inode)
{
	struct lbr_cs_code_file *file;

	rcu_read_lock();
	file = lbr_cs_find_code_file(inode);
	if (file)
		atomic_inc(&file->changes);
	rcu_read_unlock();
}

/*
 * Links, renames and chmod move the ctime, and change no byte. Every write moves the mtime,
 * but its owner can put that back. These file systems do so only by setattr_copy().
 */
static bool can_go_by_mtime(const struct inode *inode)
{
	static const char *const names[] = { "btrfs", "ext2", "ext3", "ext4", "tmpfs", "xfs" };

	return match_string(names, ARRAY_SIZE(names), inode->i_sb->s_type->name) >= 0;
}

struct lbr_cs_code_file *lbr_cs_add_code_file(struct inode *inode)
{
	struct lbr_cs_code_file *file = lbr_cs_find_code_file(inode);
	unsigned int seen = 0;
	size_t bytes = 0;

	if (file)
		return file;
	spin_lock(&files_lock);
	file = find(inode, &seen);
	/* A file beyond the bound of a lookup would never hear of its inode's end. */
	if (!file && seen < MAX_BUCKET - 1)
		file = lbr_cs_quota_alloc(sizeof(*file), LBR_CS_AT_ONCE, &bytes);
	if (bytes) {
		*file = (struct lbr_cs_code_file){
			.inode = inode, .tag = lbr_cs_inode_tag(inode),
			.by_mtime = can_go_by_mtime(inode), .used = jiffies,
			.users = REFCOUNT_INIT(1), .bytes = bytes,
		};
		INIT_LIST_HEAD(&file->in_queue);
		hash_add_rcu(by_inode, &file->node, (unsigned long)inode);
	}
	spin_unlock(&files_lock);
	return file;
}

void lbr_cs_put_code_file(struct lbr_cs_code_file *file)
{
	if (refcount_dec_and_test(&file->users)) {
		lbr_cs_quota_release(file->bytes);
		kfree_rcu(file, rcu);
	}
}

static void free_contents_now(struct rcu_head *rcu)
{
	struct lbr_cs_contents *contents = container_of(rcu, struct lbr_cs_contents, rcu);

	kvfree(contents->table.frames);
	kvfree(contents->table.index);
	kvfree(contents->table.checkpoints);
	kvfree(contents);
}

void lbr_cs_free_contents(struct lbr_cs_contents *contents)
{
	lbr_cs_quota_release(contents->bytes);
	call_rcu(&contents->rcu, free_contents_now);
}

static void replace_contents(struct lbr_cs_code_file *file, struct lbr_cs_contents *new)
{
	struct lbr_cs_contents *old;

	old = rcu_replace_pointer(file->contents, new, lockdep_is_held(&files_lock));
	WRITE_ONCE(nr_tables, nr_tables + (new && new->table.count) - (old && old->table.count));
	if (old)
		lbr_cs_free_contents(old);
}

void lbr_cs_set_contents(struct lbr_cs_code_file *file, struct lbr_cs_contents *contents)
{
	spin_lock(&files_lock);
	/* When the IDs are used up, files go without tables until the module is reloaded. */
	if (READ_ONCE(file->is_gone) || last_id == U32_MAX) {
		lbr_cs_free_contents(contents);
	} else {
		contents->id = ++last_id;
		WRITE_ONCE(file->used, jiffies);
		replace_contents(file, contents);
	}
	spin_unlock(&files_lock);
}

static void sweep_file(struct lbr_cs_code_file *file, unsigned long idle, unsigned long goal,
		       bool all)
{
	bool has_ended = all || READ_ONCE(file->is_gone);

	if (!has_ended &&
	    (READ_ONCE(file->queued) || !lbr_cs_may_evict(READ_ONCE(file->used), idle, goal)))
		return;
	replace_contents(file, NULL);
	/* The back-off outlasts the table, so that pressure cannot have it read again and again. */
	if (has_ended || lbr_cs_backoff_is_forgiven(&file->backoff, jiffies)) {
		WRITE_ONCE(file->is_gone, true);
		hash_del_rcu(&file->node);
		lbr_cs_put_code_file(file);
	}
}

void lbr_cs_sweep_code_files(unsigned long idle, unsigned long goal, bool all)
{
	struct lbr_cs_code_file *file;
	struct hlist_head *bucket;
	struct hlist_node *next;

	for (bucket = by_inode; bucket < by_inode + HASH_SIZE(by_inode); bucket++) {
		if (hlist_empty(bucket))
			continue;
		spin_lock(&files_lock);
		hlist_for_each_entry_safe(file, next, bucket, node)
			sweep_file(file, idle, goal, all);
		spin_unlock(&files_lock);
		cond_resched();
	}
}
