/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Read the numbers of DWARF from bytes that may hold anything. The position never
 * passes the end, not even speculatively, and the byte at the end must exist.
 */
#ifndef LBR_CS_UNWIND_STREAM_H
#define LBR_CS_UNWIND_STREAM_H

#include <linux/nospec.h>
#include <linux/string.h>
#include <linux/types.h>

/* The formats of pointers in .eh_frame: how they are stored, and relative to what. */
#define DW_EH_PE_FORMAT		0x0f
#define DW_EH_PE_absptr		0x00
#define DW_EH_PE_uleb128	0x01
#define DW_EH_PE_udata2		0x02
#define DW_EH_PE_udata4		0x03
#define DW_EH_PE_udata8		0x04
#define DW_EH_PE_sleb128	0x09
#define DW_EH_PE_sdata2		0x0a
#define DW_EH_PE_sdata4		0x0b
#define DW_EH_PE_sdata8		0x0c
#define DW_EH_PE_BASE		0x70
#define DW_EH_PE_pcrel		0x10
#define DW_EH_PE_datarel	0x30

/* What a buffer needs behind its last byte: numbers are loaded whole. */
#define LBR_CS_STREAM_PADDING	8

/**
 * struct lbr_cs_stream - a position in a buffer
 * @next: the next byte
 * @end: where reading fails
 * @failed: sticks after an error. What was read since is of no use.
 */
struct lbr_cs_stream {
	const u8 *next, *end;
	bool failed;
};

static __always_inline void lbr_cs_stream_skip(struct lbr_cs_stream *stream, u64 size)
{
	u64 left = stream->end - stream->next;

	stream->failed |= size > left;
	stream->next += size & array_index_mask_nospec(size, left + 1);
}

/* Return the next @size bytes as a stream of their own, and go past them. */
static __always_inline struct lbr_cs_stream lbr_cs_stream_take(struct lbr_cs_stream *stream,
							       u64 size)
{
	const u8 *start = stream->next;

	lbr_cs_stream_skip(stream, size);
	return (struct lbr_cs_stream){ start, stream->next, stream->failed };
}

static __always_inline u8 lbr_cs_stream_byte(struct lbr_cs_stream *stream)
{
	u8 byte = *stream->next;

	stream->failed |= stream->next == stream->end;
	/* Not "!=", which the compiler drops after a branch on the same. */
	stream->next += stream->next < stream->end;
	return byte;
}

/* @size is from 1 to 8. */
static __always_inline u64 lbr_cs_stream_fixed(struct lbr_cs_stream *stream, unsigned int size)
{
	u64 value;

	memcpy(&value, stream->next, sizeof(value));
	lbr_cs_stream_skip(stream, size);
	return value & ~0ULL >> (64 - 8 * size);
}

static __always_inline s64 lbr_cs_stream_signed(struct lbr_cs_stream *stream, unsigned int size)
{
	return (s64)(lbr_cs_stream_fixed(stream, size) << (64 - 8 * size)) >> (64 - 8 * size);
}

static __always_inline u64 lbr_cs_stream_leb(struct lbr_cs_stream *stream, bool is_signed)
{
	u8 byte = lbr_cs_stream_byte(stream);
	unsigned int shift = 7;
	u64 value = byte & 0x7f;

	if (unlikely(byte & 0x80)) {
		do {
			byte = lbr_cs_stream_byte(stream);
			value |= (u64)(byte & 0x7f) << shift;
			shift += 7;
		} while ((byte & 0x80) && shift < 64);
		stream->failed |= byte >> 7;
	}
	return is_signed && (byte & 0x40) && shift < 64 ? value | ~0ULL << shift : value;
}

#define lbr_cs_stream_uleb(stream)	lbr_cs_stream_leb(stream, false)
#define lbr_cs_stream_sleb(stream)	((s64)lbr_cs_stream_leb(stream, true))

/* @bias is the linked address of a byte, less its address in the buffer. */
static inline u64 lbr_cs_stream_pointer(struct lbr_cs_stream *stream, u8 encoding, u64 bias)
{
	u64 base = (encoding & DW_EH_PE_BASE) == DW_EH_PE_pcrel ? (u64)stream->next + bias : 0;

	if (likely((encoding & DW_EH_PE_FORMAT) == DW_EH_PE_sdata4))
		return base + lbr_cs_stream_signed(stream, 4);
	switch (encoding & DW_EH_PE_FORMAT) {
	case DW_EH_PE_uleb128:
	case DW_EH_PE_sleb128:
		return base + lbr_cs_stream_leb(stream, encoding & 8);
	case DW_EH_PE_udata2:
		return base + lbr_cs_stream_fixed(stream, 2);
	case DW_EH_PE_sdata2:
		return base + lbr_cs_stream_signed(stream, 2);
	case DW_EH_PE_udata4:
		return base + lbr_cs_stream_fixed(stream, 4);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return base + lbr_cs_stream_fixed(stream, 8);
	default:
		stream->failed = true;
		return 0;
	}
}

#endif
