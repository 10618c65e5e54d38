/* SPDX-License-Identifier: GPL-2.0 */
/* What tells one state of a file's contents from every other. */
#ifndef LBR_CS_STAMP_H
#define LBR_CS_STAMP_H

#include <linux/fs.h>

#include "compat.h"

/**
 * struct lbr_cs_stamp - a file, as it was at one time
 * @inode: holds no reference. Follow it only by way of a live record.
 * @ino: tells a later inode at the same address
 * @ctime: in nanoseconds. Every write and truncation moves it.
 * @size: in bytes
 */
struct lbr_cs_stamp {
	struct inode *inode;
	u64 ino;
	s64 ctime;
	loff_t size;
};

/* Any context. A torn time makes a stamp that matches none. */
static inline struct lbr_cs_stamp lbr_cs_stamp(struct inode *inode)
{
	struct timespec64 ctime = inode_get_ctime(inode);

	return (struct lbr_cs_stamp){
		inode, inode->i_ino, ctime.tv_sec * NSEC_PER_SEC + ctime.tv_nsec, i_size_read(inode)
	};
}

static inline bool lbr_cs_same_stamp(const struct lbr_cs_stamp *a, const struct lbr_cs_stamp *b)
{
	return a->inode == b->inode && a->ino == b->ino && a->ctime == b->ctime &&
	       a->size == b->size;
}

static inline bool lbr_cs_stamp_holds(const struct lbr_cs_stamp *stamp)
{
	struct lbr_cs_stamp now = lbr_cs_stamp(stamp->inode);

	return lbr_cs_same_stamp(stamp, &now);
}

#endif
