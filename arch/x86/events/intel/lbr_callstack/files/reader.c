// SPDX-License-Identifier: GPL-2.0
/*
 * Each file system has a worker of its own, so that one that stalls delays no
 * other. A worker holds the file that it reads, the module, and nothing of any process.
 */
#include <linux/file.h>
#include <linux/module.h>
#include <linux/pagemap.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "files/reader.h"
#include "files/records.h"

/**
 * struct lbr_cs_file - a file whose table is to be read
 * @node: in its reader's queue
 * @file: with a reference
 * @memcg: who pays, with a reference
 * @stamp: the contents that are wanted
 * @id: of their record
 * @soon: a sample needs it
 * @may_wait: pages that are not in the page cache may be read
 * @try_again: the read failed, though maybe not for what the file holds
 * @held: the result
 * @readahead: ours, so that the process's stays as it is
 */
struct lbr_cs_file {
	struct list_head node;
	struct file *file;
	struct mem_cgroup *memcg;
	struct lbr_cs_stamp stamp;
	u32 id;
	bool soon, may_wait, try_again;
	struct lbr_cs_held_table *held;
	struct file_ra_state readahead;
};

struct reader {
	struct list_head node, queue;
	const struct super_block *sb;
	struct work_struct work;
};

struct workqueue_struct *lbr_cs_files_wq;

/* Guards the list of readers, and their queues. */
static DEFINE_SPINLOCK(readers_lock);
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

bool lbr_cs_is_throttled(struct mem_cgroup *memcg)
{
#ifdef CONFIG_MEMCG
	const struct page_counter *counter;

	/* A busy cgroup is often a little above it, until its tasks have reclaimed. */
	for (counter = memcg ? &memcg->memory : NULL; counter; counter = counter->parent)
		if (atomic_long_read(&counter->usage) / 33 * 32 > READ_ONCE(counter->high))
			return true;
#endif
	return false;
}

/* Any user can make such a mount wait for ever. Behind virtiofs is the machine's host. */
static bool is_served_by_a_user(const struct super_block *sb)
{
	return sb->s_magic == FUSE_SUPER_MAGIC && strcmp(sb->s_type->name, "virtiofs");
}

/* In tmpfs and ramfs, what is not in the page cache is a hole, which a read would fill for good. */
static bool may_wait_for(struct address_space *mapping)
{
	return mapping->a_ops->read_folio && !mapping_unevictable(mapping) &&
	       !IS_DAX(mapping->host) && !is_served_by_a_user(mapping->host->i_sb);
}

/*
 * Only through the page cache: kernel_read() would obey the user's O_DIRECT, and
 * wait for locks that the user can hold. Readahead never starts the OOM killer.
 */
static struct folio *get_folio(struct lbr_cs_file *source, pgoff_t index, pgoff_t last)
{
	struct address_space *mapping = source->file->f_mapping;
	struct folio *folio = filemap_get_folio(mapping, index);

	if (IS_ERR_OR_NULL(folio) && source->may_wait) {
		page_cache_sync_readahead(mapping, &source->readahead, source->file, index,
					  last - index + 1);
		folio = filemap_get_folio(mapping, index);
	}
	if (IS_ERR_OR_NULL(folio))
		return NULL;
	if (source->may_wait && !folio_test_uptodate(folio)) {
		/* Some file systems have no readahead of their own, or gave up on it. */
		folio_put(folio);
		folio = read_mapping_folio(mapping, index, source->file);
		return IS_ERR(folio) ? NULL : folio;
	}
	if (folio_test_uptodate(folio))
		return folio;
	folio_put(folio);
	return NULL;
}

bool lbr_cs_read_file(struct lbr_cs_file *source, u64 offset, void *buffer, size_t size)
{
	u64 file_size = source->stamp.size;

	if (offset > file_size || size > file_size - offset)
		return false;
	while (size) {
		size_t part = min_t(size_t, size, PAGE_SIZE - offset_in_page(offset));
		struct folio *folio = get_folio(source, PHYS_PFN(offset),
						PHYS_PFN(offset + size - 1));
		unsigned long left = part;

		if (folio) {
			left = copy_mc_to_kernel(buffer, folio_address(folio) +
						 offset_in_folio(folio, offset), part);
			folio_put(folio);
		}
		if (left) {
			source->try_again = true;
			return false;
		}
		buffer += part;
		offset += part;
		size -= part;
		cond_resched();
	}
	return true;
}

/* Whole pages, so that the limit counts what is really taken. */
void *lbr_cs_alloc_table_part(struct lbr_cs_file *source, size_t size)
{
	void *part = NULL;

	size = size > PAGE_SIZE ? PAGE_ALIGN(size) : roundup_pow_of_two(size);
	if (!lbr_cs_is_throttled(source->memcg) &&
	    lbr_cs_reserve_table_bytes(source->held, size, source->soon))
		part = size > PAGE_SIZE ? __vmalloc(size, LBR_CS_GFP_CHARGED) :
					  kmalloc(size, LBR_CS_GFP_CHARGED);
	source->try_again |= !part;
	return part;
}

/* A write in the same tick as the last would leave the time of change as it is. */
static bool is_just_changed(const struct lbr_cs_stamp *stamp)
{
	struct timespec64 now = current_time(stamp->inode);

	return abs(timespec64_to_ns(&now) - stamp->ctime) < TICK_NSEC;
}

/* Whether any change from now on will show in the stamp, or end the record. */
static bool is_at_rest(const struct lbr_cs_stamp *stamp)
{
	struct inode *inode = stamp->inode;

	if (is_just_changed(stamp))
		schedule_timeout_idle(2);
	/* A write moves the time before it copies its data. */
	return !is_just_changed(stamp) && !inode_is_locked(inode) &&
	       !atomic_read(&inode->i_dio_count) && !mapping_writably_mapped(inode->i_mapping) &&
	       lbr_cs_stamp_holds(stamp);
}

static void read_table(struct lbr_cs_file *source)
{
	struct address_space *mapping = source->file->f_mapping;
	struct mem_cgroup *old = set_active_memcg(source->memcg);
	bool has_table = false;

	source->may_wait = may_wait_for(mapping);
	file_ra_state_init(&source->readahead, mapping);
	source->held = kzalloc(sizeof(*source->held), LBR_CS_GFP_CHARGED);
	source->try_again = !source->held || !is_at_rest(&source->stamp);
	/* The offsets of hugetlbfs's pages are in other units. */
	if (!source->try_again && mapping->host->i_sb->s_magic != HUGETLBFS_MAGIC)
		has_table = lbr_cs_read_table(source, &source->held->table);
	set_active_memcg(old);

	source->try_again |= !lbr_cs_stamp_holds(&source->stamp);
	if (source->held && (!has_table || source->try_again)) {
		lbr_cs_free_table(source->held);
		source->held = NULL;
	}
	lbr_cs_end_read(&source->stamp, source->id, source->held, !source->try_again);
	atomic_long_inc(&reads_done);
}

static void release(struct lbr_cs_file *source)
{
	fput(source->file);
	mem_cgroup_put(source->memcg);
	kfree(source);
	atomic_long_dec(&reads_pending);
}

static void read_queue(struct work_struct *work)
{
	struct reader *reader = container_of(work, struct reader, work);
	struct lbr_cs_file *source;

	for (;;) {
		spin_lock(&readers_lock);
		source = list_first_entry_or_null(&reader->queue, struct lbr_cs_file, node);
		list_del(source ? &source->node : &reader->node);
		spin_unlock(&readers_lock);
		if (!source)
			break;
		/* So rmmod is refused while a read stalls, and does not wait for it. */
		if (try_module_get(THIS_MODULE)) {
			read_table(source);
			module_put(THIS_MODULE);
		}
		release(source);
	}
	kfree(reader);
}

static struct reader *find_reader(const struct super_block *sb)
{
	struct reader *reader;

	lockdep_assert_held(&readers_lock);
	list_for_each_entry(reader, &readers, node)
		if (reader->sb == sb)
			return reader;
	return NULL;
}

static void move_ahead(const struct super_block *sb, u32 id)
{
	struct lbr_cs_file *source;
	struct reader *reader;

	spin_lock(&readers_lock);
	reader = find_reader(sb);
	if (reader) {
		list_for_each_entry(source, &reader->queue, node) {
			if (source->id == id) {
				source->soon = true;
				list_move(&source->node, &reader->queue);
				break;
			}
		}
	}
	spin_unlock(&readers_lock);
}

/* Takes over @source, and @spare if the file system has no reader yet. */
static void enqueue(struct lbr_cs_file *source, struct reader *spare)
{
	const struct super_block *sb = source->stamp.inode->i_sb;
	struct reader *reader;

	atomic_long_inc(&reads_pending);
	spin_lock(&readers_lock);
	reader = find_reader(sb);
	if (!reader) {
		swap(reader, spare);
		reader->sb = sb;
		INIT_LIST_HEAD(&reader->queue);
		INIT_WORK(&reader->work, read_queue);
		list_add(&reader->node, &readers);
		queue_work(lbr_cs_files_wq, &reader->work);
	}
	list_add(&source->node, source->soon ? &reader->queue : reader->queue.prev);
	spin_unlock(&readers_lock);
	kfree(spare);
}

void lbr_cs_queue_read(struct file *file, struct mem_cgroup *memcg, bool soon)
{
	struct lbr_cs_stamp stamp = lbr_cs_stamp(file->f_mapping->host);
	struct mem_cgroup *old = set_active_memcg(memcg);
	struct lbr_cs_file *source = kzalloc(sizeof(*source), LBR_CS_GFP_LOADER);
	struct reader *spare = kmalloc(sizeof(*spare), LBR_CS_GFP_LOADER);
	bool queued = false;
	u32 id = source && spare ? lbr_cs_begin_read(&stamp, soon, &queued) : 0;

	set_active_memcg(old);
	if (id && !queued) {
		*source = (struct lbr_cs_file){
			.file = get_file(file), .memcg = memcg, .stamp = stamp, .id = id,
			.soon = soon,
		};
#ifdef CONFIG_MEMCG
		if (memcg)
			css_get(&memcg->css);
#endif
		enqueue(source, spare);
		return;
	}
	if (id && soon)
		move_ahead(stamp.inode->i_sb, id);
	kfree(source);
	kfree(spare);
}

void lbr_cs_cancel_reads(void)
{
	struct lbr_cs_file *source, *next;
	struct reader *reader;
	LIST_HEAD(dropped);

	spin_lock(&readers_lock);
	list_for_each_entry(reader, &readers, node)
		list_splice_init(&reader->queue, &dropped);
	spin_unlock(&readers_lock);
	list_for_each_entry_safe(source, next, &dropped, node)
		release(source);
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
}
