// SPDX-License-Identifier: GPL-2.0
/* The reader of unwind tables on any file. It asks about code around the entry point. */
#include <assert.h>
#include <elf.h>
#include <string.h>

#include "unwind/table/cfi.h"
#include "unwind/table/elf.h"

/* Two records of the largest size, read in the least useful way, and the headers. */
#define MAX_READS	20000
#define REACH		256

struct lbr_cs_file {
	const u8 *bytes;
	size_t size;
	unsigned int reads;
};

bool lbr_cs_read_file(struct lbr_cs_file *file, u64 offset, void *buffer, size_t size)
{
	assert(++file->reads < MAX_READS);
	if (offset > file->size || size > file->size - offset)
		return false;
	memcpy(buffer, file->bytes + offset, size);
	return true;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct lbr_cs_file file = { data, size };
	Elf64_Ehdr header;

	if (!lbr_cs_read_file(&file, 0, &header, sizeof(header)))
		return 0;
	for (u64 step = 0; step < REACH; step += 13) {
		struct lbr_cs_stream stream;
		struct lbr_cs_row row;
		u64 address;

		file.reads = 0;
		if (lbr_cs_find_fde(&file, header.e_entry + step, &stream, &address) &&
		    lbr_cs_cfi_row(&stream, address, &row))
			assert(row.rule.kind != LBR_CS_RULE_NONE &&
			       row.rule.base <= LBR_CS_NR_REGS);
	}
	return 0;
}
