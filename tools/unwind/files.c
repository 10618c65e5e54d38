// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "files.h"

bool lbr_cs_read_file(struct lbr_cs_file *file, u64 offset, void *buffer, size_t size)
{
	return pread(file->fd, buffer, size, offset) == (ssize_t)size;
}

void *lbr_cs_alloc_table_part(struct lbr_cs_file *file, size_t size)
{
	return malloc(size);
}

struct lbr_cs_file *file_get(const char *path)
{
	static struct lbr_cs_file *files;
	struct lbr_cs_file *file;
	int fd;

	for (file = files; file; file = file->next)
		if (!strcmp(file->path, path))
			return file;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	file = malloc(sizeof(*file));
	if (!file)
		error(2, errno, "cannot allocate");
	*file = (struct lbr_cs_file){ strdup(path), fd, files ? files->id + 1 : 1, .next = files };
	file->has_table = lbr_cs_read_table(file, &file->table);
	files = file;
	return file;
}

struct lbr_cs_region file_region(const struct lbr_cs_file *file, u64 start, u64 size, u64 offset)
{
	return (struct lbr_cs_region){
		.start = start,
		.size = size,
		.bias = start - offset,
		.table = file->has_table ? &file->table : NULL,
		.file = file->has_table ? file->id : 0,
		.kind = LBR_CS_REGION_FILE,
	};
}
