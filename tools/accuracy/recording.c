// SPDX-License-Identifier: GPL-2.0
/* The unwinder's view of memory and files (unwind/memory.h), from a recording. */
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#include "recording.h"

#define PAGE_OF(address)	((address) & -(u64)LBR_CS_PAGE_SIZE)
#define MAX_FILES		1024
#define MAX_REQUESTS		128
/* Linux maps in an aligned window of a file's pages at each fault. */
#define FAULT_AROUND		(16 * LBR_CS_PAGE_SIZE)
/* Pages that are mapped in get physical addresses above the guest's memory. */
#define FIRST_SPARE_PAGE	0x10000000000

struct lbr_cs_file {
	u64 start, size, offset;
	int fd;
};

/**
 * struct lbr_cs_memory - a process at the current sample
 * @space: which process
 * @recorded: by address, the identities of the pages that the guest had mapped
 * @mapped_in: the same, by space and address, for those that the unwinder asked for
 * @contents: by physical page
 */
struct lbr_cs_memory {
	u64 space;
	GHashTable *recorded, *mapped_in, *contents;
};

static struct lbr_cs_memory process;
static struct lbr_cs_file files[MAX_FILES];
static struct { u64 address, page; } requests[MAX_REQUESTS];
static int nr_files, nr_requests;
static FILE *recording;

_Static_assert(TRUTH_PRESENT == LBR_CS_PAGE_PRESENT && TRUTH_WRITABLE == LBR_CS_PAGE_WRITABLE &&
	       TRUTH_EXECUTABLE == LBR_CS_PAGE_EXECUTABLE && TRUTH_DIRTY == LBR_CS_PAGE_ANONYMOUS,
	       "a recorded page serves as an identity, with dirty for anonymous");

void recording_open(const char *path)
{
	recording = fopen(path, "r");
	if (!recording)
		error(1, errno, "cannot open %s", path);
	process.recorded = g_hash_table_new(NULL, NULL);
	process.mapped_in = g_hash_table_new(NULL, NULL);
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
	return &record.sample;
}

struct lbr_cs_memory *recording_memory(u64 space)
{
	process.space = space;
	return &process;
}

static void *private_key(const struct lbr_cs_memory *memory, u64 address)
{
	return (void *)(memory->space << 36 | address / LBR_CS_PAGE_SIZE);
}

/* A page keeps the identity that it was mapped in with, also once the guest has touched it. */
u64 lbr_cs_page(struct lbr_cs_memory *memory, u64 address)
{
	void *page = g_hash_table_lookup(memory->mapped_in, private_key(memory, address));

	if (address >> 47)
		return 0;
	return (u64)(page ?: g_hash_table_lookup(memory->recorded, (void *)PAGE_OF(address)));
}

bool lbr_cs_read(struct lbr_cs_memory *memory, u64 address, void *buffer, size_t size)
{
	size_t offset = address % LBR_CS_PAGE_SIZE, first = MIN(size, LBR_CS_PAGE_SIZE - offset);
	u64 page = lbr_cs_page(memory, address);
	const u8 *content = g_hash_table_lookup(memory->contents, (void *)PAGE_OF(page));

	if (!page)
		return false;
	memcpy(buffer, content + offset, first);
	return first == size || lbr_cs_read(memory, address + first, buffer + first, size - first);
}

bool lbr_cs_read_stack(struct lbr_cs_memory *memory, u64 address, u64 *word)
{
	return lbr_cs_read(memory, address, word, sizeof(*word));
}

bool lbr_cs_read_file(struct lbr_cs_file *file, u64 offset, void *buffer, size_t size)
{
	return pread(file->fd, buffer, size, offset) == size;
}

void recording_add_file(u64 start, u64 size, u64 offset, const char *path)
{
	int fd = open(path, O_RDONLY);

	if (fd < 0 || nr_files == MAX_FILES)
		error(1, errno, "cannot add %s", path);
	files[nr_files++] = (struct lbr_cs_file){ start, size, offset, fd };
}

void recording_forget_files(void)
{
	while (nr_files)
		close(files[--nr_files].fd);
	g_hash_table_remove_all(process.mapped_in);
}

static void request(u64 address, u64 page)
{
	if (nr_requests < MAX_REQUESTS) {
		requests[nr_requests].address = address;
		requests[nr_requests++].page = page;
	}
}

void lbr_cs_want_page(struct lbr_cs_memory *memory, u64 address)
{
	request(address, 0);
}

void lbr_cs_want_study(struct lbr_cs_memory *memory, u64 address, u64 page)
{
	if (page)
		request(address, page);
}

static void map_in(const struct lbr_cs_file *file, u64 address)
{
	static u64 spare = FIRST_SPARE_PAGE;
	u8 data[LBR_CS_PAGE_SIZE] = {};

	if (address - file->start >= file->size || lbr_cs_page(&process, address) ||
	    pread(file->fd, data, sizeof(data), file->offset + address - file->start) <= 0)
		return;
	spare += LBR_CS_PAGE_SIZE;
	set_content(spare, data);
	g_hash_table_insert(process.mapped_in, private_key(&process, address),
			    (void *)(spare | LBR_CS_PAGE_PRESENT | LBR_CS_PAGE_EXECUTABLE));
}

static void serve(struct lbr_cs_cache *cache, struct lbr_cs_file *file, u64 address, u64 page)
{
	if (page) {
		lbr_cs_study(cache, file, process.space, address, page,
			     file->offset + address - file->start);
	} else if (!lbr_cs_page(&process, address)) {
		for (u64 at = 0; at < FAULT_AROUND; at += LBR_CS_PAGE_SIZE)
			map_in(file, address - address % FAULT_AROUND + at);
	}
}

void recording_serve_requests(struct lbr_cs_cache *cache)
{
	for (int i = 0; i < nr_requests; i++) {
		for (struct lbr_cs_file *file = files; file < files + nr_files; file++) {
			if (requests[i].address - file->start < file->size) {
				serve(cache, file, requests[i].address, requests[i].page);
				break;
			}
		}
	}
	nr_requests = 0;
}
