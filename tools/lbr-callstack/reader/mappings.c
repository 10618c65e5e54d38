// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>

#include "tasks.h"

/* The kernel does not report munmap(), so a process could make us keep any number. */
#define MOST_MAPPINGS	16384
#define MOST_BYTES	(64 * MIB)

static u64 total_bytes;

static bool is_anonymous(const char *path, const struct file_id *id)
{
	static const char * const prefixes[] = {
		"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "[anon", "[heap", "[stack"
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(path, prefixes[i]))
			return true;
	/* Runtimes map one twice, to write and to run. But it may also hold a whole program. */
	return !*path || (starts_with(path, "/memfd:") && !id->build_id.size);
}

static size_t size_of_file(const char *path)
{
	return sizeof(struct mapped_file) + strlen(path) + 1;
}

struct mapped_file *new_mapped_file(const char *path, const struct file_id *id, s64 time)
{
	struct mapped_file *file = allocate(size_of_file(path));

	file->time = time;
	file->id = *id;
	file->is_anonymous = is_anonymous(path, id);
	strcpy(file->path, path);
	total_bytes += size_of_file(path);
	return file;
}

static void hold(const struct mapping *mapping)
{
	mapping->file->references++;
	total_bytes += sizeof(*mapping);
}

static void release(const struct mapping *mapping)
{
	total_bytes -= sizeof(*mapping);
	if (!--mapping->file->references) {
		total_bytes -= size_of_file(mapping->file->path);
		free(mapping->file);
	}
}

void free_mappings(struct buffer *mappings)
{
	struct mapping *mapping;

	buffer_for_each(mapping, mappings)
		release(mapping);
	buffer_free(mappings);
}

/* The process with the most mappings loses its names, and no other does. */
static void keep_within_limit(void)
{
	while (recording.continuous && total_bytes > MOST_BYTES) {
		struct process *process, *largest = table_first(&processes);

		table_for_each(process, &processes)
			if (process->mappings.size > largest->mappings.size)
				largest = process;
		if (!largest->mappings.size)
			return;
		free_mappings(&largest->mappings);
	}
}

/* The index of the first mapping that ends above @address. */
static size_t first_ending_above(const struct process *process, u64 address)
{
	size_t low = 0, high = buffer_count(&process->mappings, struct mapping);
	const struct mapping *mappings = process->mappings.data;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (mappings[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct mapping *find_mapping(const struct process *process, u64 address)
{
	const struct mapping *mappings = process->mappings.data;
	size_t index = first_ending_above(process, address);

	if (index == buffer_count(&process->mappings, struct mapping))
		return NULL;
	return mappings[index].start <= address ? &mappings[index] : NULL;
}

bool has_mapping_in(const struct process *process, u64 start, u64 end)
{
	const struct mapping *mappings = process->mappings.data;
	size_t index = first_ending_above(process, start);

	return index < buffer_count(&process->mappings, struct mapping) &&
	       mappings[index].start < end;
}

static void drop_mappings(struct process *process, s64 before, bool only_anonymous)
{
	struct mapping *mapping, *kept = process->mappings.data;

	buffer_for_each(mapping, &process->mappings) {
		const struct mapped_file *file = mapping->file;

		if (file->time < before && (file->is_anonymous || !only_anonymous))
			release(mapping);
		else
			*kept++ = *mapping;
	}
	process->mappings.size = (void *)kept - process->mappings.data;
}

void drop_mappings_before(struct process *process, s64 time)
{
	drop_mappings(process, time, false);
}

/* A process with so many is most likely a runtime, so try to keep its files. */
static void make_room(struct process *process)
{
	drop_mappings(process, INT64_MAX, true);
	if (buffer_count(&process->mappings, struct mapping) > MOST_MAPPINGS / 2)
		free_mappings(&process->mappings);
}

/* It replaces whatever it overlaps, and must not be empty. */
void add_mapping(struct process *process, struct mapping mapping)
{
	struct mapping pieces[3], *old;
	size_t first, last, count, nr_pieces = 0;

	if (buffer_count(&process->mappings, struct mapping) >= MOST_MAPPINGS)
		make_room(process);
	old = process->mappings.data;
	count = buffer_count(&process->mappings, struct mapping);
	first = first_ending_above(process, mapping.start);
	for (last = first; last < count && old[last].start < mapping.end; last++)
		;

	if (first < last && old[first].start < mapping.start) {
		pieces[nr_pieces] = old[first];
		pieces[nr_pieces++].end = mapping.start;
	}
	pieces[nr_pieces++] = mapping;
	if (first < last && old[last - 1].end > mapping.end) {
		pieces[nr_pieces] = old[last - 1];
		pieces[nr_pieces].offset += mapping.end - old[last - 1].start;
		pieces[nr_pieces++].start = mapping.end;
	}

	for (size_t i = 0; i < nr_pieces; i++)
		hold(&pieces[i]);
	for (size_t i = first; i < last; i++)
		release(&old[i]);
	old = buffer_splice(&process->mappings, first * sizeof(*old), (last - first) * sizeof(*old),
			    nr_pieces * sizeof(*old));
	memcpy(old, pieces, nr_pieces * sizeof(*old));
	keep_within_limit();
}

void copy_mappings(struct process *to, const struct process *from)
{
	struct mapping *mapping;

	buffer_add(&to->mappings, from->mappings.data, from->mappings.size);
	buffer_for_each(mapping, &to->mappings)
		hold(mapping);
	keep_within_limit();
}
