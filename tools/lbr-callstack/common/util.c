// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "util.h"

#define READ_SIZE	4096

void *allocate(size_t size)
{
	void *memory = calloc(1, size ?: 1);

	if (!memory)
		die("out of memory.");
	return memory;
}

void *duplicate(const void *data, size_t size)
{
	return memcpy(allocate(size), data, size);
}

s64 nanoseconds(struct timespec time)
{
	return (u64)time.tv_sec * SECOND + time.tv_nsec;
}

s64 clock_now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return nanoseconds(time);
}

bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool write_all(int fd, const void *data, size_t size)
{
	while (size) {
		ssize_t written = write(fd, data, size);

		if (written < 0)
			return false;
		data += written;
		size -= written;
	}
	return true;
}

void *buffer_reserve(struct buffer *buffer, size_t size)
{
	if (!buffer->data || size > buffer->capacity - buffer->size) {
		buffer->capacity = MAX(buffer->capacity * 3 / 2 + 64, buffer->size + size);
		buffer->data = realloc(buffer->data, buffer->capacity);
		if (!buffer->data)
			die("out of memory.");
	}
	return buffer->data + buffer->size;
}

void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
	if (!size)
		return;
	memcpy(buffer_reserve(buffer, size), data, size);
	buffer->size += size;
}

void buffer_add_string(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text) + 1);
}

void *buffer_splice(struct buffer *buffer, size_t offset, size_t removed, size_t added)
{
	buffer_reserve(buffer, added);
	memmove(buffer->data + offset + added, buffer->data + offset + removed,
		buffer->size - offset - removed);
	buffer->size += added - removed;
	return buffer->data + offset;
}

bool buffer_read(struct buffer *buffer, int fd)
{
	ssize_t size;

	do {
		char *end = buffer_reserve(buffer, READ_SIZE);

		*end = '\0';
		size = read(fd, end, buffer->capacity - buffer->size);
		buffer->size += MAX(size, 0);
	} while (size > 0);
	return !size;
}

bool buffer_read_file(struct buffer *buffer, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool whole = buffer_read(buffer, fd);

	close(fd);
	return whole;
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){};
}

const char *take_string(struct cursor *cursor)
{
	size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;

	return take(cursor, length + 1, 1) ?: "";
}

struct cursor take_part(struct cursor *cursor, u64 size)
{
	const u8 *start = take(cursor, size, 1);

	return (struct cursor){ start, start ? size : 0, !start };
}
