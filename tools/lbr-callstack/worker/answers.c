// SPDX-License-Identifier: GPL-2.0
/* The form in which names go to the reader. */
#include <stdio.h>
/* libiberty's header would otherwise declare it in a way that glibc's contradicts. */
#define HAVE_DECL_BASENAME 1
#include <demangle.h>
#undef ARRAY_SIZE

#include "worker.h"

/* The index of the first query at or above @address. */
size_t first_query_from(const struct queries *queries, u64 address)
{
	size_t low = 0, high = queries->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (queries->items[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_name(struct buffer *frames, const char *name)
{
	buffer_add(frames, name, strnlen(name, MAX_NAME_SIZE - 1));
	buffer_add(frames, "", 1);
}

void add_frame(struct buffer *frames, const char *function, const char *source, u32 line)
{
	buffer_push(frames, line);
	add_name(frames, function);
	add_name(frames, source);
}

void send_answer(const struct query *query, const struct buffer *frames)
{
	struct answer answer = {
		.index = query->index,
		.flags = (query->in_table ? ANSWER_IN_TABLE : 0) |
			 (frames->size ? ANSWER_NAMED : 0) |
			 (query->is_unstripped ? ANSWER_UNSTRIPPED : 0),
		.function_start = query->offset - (query->address - query->function_start),
		.frames_size = frames->size,
	};

	fwrite_unlocked(&answer, sizeof(answer), 1, stdout);
	if (frames->size)
		fwrite_unlocked(frames->data, frames->size, 1, stdout);
}

/* What has been sent by now counts, whatever becomes of this process. */
void flush_answers(void)
{
	fflush(stdout);
}

/*
 * A name as its author wrote it, without parameters, a version or a hash. The caller frees it.
 * Only what has a mangled name's prefix is tried, since "a" alone would mean "signed char".
 */
char *demangle(const char *symbol)
{
	char *name = strndup(symbol, 4 * MAX_NAME_SIZE), *plain, *suffix;

	if (!name)
		die("out of memory.");
	suffix = strchr(name, '@');
	if (suffix && (suffix[1] == '@' || starts_with(suffix, "@GLIBC")))
		*suffix = '\0';
	if (!starts_with(name, "_Z") && !starts_with(name, "_R"))
		return name;

	/* A suffix such as .llvm.123 or .cold keeps libiberty from seeing Rust's older form. */
	suffix = strstr(name, "E.");
	while (suffix && suffix[2] == '.')
		suffix = strstr(suffix + 1, "E.");
	if (suffix)
		suffix[1] = '\0';
	plain = cplus_demangle(name, DMGL_AUTO);
	if (!plain)
		return name;
	free(name);
	return plain;
}
