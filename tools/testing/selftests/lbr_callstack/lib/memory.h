/* SPDX-License-Identifier: GPL-2.0 */
/* What these programs need beyond the selftests' library. */
#ifndef COMMON_H
#define COMMON_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "profile.h"

#define CALL_RAX	"\xff\xd0"

/* Copy a literal's bytes, and return the address after them. */
#define emit(to, literal)	((char *)mempcpy(to, literal, sizeof(literal) - 1))

/* Zeroed memory that later children share. */
void *share(size_t size);
/* Writable, executable memory at @address, or anywhere if that is 0. */
char *map_code(uintptr_t address, size_t size);
void must_write(const char *path, const char *text);

/* An event that samples each call of getppid(). */
struct perf_event_attr getppid_calls(void);

/* Whether some user frame or branch record of @profile has an address that @matches. */
bool shows(const struct profile *profile, bool (*matches)(uint64_t address));

/* Wait for @child, and say whether it exited with 0. */
bool succeeds(pid_t child);
/* Whether a new workload gets whole chains and keeps its ring. Call it before any other starts. */
bool module_works(void);

/* The number after "@name " at the start of a line of @path. */
long read_field(const char *path, const char *name);

#endif
