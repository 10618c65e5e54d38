// SPDX-License-Identifier: GPL-2.0
/* List a running process's code. Reading its maps takes its mmap lock, and so may block. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "worker.h"

#define MEMORY_LIMIT	(64 * MIB)
#define LARGEST_REPLY	(8 * MIB)

struct listed {
	struct listed_mapping mapping;
	char *path;
	int fd;
};

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE PATH". */
static void add_line(struct buffer *list, char *line)
{
	struct listed item = { .fd = -1 };
	struct listed_mapping *mapping = &item.mapping;
	char rights[5];
	int length = 0;

	if (sscanf(line, "%llx-%llx %4s %llx %x:%x %llu %n", &mapping->start, &mapping->end, rights,
		   &mapping->offset, &mapping->id.major, &mapping->id.minor, &mapping->id.inode,
		   &length) != 7 || rights[2] != 'x')
		return;
	line += length;
	*strchrnul(line, '\n') = '\0';
	item.path = duplicate(line, strlen(line) + 1);
	buffer_push(list, item);
}

/* Returns whether the thread has any mappings. One that has ended does not. */
static bool read_list(struct buffer *list, u32 tid)
{
	char path[32], *line = NULL;
	bool found = false;
	size_t capacity;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%u/maps", tid);
	maps = fopen(path, "r");
	while (maps && getline(&line, &capacity, maps) > 0) {
		found = true;
		add_line(list, line);
	}
	return found;
}

static void open_file(struct listed *item, u32 tid, int root)
{
	struct stat status;
	char link[80];

	snprintf(link, sizeof(link), "/proc/%u/map_files/%llx-%llx", tid, item->mapping.start,
		 item->mapping.end);
	item->fd = open_located(open(link, O_PATH), &status);
	if (item->fd < 0)
		item->fd = open_located(locate_below(root, item->path, false), &status);
	if (item->fd >= 0 && !has_inode(item->fd, &status, &item->mapping.id))
		item->fd = -1;
}

static void send_list(const struct buffer *list)
{
	const struct listed *item;
	u64 count = buffer_count(list, *item);

	fwrite(&count, sizeof(count), 1, stdout);
	buffer_for_each(item, list) {
		fwrite(&item->mapping, sizeof(item->mapping), 1, stdout);
		fwrite(item->path, strlen(item->path) + 1, 1, stdout);
	}
	flush_answers();
}

/* The list goes out first without build IDs, in case a file never answers. */
void list_mappings(const struct request *request)
{
	DIR *threads = fdopendir(open_directory("/proc/%u/task", request->pid));
	struct buffer list = {};
	struct dirent *thread;
	struct listed *item;
	u32 tid = 0;
	int root;

	limit_resources(MEMORY_LIMIT, 2 * LARGEST_REPLY);
	while (threads && (thread = readdir(threads))) {
		tid = atoi(thread->d_name);
		if (tid && read_list(&list, tid))
			break;
	}
	send_list(&list);
	if (!request->wants_build_ids)
		return;

	root = open_directory("/proc/%u/root", tid);
	buffer_for_each(item, &list)
		if (item->mapping.id.inode)
			open_file(item, tid, root);
	enter_sandbox(MEMORY_LIMIT, 2 * LARGEST_REPLY);
	buffer_for_each(item, &list) {
		Elf *elf = open_elf(item->fd);
		struct build_id id = build_id_of(elf);

		/* As in the kernel's records, a file has a build ID or an inode. */
		if (id.size && id.size <= PERF_BUILD_ID_SIZE)
			item->mapping.id = (struct file_id){ .build_id = id };
		elf_end(elf);
	}
	send_list(&list);
}
