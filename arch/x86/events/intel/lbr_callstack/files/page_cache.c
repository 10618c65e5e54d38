// SPDX-License-Identifier: GPL-2.0
/*
 * The module's side of lbr_cs_read_file(). It goes by the page cache, since kernel_read()
 * would need an open file, obey its O_DIRECT, and wait for locks that a user can hold.
 */
#include <linux/pagemap.h>
#include <linux/uaccess.h>

#include "files/page_cache.h"

/**
 * struct lbr_cs_file - a read in progress
 * @mapping: the file's page cache
 * @opened: for a file system that needs it, or NULL
 * @contents: the result
 * @urgency: for its memory
 * @try_again: the read has failed for another reason than what the file holds
 * @readahead: our own, so that no process's changes
 */
struct lbr_cs_file {
	struct address_space *mapping;
	struct file *opened;
	struct lbr_cs_contents *contents;
	enum lbr_cs_urgency urgency;
	bool try_again;
	struct file_ra_state readahead;
};

/* Whether pages that are not in the page cache may be read into it. */
static bool may_start_io(struct address_space *mapping)
{
	const struct super_block *sb = mapping->host->i_sb;

	/* Any user can make a FUSE mount wait for ever. Behind virtiofs is the machine's host. */
	if (sb->s_magic == FUSE_SUPER_MAGIC && strcmp(sb->s_type->name, "virtiofs"))
		return false;
	/* In tmpfs and ramfs such a page is a hole, which a read would fill for good. */
	return mapping->a_ops->read_folio && !mapping_unevictable(mapping);
}

bool lbr_cs_read_needs_open_file(struct inode *inode)
{
	/* The ->read_folio() and ->readahead() of these never look at the file. */
	static const char *const names[] = {
		"btrfs", "cramfs", "erofs", "exfat", "ext2", "ext3", "ext4", "f2fs", "jfs", "msdos",
		"ntfs3", "squashfs", "vfat", "xfs",
	};

	return may_start_io(inode->i_mapping) &&
	       match_string(names, ARRAY_SIZE(names), inode->i_sb->s_type->name) < 0;
}

static struct folio *cached_folio(struct address_space *mapping, pgoff_t index)
{
	struct folio *folio = filemap_get_folio(mapping, index);

	if (IS_ERR_OR_NULL(folio))
		return NULL;
	if (folio_test_uptodate(folio))
		return folio;
	folio_put(folio);
	return NULL;
}

/* As filemap_read() does it. @last is the last page that will be wanted. */
static struct folio *get_folio(struct lbr_cs_file *source, pgoff_t index, pgoff_t last)
{
	struct address_space *mapping = source->mapping;
	struct folio *folio = cached_folio(mapping, index);

	if (folio || !may_start_io(mapping))
		return folio;
	/* This takes invalidate_lock itself. Some file systems, such as 9p, may do nothing here. */
	if (!filemap_range_has_page(mapping, PFN_PHYS(index), PFN_PHYS(index)))
		page_cache_sync_readahead(mapping, &source->readahead, source->opened, index,
					  last - index + 1);
	/*
	 * A hole punch or a truncation empties the page cache first, and frees the blocks
	 * afterwards. Without the lock, a read in between would bring their old data back.
	 */
	filemap_invalidate_lock_shared(mapping);
	if (PFN_PHYS(index) < i_size_read(mapping->host))
		folio = read_mapping_folio(mapping, index, source->opened);
	filemap_invalidate_unlock_shared(mapping);
	return IS_ERR(folio) ? NULL : folio;
}

/* Copy from within one page. Without ERMS, the copy would not survive a known memory error. */
static bool copy_part(struct lbr_cs_file *source, u64 offset, u64 end, void *buffer, size_t size)
{
	struct folio *folio = get_folio(source, PHYS_PFN(offset), PHYS_PFN(end - 1));
	struct page *page;
	bool copied;

	if (!folio)
		return false;
	page = folio_file_page(folio, PHYS_PFN(offset));
	copied = !PageHWPoison(page) &&
		 !copy_mc_to_kernel(buffer, page_address(page) + offset_in_page(offset), size);
	folio_put(folio);
	return copied;
}

bool lbr_cs_read_file(struct lbr_cs_file *source, u64 offset, void *buffer, size_t size)
{
	u64 file_size = source->contents->stamp.size, end = offset + size;

	if (offset > file_size || size > file_size - offset)
		return false;
	while (offset < end && !source->try_again) {
		size_t part = min_t(u64, end - offset, PAGE_SIZE - offset_in_page(offset));

		source->try_again = !copy_part(source, offset, end, buffer, part);
		buffer += part;
		offset += part;
		cond_resched();
	}
	return !source->try_again;
}

void *lbr_cs_alloc_table_part(struct lbr_cs_file *source, size_t size)
{
	void *part = lbr_cs_quota_alloc(size, source->urgency, &source->contents->bytes);

	source->try_again |= !part;
	return part;
}

/* A write in the same tick as the last would leave the time as it is. */
static bool is_just_changed(struct inode *inode, const struct lbr_cs_stamp *stamp)
{
	struct timespec64 age = timespec64_sub(current_time(inode), stamp->time);

	return !age.tv_sec && age.tv_nsec < TICK_NSEC;
}

/* Whether any change from now on will show in the stamp. */
static bool is_at_rest(struct inode *inode, const struct lbr_cs_stamp *stamp)
{
	if (is_just_changed(inode, stamp))
		schedule_timeout_idle(2);
	/* A write moves the time before it copies its data. */
	return !is_just_changed(inode, stamp) && !inode_is_locked(inode) &&
	       !atomic_read(&inode->i_dio_count) && !mapping_writably_mapped(inode->i_mapping);
}

/* DAX has no page cache, and hugetlbfs counts its pages in other units. */
static bool has_ordinary_pages(const struct inode *inode)
{
	return !IS_DAX(inode) && inode->i_sb->s_magic != HUGETLBFS_MAGIC;
}

static struct lbr_cs_contents *new_contents(const struct lbr_cs_stamp *stamp,
					    enum lbr_cs_urgency urgency)
{
	size_t bytes = 0;
	struct lbr_cs_contents *contents = lbr_cs_quota_alloc(sizeof(*contents), urgency, &bytes);

	if (contents)
		*contents = (struct lbr_cs_contents){ .stamp = *stamp, .bytes = bytes };
	return contents;
}

struct lbr_cs_contents *lbr_cs_read_contents(struct lbr_cs_code_file *file,
					     enum lbr_cs_urgency urgency)
{
	struct lbr_cs_file source = { file->inode->i_mapping, file->opened, NULL, urgency };
	struct lbr_cs_stamp stamp = lbr_cs_stamp(file);
	bool has_table;

	if (is_at_rest(file->inode, &stamp))
		source.contents = new_contents(&stamp, urgency);
	if (!source.contents)
		return NULL;
	file_ra_state_init(&source.readahead, source.mapping);
	has_table = has_ordinary_pages(file->inode) &&
		    lbr_cs_read_table(&source, &source.contents->table);
	source.try_again |= !lbr_cs_stamp_holds(file, &stamp);
	if (has_table && !source.try_again)
		return source.contents;
	lbr_cs_free_contents(source.contents);
	return source.try_again ? NULL : new_contents(&stamp, urgency);
}
