// SPDX-License-Identifier: GPL-2.0
/* From an offset in an ELF file to the description of the function there. */
#include <linux/elf.h>
#include <linux/string.h>

#include "unwind/table/elf.h"

#define MAX_SEGMENTS	32
#define TABLE_VERSION	1

/* An entry of .eh_frame_hdr's sorted table. Both are relative to the section. */
struct table_entry {
	s32 start;
	s32 fde;
};

struct segments {
	struct lbr_cs_file *file;
	u64 offset;
	unsigned int count;
};

static bool read_header(struct lbr_cs_file *file, struct segments *segments)
{
	struct elf64_hdr header;

	if (!lbr_cs_read_file(file, 0, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_machine != EM_X86_64 || header.e_phentsize != sizeof(struct elf64_phdr))
		return false;
	*segments = (struct segments){ file, header.e_phoff, header.e_phnum };
	return segments->count <= MAX_SEGMENTS;
}

static bool read_segment(const struct segments *segments, unsigned int index,
			 struct elf64_phdr *segment)
{
	return index < segments->count &&
	       lbr_cs_read_file(segments->file, segments->offset + index * sizeof(*segment),
				segment, sizeof(*segment));
}

/* Where the code at @offset and .eh_frame_hdr are linked. */
static bool find_addresses(const struct segments *segments, u64 offset, u64 *code, u64 *table)
{
	bool has_code = false, has_table = false;
	struct elf64_phdr segment;
	unsigned int i;

	for (i = 0; !(has_code && has_table) && read_segment(segments, i, &segment); i++) {
		if (segment.p_type == PT_GNU_EH_FRAME) {
			*table = segment.p_vaddr;
			has_table = true;
		} else if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
			   offset - segment.p_offset < segment.p_filesz) {
			*code = segment.p_vaddr + (offset - segment.p_offset);
			has_code = true;
		}
	}
	return has_code && has_table;
}

/* Point @stream at @address. */
static bool seek(const struct segments *segments, struct lbr_cs_stream *stream, u64 address)
{
	struct elf64_phdr segment;
	unsigned int i;

	for (i = 0; read_segment(segments, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_filesz)
			continue;
		stream->file = segments->file;
		stream->bias = segment.p_vaddr - segment.p_offset;
		stream->address = address;
		stream->end = segment.p_vaddr + segment.p_filesz;
		stream->failed = false;
		stream->buffer_start = 0;
		stream->buffer_size = 0;
		return true;
	}
	return false;
}

/* The last entry that starts at or before @code. @stream is at the table's header. */
static bool search_table(struct lbr_cs_stream *stream, u64 code, u64 *fde)
{
	u64 section = stream->address;
	u8 version = lbr_cs_stream_byte(stream), frames_encoding = lbr_cs_stream_byte(stream);
	u8 count_encoding = lbr_cs_stream_byte(stream), encoding = lbr_cs_stream_byte(stream);
	struct table_entry entry;
	u32 low = 0, high;

	lbr_cs_stream_pointer(stream, frames_encoding);
	high = lbr_cs_stream_pointer(stream, count_encoding);
	if (stream->failed || version != TABLE_VERSION ||
	    encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return false;

	while (low < high) {
		u32 middle = low + (high - low) / 2;
		u64 offset = stream->address - stream->bias + (u64)middle * sizeof(entry);

		if (!lbr_cs_read_file(stream->file, offset, &entry, sizeof(entry)))
			return false;
		if (section + entry.start <= code) {
			*fde = section + entry.fde;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return low > 0;
}

/*
 * Point @stream at the only FDE that can cover the code at @offset in @file,
 * and set @address to where that code is linked.
 */
bool lbr_cs_find_fde(struct lbr_cs_file *file, u64 offset, struct lbr_cs_stream *stream,
		     u64 *address)
{
	struct segments segments;
	u64 table = 0, fde = 0;

	return read_header(file, &segments) && find_addresses(&segments, offset, address, &table) &&
	       seek(&segments, stream, table) && search_table(stream, *address, &fde) &&
	       seek(&segments, stream, fde);
}
