// SPDX-License-Identifier: GPL-2.0
/* The unwinder's view of memory and files (unwind/memory.h), from a recording. */
#include <errno.h>
#include <error.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#include "files.h"
#include "recording.h"

#define PAGE_OF(address)	((address) & -(u64)LBR_CS_PAGE_SIZE)
#define MAX_FILES		1024
/* Pages from the page cache get physical addresses above the guest's memory. */
#define FIRST_SPARE_PAGE	0x10000000000

struct mapping {
	struct lbr_cs_region region;
	struct lbr_cs_file *file;
};

/**
 * struct lbr_cs_memory - a process at the current sample
 * @space: which process
 * @budget: the sample's
 * @recorded: by address, the identities of the pages that the guest had mapped
 * @cached: the same, by space and address, for absent code that was read from its file
 * @contents: by physical page
 * @calls: the ring
 * @nr_calls: its entries
 * @region: the last answer of lbr_cs_region()
 */
struct lbr_cs_memory {
	u64 space;
	int *budget;
	GHashTable *recorded, *cached, *contents;
	struct lbr_cs_call calls[TRUTH_MAX_CALLS];
	unsigned int nr_calls;
	struct lbr_cs_region region;
};

static struct lbr_cs_memory process;
static struct mapping mappings[MAX_FILES];
static int nr_mappings;
static FILE *recording;

bool recording_has_ring = true, recording_has_tables = true;

_Static_assert(TRUTH_PRESENT == LBR_CS_PAGE_PRESENT && TRUTH_WRITABLE == LBR_CS_PAGE_WRITABLE &&
	       TRUTH_EXECUTABLE == LBR_CS_PAGE_EXECUTABLE && TRUTH_DIRTY == LBR_CS_PAGE_ANONYMOUS,
	       "a recorded page serves as an identity, with dirty for anonymous");

void recording_open(const char *path)
{
	recording = fopen(path, "r");
	if (!recording)
		error(1, errno, "cannot open %s", path);
	process.recorded = g_hash_table_new(NULL, NULL);
	process.cached = g_hash_table_new(NULL, NULL);
	process.contents = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static void set_content(u64 page, const void *data)
{
	g_hash_table_insert(process.contents, (void *)page, g_memdup2(data, LBR_CS_PAGE_SIZE));
}

const struct truth_sample *recording_advance(u64 number)
{
	static union {
		struct truth_sample sample;
		struct truth_mapping mapping;
		struct truth_content content;
	} record;
	static u64 samples_read;
	struct truth_header header;

	while (samples_read <= number) {
		if (!fread(&header, sizeof(header), 1, recording) || header.size > sizeof(record) ||
		    !fread(&record, header.size, 1, recording))
			error(1, 0, "the recording is damaged, or ends early");
		if (header.type == TRUTH_MAPPING)
			g_hash_table_insert(process.recorded, (void *)record.mapping.address,
					    (void *)record.mapping.page);
		else if (header.type == TRUTH_CONTENT)
			set_content(record.content.page, record.content.data);
		else
			samples_read++;
	}
	memcpy(process.calls, record.sample.ring, sizeof(process.calls));
	for (process.nr_calls = 0; process.nr_calls < TRUTH_MAX_CALLS; process.nr_calls++)
		if (!process.calls[process.nr_calls].from)
			break;
	return &record.sample;
}

struct lbr_cs_memory *recording_memory(u64 space, int *budget)
{
	process.budget = budget;
	process.space = space;
	return &process;
}

static void *private_key(const struct lbr_cs_memory *memory, u64 address)
{
	return (void *)(memory->space << 36 | address / LBR_CS_PAGE_SIZE);
}

static const struct mapping *find_mapping(u64 address)
{
	for (int i = 0; i < nr_mappings; i++)
		if (address - mappings[i].region.start < mappings[i].region.size)
			return &mappings[i];
	return NULL;
}

static u64 read_from_file(struct lbr_cs_memory *memory, u64 address)
{
	const struct mapping *mapping = find_mapping(address);
	static u64 spare = FIRST_SPARE_PAGE;
	u8 data[LBR_CS_PAGE_SIZE] = {};
	u64 page;

	if (!mapping || !mapping->file ||
	    pread(mapping->file->fd, data, sizeof(data), address - mapping->region.bias) <= 0)
		return 0;
	spare += LBR_CS_PAGE_SIZE;
	set_content(spare, data);
	page = spare | LBR_CS_PAGE_PRESENT | LBR_CS_PAGE_EXECUTABLE;
	g_hash_table_insert(memory->cached, private_key(memory, address), (void *)page);
	return page;
}

/* A page keeps the identity that it was first read with, also once the guest has touched it. */
u64 lbr_cs_page(struct lbr_cs_memory *memory, u64 address)
{
	if (address >> 47)
		return 0;
	return (u64)g_hash_table_lookup(memory->cached, private_key(memory, address)) ?:
	       (u64)g_hash_table_lookup(memory->recorded, (void *)PAGE_OF(address)) ?:
	       read_from_file(memory, PAGE_OF(address));
}

static bool copy(struct lbr_cs_memory *memory, u64 address, void *buffer, size_t size)
{
	size_t offset = address % LBR_CS_PAGE_SIZE, first = MIN(size, LBR_CS_PAGE_SIZE - offset);
	u64 page = lbr_cs_page(memory, address);
	const u8 *content = g_hash_table_lookup(memory->contents, (void *)PAGE_OF(page));

	if (!page)
		return false;
	memcpy(buffer, content + offset, first);
	return first == size || copy(memory, address + first, buffer + first, size - first);
}

bool lbr_cs_read(struct lbr_cs_memory *memory, u64 address, void *buffer, size_t size)
{
	/* As the module charges it. */
	*memory->budget -= 50 + 2 * size;
	return copy(memory, address, buffer, size);
}

bool lbr_cs_read_stack(struct lbr_cs_memory *memory, u64 address, u64 *word)
{
	return copy(memory, address, word, sizeof(*word));
}

const struct lbr_cs_region *lbr_cs_region(struct lbr_cs_memory *memory, u64 address)
{
	const struct mapping *mapping = find_mapping(address);
	struct lbr_cs_region *region = &memory->region;
	u64 page = lbr_cs_page(memory, address);

	*region = (struct lbr_cs_region){ PAGE_OF(address), LBR_CS_PAGE_SIZE };
	if (!(page & LBR_CS_PAGE_EXECUTABLE))
		region->kind = LBR_CS_REGION_NO_CODE;
	else if (mapping && recording_has_tables)
		return &mapping->region;
	else if (mapping)
		region->kind = mapping->region.kind;
	else
		region->kind = LBR_CS_REGION_GENERATED;
	return region;
}

unsigned int lbr_cs_read_hints(struct lbr_cs_memory *memory, const struct lbr_cs_call **calls)
{
	*calls = memory->calls;
	return recording_has_ring ? memory->nr_calls : 0;
}

void recording_add_file(u64 start, u64 size, u64 offset, const char *path)
{
	const struct lbr_cs_region vdso = { start, size, .kind = LBR_CS_REGION_SPECIAL };
	struct lbr_cs_file *file = file_get(path);

	if ((!file && strcmp(path, "[vdso]")) || nr_mappings == MAX_FILES)
		error(1, errno, "cannot add %s", path);
	mappings[nr_mappings++] =
		(struct mapping){ file ? file_region(file, start, size, offset) : vdso, file };
}

void recording_forget_files(void)
{
	nr_mappings = 0;
	g_hash_table_remove_all(process.cached);
}
