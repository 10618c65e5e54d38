/* SPDX-License-Identifier: GPL-2.0 */
/* A file's unwind table, as a sample sees it: a copy that never changes. */
#ifndef LBR_CS_UNWIND_TABLE_H
#define LBR_CS_UNWIND_TABLE_H

#include <linux/types.h>

#include "unwind/memory.h"

#define LBR_CS_MAX_CODE_SEGMENTS	4

/* As in .eh_frame_hdr. Both are relative to the table's @index_address. */
struct lbr_cs_index_entry {
	s32 start;
	s32 fde;
};

struct lbr_cs_segment {
	u64 offset, size, address;
};

/**
 * struct lbr_cs_table - .eh_frame, and how to find a function in it
 * @frames: the section's bytes
 * @frames_address: where they are linked
 * @frames_size: how many they are
 * @index: by start. A hostile file's is in any order, and points anywhere.
 * @index_address: what its entries are relative to
 * @count: entries in @index, at least 1
 * @code: the executable segments; unused ones are empty
 * @checkpoints: places within long FDEs where a lookup can start, by position in @frames
 * @nr_checkpoints: how many. Most files have none.
 */
struct lbr_cs_table {
	u8 *frames;
	u64 frames_address;
	u32 frames_size;
	struct lbr_cs_index_entry *index;
	u64 index_address;
	u32 count;
	struct lbr_cs_segment code[LBR_CS_MAX_CODE_SEGMENTS];
	struct lbr_cs_checkpoint *checkpoints;
	u32 nr_checkpoints;
};

/*
 * Process context: fill the zeroed @table from an ELF file, or return false.
 * Either way the caller frees @table->frames, @table->index and @table->checkpoints.
 */
bool lbr_cs_read_table(struct lbr_cs_file *file, struct lbr_cs_table *table);

/* The last step of that. It fails only for want of memory. */
bool lbr_cs_make_checkpoints(struct lbr_cs_file *file, struct lbr_cs_table *table);

#endif
