// SPDX-License-Identifier: GPL-2.0
#define _GNU_SOURCE
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <linux/minmax.h>

#include "files.h"
#include "process.h"

#define MAX_MAPPINGS	512
#define COPIES		1024

struct mapping {
	u64 start, end, offset;
	char permissions[5];
	char path[256];
};

struct copy {
	u64 page, epoch;
	u8 bytes[LBR_CS_PAGE_SIZE];
};

struct lbr_cs_memory {
	pid_t pid;
	int mem;
	u64 steps, system_calls;
	int nr_mappings;
	struct mapping mappings[MAX_MAPPINGS];
	struct lbr_cs_region region;
	bool has_tables;
	const struct lbr_cs_call *calls;
	unsigned int nr_calls;
	struct copy copies[COPIES];
};

static FILE *open_proc(pid_t pid, const char *name)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	file = fopen(path, "r");
	if (!file)
		error(2, errno, "%s", path);
	return file;
}

static void read_mappings(struct lbr_cs_memory *memory)
{
	FILE *maps = open_proc(memory->pid, "maps");
	char line[512];

	memory->nr_mappings = 0;
	while (memory->nr_mappings < MAX_MAPPINGS && fgets(line, sizeof(line), maps)) {
		struct mapping *m = &memory->mappings[memory->nr_mappings];

		m->path[0] = 0;
		if (sscanf(line, "%llx-%llx %4s %llx %*s %*s %255[^\n]", &m->start, &m->end,
			   m->permissions, &m->offset, m->path) >= 4 && m->permissions[0] == 'r')
			memory->nr_mappings++;
	}
	fclose(maps);
}

struct lbr_cs_memory *process_open(pid_t pid)
{
	struct lbr_cs_memory *memory = calloc(1, sizeof(*memory));

	if (!memory)
		error(2, errno, "cannot allocate");
	memory->pid = pid;
	memory->mem = fileno(open_proc(pid, "mem"));
	process_has_run(memory, true);
	return memory;
}

void process_has_run(struct lbr_cs_memory *memory, bool system_call)
{
	memory->steps++;
	if (system_call) {
		memory->system_calls = ++memory->steps;
		read_mappings(memory);
	}
}

u64 process_start_stack(struct lbr_cs_memory *memory)
{
	const int field = 28;
	FILE *stat = open_proc(memory->pid, "stat");
	char line[1024] = "", *next;

	next = fgets(line, sizeof(line), stat) ? strrchr(line, ')') : NULL;
	fclose(stat);
	for (int i = 2; next && i < field; i++)
		next = strchr(next + 1, ' ');
	if (!next)
		error(2, 0, "cannot find the start of the stack");
	return strtoull(next, NULL, 10);
}

static const struct mapping *find(const struct lbr_cs_memory *memory, u64 address)
{
	for (int i = 0; i < memory->nr_mappings; i++)
		if (address < memory->mappings[i].end)
			return address >= memory->mappings[i].start ? &memory->mappings[i] : NULL;
	return NULL;
}

/* The main stack grows without a system call. */
static const struct mapping *find_anew(struct lbr_cs_memory *memory, u64 address)
{
	if (!find(memory, address))
		read_mappings(memory);
	return find(memory, address);
}

u64 process_mapping_end(struct lbr_cs_memory *memory, u64 address)
{
	const struct mapping *mapping = find_anew(memory, address);

	return mapping ? mapping->end : 0;
}

void process_print_address(struct lbr_cs_memory *memory, u64 address)
{
	const struct mapping *mapping = find(memory, address);

	if (mapping && mapping->path[0])
		printf(" %s+%llx", basename(mapping->path),
		       address - mapping->start + mapping->offset);
	else
		printf(" %llx", address);
}

u64 lbr_cs_page(struct lbr_cs_memory *memory, u64 address)
{
	const struct mapping *mapping = find(memory, address);

	if (!mapping)
		return 0;
	return (address & -(u64)LBR_CS_PAGE_SIZE) | LBR_CS_PAGE_PRESENT |
	       (mapping->permissions[2] == 'x' ? LBR_CS_PAGE_EXECUTABLE : 0) |
	       (mapping->path[0] ? 0 : LBR_CS_PAGE_ANONYMOUS);
}

static const u8 *copy_of(struct lbr_cs_memory *memory, u64 page)
{
	struct copy *copy = &memory->copies[page / LBR_CS_PAGE_SIZE % COPIES];
	const struct mapping *mapping = find(memory, page);
	u64 epoch;

	if (!mapping)
		return NULL;
	epoch = mapping->permissions[1] == 'w' ? memory->steps : memory->system_calls;
	if (copy->page != page || copy->epoch < epoch) {
		copy->page = 0;
		if (pread(memory->mem, copy->bytes, LBR_CS_PAGE_SIZE, page) != LBR_CS_PAGE_SIZE)
			return NULL;
		copy->page = page;
		copy->epoch = epoch;
	}
	return copy->bytes;
}

bool lbr_cs_read(struct lbr_cs_memory *memory, u64 address, void *buffer, size_t size)
{
	while (size) {
		size_t offset = address % LBR_CS_PAGE_SIZE;
		size_t part = min(size, LBR_CS_PAGE_SIZE - offset);
		const u8 *bytes = copy_of(memory, address - offset);

		if (!bytes)
			return false;
		buffer = mempcpy(buffer, bytes + offset, part);
		address += part;
		size -= part;
	}
	return true;
}

bool lbr_cs_read_stack(struct lbr_cs_memory *memory, u64 address, u64 *word)
{
	return lbr_cs_read(memory, address, word, sizeof(*word));
}

const struct lbr_cs_region *lbr_cs_region(struct lbr_cs_memory *memory, u64 address)
{
	const struct mapping *m = find(memory, address);
	struct lbr_cs_region *region = &memory->region;
	struct lbr_cs_file *file;

	*region = (struct lbr_cs_region){};
	if (!m || m->permissions[2] != 'x')
		return region;
	file = memory->has_tables ? file_get(m->path) : NULL;
	if (file)
		*region = file_region(file, m->start, m->end - m->start, m->offset);
	else
		region->kind = m->path[0] ? LBR_CS_REGION_UNREAD_FILE : LBR_CS_REGION_GENERATED;
	return region;
}

unsigned int lbr_cs_read_hints(struct lbr_cs_memory *memory, const struct lbr_cs_call **calls)
{
	*calls = memory->calls;
	return memory->nr_calls;
}

void process_offer(struct lbr_cs_memory *memory, bool tables, const struct lbr_cs_call *calls,
		   unsigned int nr_calls)
{
	memory->has_tables = tables;
	memory->calls = calls;
	memory->nr_calls = nr_calls;
}
