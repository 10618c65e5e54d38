// SPDX-License-Identifier: GPL-2.0
/* Copy an ELF file's .eh_frame, and its index or what it takes to make one. Process context. */
#include <linux/elf.h>
#include <linux/minmax.h>
#include <linux/sched.h>
#include <linux/sort.h>
#include <linux/string.h>

#include "unwind/table/cfi.h"

/* Linux runs no program with more. */
#define MAX_SEGMENTS	(65536 / sizeof(struct elf64_phdr))
#define MAX_SIZE	(1024U << 20)
#define HEADER_VERSION	1
/* Four bytes, and two pointers of any format. */
#define HEADER_SIZE	24
#define SECTION_NAME	".eh_frame"

struct elf {
	struct lbr_cs_file *file;
	struct elf64_hdr header;
};

static bool read_header(struct elf *elf)
{
	const struct elf64_hdr *header = &elf->header;

	return lbr_cs_read_file(elf->file, 0, &elf->header, sizeof(*header)) &&
	       !memcmp(header->e_ident, ELFMAG, SELFMAG) &&
	       header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_machine == EM_X86_64 &&
	       header->e_phentsize == sizeof(struct elf64_phdr) && header->e_phnum <= MAX_SEGMENTS;
}

static bool read_segment(const struct elf *elf, unsigned int index, struct elf64_phdr *segment)
{
	return index < elf->header.e_phnum &&
	       lbr_cs_read_file(elf->file, elf->header.e_phoff + index * sizeof(*segment), segment,
				sizeof(*segment));
}

static bool read_section(const struct elf *elf, unsigned int index, struct elf64_shdr *section)
{
	return index < elf->header.e_shnum &&
	       lbr_cs_read_file(elf->file, elf->header.e_shoff + index * sizeof(*section), section,
				sizeof(*section));
}

/* What is left of the loaded segment that holds @address. */
static bool locate(const struct elf *elf, u64 address, struct lbr_cs_segment *rest)
{
	struct elf64_phdr segment;
	unsigned int i;

	for (i = 0; read_segment(elf, i, &segment); i++) {
		u64 skipped = address - segment.p_vaddr;

		if (segment.p_type != PT_LOAD || skipped >= segment.p_filesz)
			continue;
		*rest = (struct lbr_cs_segment){
			segment.p_offset + skipped, segment.p_filesz - skipped, address
		};
		return true;
	}
	return false;
}

/* Segments that lie in the file as they do in memory share one of the table's few places. */
static void note_code(struct lbr_cs_table *table, const struct elf64_phdr *segment)
{
	struct lbr_cs_segment *code;

	for (code = table->code; code < table->code + LBR_CS_MAX_CODE_SEGMENTS; code++) {
		if (!code->size)
			*code = (struct lbr_cs_segment){ segment->p_offset, 0, segment->p_vaddr };
		if (segment->p_offset >= code->offset &&
		    segment->p_offset - code->offset == segment->p_vaddr - code->address &&
		    (code + 1 == table->code + LBR_CS_MAX_CODE_SEGMENTS || !code[1].size)) {
			code->size = segment->p_offset + segment->p_filesz - code->offset;
			return;
		}
	}
}

/* Note the code, and return where .eh_frame_hdr is linked, or 0. */
static u64 read_segments(const struct elf *elf, struct lbr_cs_table *table)
{
	struct elf64_phdr segment;
	unsigned int i;
	u64 header = 0;

	for (i = 0; read_segment(elf, i, &segment); i++) {
		if (segment.p_type == PT_GNU_EH_FRAME)
			header = segment.p_vaddr;
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			note_code(table, &segment);
	}
	return header;
}

/* The last byte is tried first, so that a false size costs no memory. */
static void *alloc_for(const struct elf *elf, u64 offset, u64 size)
{
	u8 last;

	if (!size || size > MAX_SIZE || !lbr_cs_read_file(elf->file, offset + size - 1, &last, 1))
		return NULL;
	return lbr_cs_alloc_table_part(elf->file, size + LBR_CS_STREAM_PADDING);
}

static bool copy_frames(const struct elf *elf, const struct lbr_cs_segment *frames,
			struct lbr_cs_table *table)
{
	table->frames = alloc_for(elf, frames->offset, frames->size);
	if (!table->frames)
		return false;
	table->frames_address = frames->address;
	table->frames_size = frames->size;
	memset(table->frames + frames->size, 0, LBR_CS_STREAM_PADDING);
	return lbr_cs_read_file(elf->file, frames->offset, table->frames, frames->size);
}

/* Where .eh_frame_hdr's sorted entries lie, and where .eh_frame starts. */
static bool read_index_header(const struct elf *elf, u64 address, struct lbr_cs_segment *index,
			      struct lbr_cs_segment *frames)
{
	u8 bytes[HEADER_SIZE + LBR_CS_STREAM_PADDING] = {};
	struct lbr_cs_stream stream = { bytes + 4, bytes + HEADER_SIZE };
	u64 start, count;

	if (!locate(elf, address, index) ||
	    !lbr_cs_read_file(elf->file, index->offset, bytes,
			      min_t(u64, HEADER_SIZE, index->size)))
		return false;
	start = lbr_cs_stream_pointer(&stream, bytes[1], address - (u64)bytes);
	count = lbr_cs_stream_pointer(&stream, bytes[2], 0);
	index->offset += stream.next - bytes;
	index->size = count * sizeof(struct lbr_cs_index_entry);
	return !stream.failed && bytes[0] == HEADER_VERSION && count && count < MAX_SIZE &&
	       bytes[3] == (DW_EH_PE_datarel | DW_EH_PE_sdata4) && locate(elf, start, frames);
}

/* Nothing gives the size of .eh_frame but its last FDE, since section headers are optional. */
static bool trim_to_last_fde(const struct elf *elf, const struct lbr_cs_table *table,
			     struct lbr_cs_segment *frames)
{
	u64 last = 0;
	u32 i, length;

	for (i = 0; i < table->count; i++) {
		u64 offset = table->index_address + table->index[i].fde - frames->address;

		if (offset > last && offset < frames->size)
			last = offset;
		if (i % 4096 == 0)
			cond_resched();
	}
	if (!lbr_cs_read_file(elf->file, frames->offset + last, &length, sizeof(length)))
		return false;
	frames->size = min_t(u64, frames->size, last + sizeof(length) + length);
	return true;
}

static bool copy_with_index(const struct elf *elf, const struct lbr_cs_segment *index,
			    struct lbr_cs_segment *frames, struct lbr_cs_table *table)
{
	table->index = alloc_for(elf, index->offset, index->size);
	table->index_address = index->address;
	table->count = index->size / sizeof(*table->index);
	return table->index &&
	       lbr_cs_read_file(elf->file, index->offset, table->index, index->size) &&
	       trim_to_last_fde(elf, table, frames) && copy_frames(elf, frames, table);
}

static bool find_section(const struct elf *elf, struct lbr_cs_segment *frames)
{
	struct elf64_shdr names, section;
	char name[sizeof(SECTION_NAME)];
	unsigned int i;

	if (!read_section(elf, elf->header.e_shstrndx, &names))
		return false;
	for (i = 0; read_section(elf, i, &section); i++) {
		*frames = (struct lbr_cs_segment){
			section.sh_offset, section.sh_size, section.sh_addr
		};
		if (section.sh_type != SHT_NOBITS &&
		    lbr_cs_read_file(elf->file, names.sh_offset + section.sh_name, name,
				     sizeof(name)) && !memcmp(name, SECTION_NAME, sizeof(name)))
			return true;
	}
	return false;
}

/* Count the FDEs, and enter them if there is an index to fill. */
static u32 list_fdes(struct lbr_cs_table *table)
{
	u32 count = 0, length;
	u64 offset;

	for (offset = 0; offset < table->frames_size; offset += sizeof(length) + length) {
		struct lbr_cs_fde fde;
		s64 start;

		memcpy(&length, table->frames + offset, sizeof(length));
		cond_resched();
		if (!lbr_cs_open_fde(table, offset, &fde) || !fde.size)
			continue;
		start = fde.start - table->frames_address;
		if (start != (s32)start)
			continue;
		if (table->index)
			table->index[count] = (struct lbr_cs_index_entry){ start, offset };
		count++;
	}
	return count;
}

static int compare_starts(const void *left, const void *right)
{
	const struct lbr_cs_index_entry *a = left, *b = right;

	/* The file decides how long the sort takes. */
	cond_resched();
	return (a->start > b->start) - (a->start < b->start);
}

/* Static programs have no .eh_frame_hdr. */
static bool make_index(const struct elf *elf, struct lbr_cs_table *table)
{
	table->index_address = table->frames_address;
	table->count = list_fdes(table);
	if (table->count)
		table->index = lbr_cs_alloc_table_part(elf->file,
						       table->count * sizeof(*table->index));
	if (!table->index)
		return false;
	list_fdes(table);
	sort(table->index, table->count, sizeof(*table->index), compare_starts, NULL);
	return true;
}

bool lbr_cs_read_table(struct lbr_cs_file *file, struct lbr_cs_table *table)
{
	struct lbr_cs_segment index, frames;
	struct elf elf = { file };
	u64 header;

	if (!read_header(&elf))
		return false;
	header = read_segments(&elf, table);
	if (header && read_index_header(&elf, header, &index, &frames))
		return copy_with_index(&elf, &index, &frames, table) &&
		       lbr_cs_make_checkpoints(file, table);
	return find_section(&elf, &frames) && copy_frames(&elf, &frames, table) &&
	       make_index(&elf, table) && lbr_cs_make_checkpoints(file, table);
}
