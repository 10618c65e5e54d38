// SPDX-License-Identifier: GPL-2.0
/*
 * Each file system has a worker of its own, so that one that stalls delays no other.
 *
 * A queued file holds nothing of any process, and on a local file system neither the inode
 * nor the mount. During the read the worker holds the inode, and s_umount as writeback does.
 * So umount never fails for a read: it waits, and the disk is free when it returns.
 */
#include <linux/file.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "files/page_cache.h"
#include "files/reader.h"

struct reader {
	struct list_head node, queue;
	const struct super_block *sb;
	struct work_struct work;
};

struct workqueue_struct *lbr_cs_files_wq;

/* Guards is_started, the list of readers, their queues, and the queued files' state. */
static DEFINE_SPINLOCK(readers_lock);
static bool is_started;
static LIST_HEAD(readers);
static atomic_long_t reads_done, reads_pending;

unsigned long lbr_cs_reads_done(void)
{
	return atomic_long_read(&reads_done);
}

unsigned long lbr_cs_reads_pending(void)
{
	return atomic_long_read(&reads_pending);
}

/*
 * Inodes and superblocks are freed by RCU, and only after the hook has marked the file.
 * A frozen file system is left alone: the last iput() of a deleted file would wait for the
 * thaw, which needs s_umount.
 */
static struct super_block *lock_file_system(const struct lbr_cs_code_file *file)
{
	struct super_block *sb;

	rcu_read_lock();
	sb = READ_ONCE(is_started) && !READ_ONCE(file->is_gone) ? file->inode->i_sb : NULL;
	if (sb && !down_read_trylock(&sb->s_umount))
		sb = NULL;
	if (sb && (!sb->s_root || sb->s_writers.frozen != SB_UNFROZEN || !igrab(file->inode))) {
		up_read(&sb->s_umount);
		sb = NULL;
	}
	rcu_read_unlock();
	return sb;
}

static void unlock_file_system(struct super_block *sb, struct inode *inode)
{
	iput(inode);
	/* The umount that this wakes goes on to free @sb. */
	rcu_read_lock();
	up_read(&sb->s_umount);
	rcu_read_unlock();
}

static void read_table(struct lbr_cs_code_file *file, enum lbr_cs_urgency urgency)
{
	struct super_block *sb = file->opened ? NULL : lock_file_system(file);
	struct lbr_cs_contents *contents;

	if (!sb && !file->opened)
		return;
	/* XFS may have reused the inode before igrab(). */
	if (!READ_ONCE(file->is_gone)) {
		contents = lbr_cs_read_contents(file, urgency);
		if (contents)
			lbr_cs_set_contents(file, contents);
		atomic_long_inc(&reads_done);
	}
	if (sb)
		unlock_file_system(sb, file->inode);
}

/* @file is in no queue any more. */
static void release(struct lbr_cs_code_file *file)
{
	lockdep_assert_held(&readers_lock);
	if (file->opened)
		fput(file->opened);
	file->opened = NULL;
	WRITE_ONCE(file->queued, LBR_CS_NOT_QUEUED);
	lbr_cs_put_code_file(file);
	atomic_long_dec(&reads_pending);
}

static void read_queue(struct work_struct *work)
{
	struct reader *reader = container_of(work, struct reader, work);

	spin_lock(&readers_lock);
	while (!list_empty(&reader->queue)) {
		struct lbr_cs_code_file *file = list_first_entry(&reader->queue, typeof(*file),
								 in_queue);
		bool is_needed = file->queued == LBR_CS_QUEUED_SOON;

		list_del_init(&file->in_queue);
		WRITE_ONCE(file->queued, LBR_CS_QUEUED_SOON);
		spin_unlock(&readers_lock);
		/* With the reference, rmmod is refused while a read stalls, and does not hang. */
		if ((is_needed || lbr_cs_quota_has_spare()) && try_module_get(THIS_MODULE)) {
			read_table(file, is_needed ? LBR_CS_SOON : LBR_CS_LATER);
			lbr_cs_back_off(&file->backoff, jiffies);
			module_put(THIS_MODULE);
		}
		cond_resched();
		spin_lock(&readers_lock);
		release(file);
	}
	list_del(&reader->node);
	spin_unlock(&readers_lock);
	kfree(reader);
}

/* Find or start the reader of @sb, or return NULL. */
static struct reader *reader_of(const struct super_block *sb)
{
	struct reader *reader;

	lockdep_assert_held(&readers_lock);
	list_for_each_entry(reader, &readers, node)
		if (reader->sb == sb)
			return reader;
	reader = kmalloc(sizeof(*reader), GFP_NOWAIT | __GFP_NOWARN);
	if (reader) {
		reader->sb = sb;
		INIT_LIST_HEAD(&reader->queue);
		INIT_WORK(&reader->work, read_queue);
		list_add(&reader->node, &readers);
		queue_work(lbr_cs_files_wq, &reader->work);
	}
	return reader;
}

static bool is_due(const struct lbr_cs_code_file *file, enum lbr_cs_urgency urgency)
{
	if (urgency == LBR_CS_LATER && (READ_ONCE(file->queued) || !lbr_cs_quota_has_spare()))
		return false;
	return lbr_cs_read_is_due(file);
}

static bool enqueue(struct lbr_cs_code_file *file, struct file *opened, bool soon)
{
	struct reader *reader = reader_of(file->inode->i_sb);

	if (!reader)
		return false;
	if (file->queued == LBR_CS_NOT_QUEUED) {
		/* A sweep may just have dropped it. */
		if (!refcount_inc_not_zero(&file->users))
			return false;
		if (lbr_cs_read_needs_open_file(file->inode))
			file->opened = get_file(opened);
		atomic_long_inc(&reads_pending);
	}
	WRITE_ONCE(file->queued, soon ? LBR_CS_QUEUED_SOON : LBR_CS_QUEUED_LATER);
	list_del(&file->in_queue);
	list_add(&file->in_queue, soon ? &reader->queue : reader->queue.prev);
	return true;
}

bool lbr_cs_queue_read(struct file *opened, enum lbr_cs_urgency urgency)
{
	struct lbr_cs_code_file *file;
	bool queued = false;

	rcu_read_lock();
	file = lbr_cs_add_code_file(opened->f_mapping->host);
	if (file && is_due(file, urgency)) {
		spin_lock(&readers_lock);
		queued = is_started && is_due(file, urgency) &&
			 enqueue(file, opened, urgency == LBR_CS_SOON);
		spin_unlock(&readers_lock);
	}
	rcu_read_unlock();
	return queued;
}

int lbr_cs_readers_start(void)
{
	spin_lock(&readers_lock);
	WRITE_ONCE(is_started, true);
	spin_unlock(&readers_lock);
	return 0;
}

void lbr_cs_readers_stop(void)
{
	struct lbr_cs_code_file *file, *next;
	struct reader *reader;

	spin_lock(&readers_lock);
	WRITE_ONCE(is_started, false);
	list_for_each_entry(reader, &readers, node) {
		list_for_each_entry_safe(file, next, &reader->queue, in_queue) {
			list_del_init(&file->in_queue);
			release(file);
		}
	}
	spin_unlock(&readers_lock);
	/* Wait for lock_file_system(), which relies on the hooks. */
	synchronize_rcu();
}

int __init lbr_cs_readers_init(void)
{
	/* Waiting for a table costs the chains of a process that may not live long. */
	lbr_cs_files_wq = alloc_workqueue("lbr_callstack", WQ_UNBOUND | WQ_HIGHPRI, 0);
	return lbr_cs_files_wq ? 0 : -ENOMEM;
}

void lbr_cs_readers_exit(void)
{
	destroy_workqueue(lbr_cs_files_wq);
	/* The callbacks that free tables are the module's code. */
	rcu_barrier();
}
