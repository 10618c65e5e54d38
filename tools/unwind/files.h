/* SPDX-License-Identifier: GPL-2.0 */
/* Files and their tables for host programs: the file functions of unwind/memory.h. */
#ifndef UNWIND_FILES_H
#define UNWIND_FILES_H

#include "unwind/table/table.h"

struct lbr_cs_file {
	char *path;
	int fd;
	u32 id;
	bool has_table;
	struct lbr_cs_table table;
	struct lbr_cs_file *next;
};

/* Open and read each path once. Return NULL if it cannot be opened. */
struct lbr_cs_file *file_get(const char *path);

/* @file is mapped at @start from @offset on. */
struct lbr_cs_region file_region(const struct lbr_cs_file *file, u64 start, u64 size, u64 offset);

#endif
