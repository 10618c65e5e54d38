/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of each file that holds code, for all processes that map it. */
#ifndef LBR_CS_CODE_FILES_H
#define LBR_CS_CODE_FILES_H

#include <linux/fs.h>
#include <linux/refcount.h>

#include "compat.h"
#include "files/backoff.h"
#include "unwind/table/table.h"

/**
 * struct lbr_cs_stamp - tells one state of a file's bytes from every other
 * @time: of the last write, or of the last change of any kind; see @by_mtime below
 * @size: in bytes
 * @changes: how many the hooks have seen that need not move @time
 */
struct lbr_cs_stamp {
	struct timespec64 time;
	loff_t size;
	int changes;
};

/**
 * struct lbr_cs_contents - the result of reading a file. It never changes, and is freed by RCU.
 * @stamp: the bytes that were read
 * @id: names them in the cache of rows. It is never reused, and not 0.
 * @table: the unwind table. Its count is 0 if the file has none.
 * @bytes: what all this takes of the quota
 * @rcu: for freeing
 */
struct lbr_cs_contents {
	struct lbr_cs_stamp stamp;
	u32 id;
	struct lbr_cs_table table;
	size_t bytes;
	struct rcu_head rcu;
};

enum { LBR_CS_NOT_QUEUED, LBR_CS_QUEUED_LATER, LBR_CS_QUEUED_SOON };

/**
 * struct lbr_cs_code_file - one inode. It holds no reference to it, and is freed by RCU.
 * @node: in the hash table
 * @inode: may be followed within an RCU read-side section that has seen @is_gone clear
 * @tag: as in struct lbr_cs_mapping
 * @contents: the last that were read, or NULL
 * @changes: as in struct lbr_cs_stamp
 * @is_gone: the inode is being freed, or this has left the hash table
 * @by_mtime: the hooks see whoever sets the file's mtime, so its ctime can be ignored
 * @queued: whether a read is waiting or running. The reader owns this and the next three.
 * @backoff: from one read to the next
 * @in_queue: in its reader's queue
 * @opened: the file with a reference, while it is queued, if its file system needs that
 * @used: when a sample last needed it, in jiffies
 * @users: the hash table, and the reader
 * @bytes: what this takes of the quota
 * @rcu: for freeing
 */
struct lbr_cs_code_file {
	struct hlist_node node;
	struct inode *inode;
	u64 tag;
	struct lbr_cs_contents __rcu *contents;
	atomic_t changes;
	bool is_gone, by_mtime;
	u8 queued;
	struct lbr_cs_backoff backoff;
	struct list_head in_queue;
	struct file *opened;
	unsigned long used;
	refcount_t users;
	size_t bytes;
	struct rcu_head rcu;
};

static inline u64 lbr_cs_inode_tag(const struct inode *inode)
{
	return inode->i_ino ^ (u64)(inode->i_generation ^ inode->i_sb->s_dev) << 32;
}

/* The next four work in any context, in an RCU read-side section or with IRQs off. */
struct lbr_cs_code_file *lbr_cs_find_code_file(const struct inode *inode);

/* A time that is read while it changes makes a stamp that matches none. */
static __always_inline struct lbr_cs_stamp lbr_cs_stamp(const struct lbr_cs_code_file *file)
{
	const struct inode *inode = file->inode;

	return (struct lbr_cs_stamp){
		file->by_mtime ? inode_get_mtime(inode) : inode_get_ctime(inode),
		i_size_read(inode), atomic_read(&file->changes),
	};
}

static __always_inline bool lbr_cs_stamp_holds(const struct lbr_cs_code_file *file,
					       const struct lbr_cs_stamp *stamp)
{
	struct lbr_cs_stamp now = lbr_cs_stamp(file);

	return timespec64_equal(&now.time, &stamp->time) && now.size == stamp->size &&
	       now.changes == stamp->changes;
}

/* The contents that were read, unless the file has changed since. */
static __always_inline const struct lbr_cs_contents *
lbr_cs_current_contents(const struct lbr_cs_code_file *file)
{
	const struct lbr_cs_contents *contents = rcu_dereference_raw(file->contents);

	return contents && lbr_cs_stamp_holds(file, &contents->stamp) ? contents : NULL;
}

/* Whether @file should be queued, or moved ahead in its queue, if its table is needed now. */
bool lbr_cs_read_is_due(const struct lbr_cs_code_file *file);

/* From hooks. These take no lock. */
void lbr_cs_inode_is_freed(struct inode *inode);
void lbr_cs_inode_may_change(struct inode *inode);

static inline void lbr_cs_inode_gets_attributes(struct inode *inode, const struct iattr *attr)
{
	if (attr->ia_valid & ATTR_MTIME)
		lbr_cs_inode_may_change(inode);
}

/* Find or add @inode, which the caller keeps alive, or return NULL. Under RCU. */
struct lbr_cs_code_file *lbr_cs_add_code_file(struct inode *inode);
void lbr_cs_put_code_file(struct lbr_cs_code_file *file);

/* The first takes over @contents. Both may outlast the switch. */
void lbr_cs_set_contents(struct lbr_cs_code_file *file, struct lbr_cs_contents *contents);
void lbr_cs_free_contents(struct lbr_cs_contents *contents);

/* As an lbr_cs_sweeper. With @all, every file goes. */
void lbr_cs_sweep_code_files(unsigned long idle, unsigned long goal, bool all);

unsigned long lbr_cs_table_files(void);

#endif
