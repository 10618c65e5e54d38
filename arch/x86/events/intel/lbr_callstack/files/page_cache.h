/* SPDX-License-Identifier: GPL-2.0 */
/* Read one file's unwind table out of the page cache. */
#ifndef LBR_CS_PAGE_CACHE_H
#define LBR_CS_PAGE_CACHE_H

#include "files/code_files.h"
#include "files/quota.h"

/* Whether reading @inode takes an open file, as on network file systems. */
bool lbr_cs_read_needs_open_file(struct inode *inode);

/*
 * The caller holds @file's inode. This may wait for its disk. Return NULL if it is worth
 * trying again later, and contents without a table if it is not.
 */
struct lbr_cs_contents *lbr_cs_read_contents(struct lbr_cs_code_file *file,
					     enum lbr_cs_urgency urgency);

#endif
