// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>

#include "unwind/table/stream.h"

static bool refill(struct lbr_cs_stream *stream)
{
	if (stream->address >= stream->end)
		return false;
	stream->buffer_start = stream->address;
	stream->buffer_size = min_t(u64, LBR_CS_STREAM_BUFFER, stream->end - stream->address);
	return lbr_cs_read_file(stream->file, stream->address - stream->bias, stream->buffer,
				stream->buffer_size);
}

u8 lbr_cs_stream_byte(struct lbr_cs_stream *stream)
{
	if (!stream->failed && stream->address - stream->buffer_start >= stream->buffer_size)
		stream->failed = !refill(stream);
	return stream->failed ? 0 : stream->buffer[stream->address++ - stream->buffer_start];
}

u64 lbr_cs_stream_fixed(struct lbr_cs_stream *stream, unsigned int size)
{
	unsigned int i;
	u64 value = 0;

	for (i = 0; i < size; i++)
		value |= (u64)lbr_cs_stream_byte(stream) << (8 * i);
	return value;
}

static u64 leb128(struct lbr_cs_stream *stream, bool is_signed)
{
	unsigned int shift;
	u64 value = 0;

	for (shift = 0; shift < 64 - 7; shift += 7) {
		u8 byte = lbr_cs_stream_byte(stream);

		value |= (u64)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		return is_signed && (byte & 0x40) ? value | ~0ULL << (shift + 7) : value;
	}
	stream->failed = true;
	return 0;
}

u64 lbr_cs_stream_uleb(struct lbr_cs_stream *stream)
{
	return leb128(stream, false);
}

s64 lbr_cs_stream_sleb(struct lbr_cs_stream *stream)
{
	return leb128(stream, true);
}

u64 lbr_cs_stream_pointer(struct lbr_cs_stream *stream, u8 encoding)
{
	u64 base = (encoding & DW_EH_PE_BASE) == DW_EH_PE_pcrel ? stream->address : 0;

	switch (encoding & DW_EH_PE_FORMAT) {
	case DW_EH_PE_sdata4:
		return base + (s32)lbr_cs_stream_fixed(stream, 4);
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
