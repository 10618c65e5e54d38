/* SPDX-License-Identifier: GPL-2.0 */
/* What the reader and its workers both need: types, memory, growing buffers and cursors. */
#ifndef LBR_CALLSTACK_UTIL_H
#define LBR_CALLSTACK_UTIL_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The kernel's names, so that perf's structures and ours agree. */
#define u8	__u8
#define u16	__u16
#define u32	__u32
#define u64	__u64
#define s32	__s32
#define s64	__s64

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define MIN(a, b)		((a) < (b) ? (a) : (b))
#define MAX(a, b)		((a) > (b) ? (a) : (b))
#define COMPARE(a, b)		(((a) > (b)) - ((a) < (b)))

#define BIT(n)		(1ULL << (n))
#define KIB		1024ULL
#define MIB		(1024 * KIB)
#define GIB		(1024 * MIB)
#define MILLISECOND	1000000LL
#define SECOND		1000000000LL

/* Each program has its own. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Zeroed memory. Like everything here, it calls die() when there is none. */
void *allocate(size_t size);
void *duplicate(const void *data, size_t size);

s64 nanoseconds(struct timespec time);
s64 clock_now(clockid_t clock);
bool starts_with(const char *text, const char *prefix);
bool write_all(int fd, const void *data, size_t size);

/* Bytes, or an array of any one type. A zeroed one is empty. */
struct buffer {
	void *data;
	size_t size, capacity;
};

/* Makes room for @size more bytes, and returns where they go. */
void *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_add(struct buffer *buffer, const void *data, size_t size);
/* With its terminating zero. */
void buffer_add_string(struct buffer *buffer, const char *text);
/* Replaces @removed bytes at @offset with @added bytes, and returns where those go. */
void *buffer_splice(struct buffer *buffer, size_t offset, size_t removed, size_t added);
/* Adds all that @fd has left, and after it a zero that the size does not count. */
bool buffer_read(struct buffer *buffer, int fd);
bool buffer_read_file(struct buffer *buffer, const char *path);
void buffer_free(struct buffer *buffer);

#define buffer_push(buffer, item)	buffer_add(buffer, &(item), sizeof(item))
#define buffer_count(buffer, type)	((buffer)->size / sizeof(type))
#define buffer_for_each(item, buffer)						\
	for (item = (buffer)->data;						\
	     (char *)(item) < (char *)(buffer)->data + (buffer)->size; (item)++)

/* Reads bytes that nobody vouches for. Past their end it gives zeroes, and sets @overrun. */
struct cursor {
	const u8 *at;
	size_t left;
	bool overrun;
};

/* Returns @count items of @size bytes, or NULL. */
static inline const void *take(struct cursor *cursor, u64 count, size_t size)
{
	const u8 *start = cursor->at;
	size_t total;

	if (__builtin_mul_overflow(count, size, &total) || total > cursor->left) {
		cursor->overrun = true;
		cursor->left = 0;
		return NULL;
	}
	cursor->at += total;
	cursor->left -= total;
	return start;
}

static inline void take_into(struct cursor *cursor, void *target, size_t size)
{
	const void *source = take(cursor, 1, size);

	if (source)
		memcpy(target, source, size);
	else
		memset(target, 0, size);
}

static inline u32 take_u32(struct cursor *cursor)
{
	u32 value;

	take_into(cursor, &value, sizeof(value));
	return value;
}

static inline u64 take_u64(struct cursor *cursor)
{
	u64 value;

	take_into(cursor, &value, sizeof(value));
	return value;
}

/* A string with its terminating zero, or "" if that lacks. */
const char *take_string(struct cursor *cursor);
/* The next @size bytes, as a cursor of their own. */
struct cursor take_part(struct cursor *cursor, u64 size);

#endif
