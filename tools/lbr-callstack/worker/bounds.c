// SPDX-License-Identifier: GPL-2.0
/*
 * Where functions begin and end, by the unwind table, which stripping leaves.
 *
 * libdw finds an address's rule, but not its FDE. So this reads the two fields of an FDE that
 * it needs, in the one encoding that compilers use for them: 32 bits, relative to the field.
 */
#include <elfutils/libdw.h>

#include "worker.h"

/* The version and encodings with which every linker begins .eh_frame_hdr. */
#define INDEX_HEADER	"\x01\x1b\x03\x3b"
/* An FDE's length and the pointer to its CIE come before the range. */
#define FDE_RANGE_OFFSET	8

struct index_entry {
	s32 function, fde;
} __attribute__((packed));

/* The bytes from @address to the end of its segment. */
static struct cursor bytes_at(Elf *elf, u64 address)
{
	struct cursor file = {};
	GElf_Phdr load;

	file.at = (u8 *)elf_rawfile(elf, &file.left);
	for (int i = 0; gelf_getphdr(elf, i, &load); i++) {
		if (load.p_type == PT_LOAD && address - load.p_vaddr < load.p_filesz) {
			take(&file, load.p_offset + address - load.p_vaddr, 1);
			return file;
		}
	}
	return (struct cursor){};
}

static void note_function(struct query *query, u64 start, u32 size)
{
	if (query->address - start < size) {
		query->in_table = true;
		query->function_start = start;
	}
}

static bool search_index(Elf *elf, u64 base, struct queries *queries)
{
	struct cursor index = bytes_at(elf, base);
	const char *header = take(&index, 4, 1);
	const struct index_entry *entries;
	u32 count;

	take_u32(&index);
	count = take_u32(&index);
	entries = take(&index, count, sizeof(*entries));
	if (index.overrun || memcmp(header, INDEX_HEADER, 4))
		return false;

	for (size_t i = 0; i < queries->count; i++) {
		struct query *query = &queries->items[i];
		u32 low = 0, high = count;
		struct cursor range;
		u64 field, start;

		while (low < high) {
			u32 middle = low + (high - low) / 2;

			if (base + entries[middle].function <= query->address)
				low = middle + 1;
			else
				high = middle;
		}
		if (!low)
			continue;
		field = base + entries[low - 1].fde + FDE_RANGE_OFFSET;
		range = bytes_at(elf, field);
		start = field + (s32)take_u32(&range);
		/* An FDE in another encoding would not repeat the index's start like this. */
		if (start == base + entries[low - 1].function)
			note_function(query, start, take_u32(&range));
	}
	return true;
}

/* A static program has no index. */
static void scan_table(Elf *elf, struct queries *queries)
{
	const u8 *identity = (u8 *)elf_getident(elf, NULL);
	Dwarf_Off offset = 0, next;
	Dwarf_CFI_Entry entry;
	GElf_Shdr header;
	Elf_Data *table = elf_rawdata(find_section(elf, ".eh_frame", &header), NULL);

	for (; table && !dwarf_next_cfi(identity, table, true, offset, &next, &entry);
	     offset = next) {
		struct cursor range;
		u64 start;
		u32 size;

		if (dwarf_cfi_cie_p(&entry))
			continue;
		range = (struct cursor){ entry.fde.start, entry.fde.end - entry.fde.start };
		start = header.sh_addr + (range.at - (u8 *)table->d_buf);
		start += (s32)take_u32(&range);
		size = take_u32(&range);
		for (size_t i = first_query_from(queries, start);
		     i < queries->count && queries->items[i].address - start < size; i++)
			note_function(&queries->items[i], start, size);
	}
}

void find_function_bounds(Elf *elf, struct queries *queries)
{
	GElf_Phdr index;

	for (int i = 0; gelf_getphdr(elf, i, &index); i++)
		if (index.p_type == PT_GNU_EH_FRAME && search_index(elf, index.p_vaddr, queries))
			return;
	scan_table(elf, queries);
}
