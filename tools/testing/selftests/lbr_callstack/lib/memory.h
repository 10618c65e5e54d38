/* SPDX-License-Identifier: GPL-2.0 */
/* Memory to share with workloads, and to generate code in. */
#ifndef MEMORY_H
#define MEMORY_H

#include <stdint.h>
#include <string.h>

#define CALL_RAX	"\xff\xd0"

/* Copy a literal's bytes, and return the address after them. */
#define emit(to, literal)	((char *)mempcpy(to, literal, sizeof(literal) - 1))

void emit_jump(char *at, const char *target);

/* Zeroed memory that later children share. */
void *share(size_t size);
/* Writable, executable memory at @address, or anywhere if that is 0. */
char *map_code(uintptr_t address, size_t size);

#endif
