/* SPDX-License-Identifier: GPL-2.0 */
/* Read the numbers of DWARF from a file that may hold anything. Process context. */
#ifndef LBR_CS_UNWIND_STREAM_H
#define LBR_CS_UNWIND_STREAM_H

#include <linux/types.h>

#include "unwind/memory.h"

#define LBR_CS_STREAM_BUFFER	128

/* The formats of pointers in .eh_frame: how they are stored, and relative to what. */
#define DW_EH_PE_FORMAT		0x0f
#define DW_EH_PE_absptr		0x00
#define DW_EH_PE_udata4		0x03
#define DW_EH_PE_udata8		0x04
#define DW_EH_PE_sdata4		0x0b
#define DW_EH_PE_sdata8		0x0c
#define DW_EH_PE_BASE		0x70
#define DW_EH_PE_pcrel		0x10
#define DW_EH_PE_datarel	0x30

/**
 * struct lbr_cs_stream - a position in one segment of an ELF file
 * @file: the file
 * @bias: an address in the segment less its offset in the file
 * @address: of the next byte, as linked
 * @end: the address where reading fails
 * @failed: sticks after an error, when all reads give 0
 * @buffer_start: the address of @buffer
 * @buffer_size: valid bytes in @buffer
 * @buffer: read ahead
 */
struct lbr_cs_stream {
	struct lbr_cs_file *file;
	u64 bias;
	u64 address;
	u64 end;
	bool failed;
	u64 buffer_start;
	unsigned int buffer_size;
	u8 buffer[LBR_CS_STREAM_BUFFER];
};

u8 lbr_cs_stream_byte(struct lbr_cs_stream *stream);
u64 lbr_cs_stream_fixed(struct lbr_cs_stream *stream, unsigned int size);
u64 lbr_cs_stream_uleb(struct lbr_cs_stream *stream);
s64 lbr_cs_stream_sleb(struct lbr_cs_stream *stream);
u64 lbr_cs_stream_pointer(struct lbr_cs_stream *stream, u8 encoding);

#endif
