/* SPDX-License-Identifier: GPL-2.0 */
/* Profile programs/tabled.c, whose chain is whole only with its library's unwind table. */
#ifndef TABLED_TEST_H
#define TABLED_TEST_H

#include <elf.h>
#include <stddef.h>

#include "lib/profile.h"
#include "programs/tabled.h"

/* A build of programs/library.S. */
struct library {
	const char *name;
	int frame_size;
};

extern const struct library small_frames, large_frames, without_header, huge_library, long_function;

struct contents {
	char *bytes;
	size_t size;
};

struct contents contents_of(const struct library *library);
/* The first segment of @type, or the one that holds the offset @holding if that is not 0. */
Elf64_Phdr *find_segment(struct contents file, Elf64_Word type, Elf64_Off holding);
/* Copy it to @path, as cp does. Every copy is a file that the module has not seen. */
void install(const struct library *library, const char *path);
/* The same, at a path made of @directory and @number, which it returns. */
char *install_nth(const struct library *library, const char *directory, int number);

/* A workload that has yet to execute the program. Earlier workloads' chains are forgotten. */
pid_t tabled_create(const struct library *library, const char *path, const char *habit);
/* Run it up to its stop, just before its first sample. */
pid_t tabled_start(const struct library *library, const char *path, const char *habit);

/* An event for each of its calls. */
struct perf_event_attr tabled_calls(void);

bool loader_comes_to_rest(void);
/* No chain is wrong, and in time they are all exact. If not, these print why. */
bool becomes_exact(struct profile *profile);
/* The same for a new process with the library at @path, which is then killed. */
bool library_works(const struct library *library, const char *path);

#endif
