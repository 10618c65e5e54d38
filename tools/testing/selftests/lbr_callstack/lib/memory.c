// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "machine.h"
#include "memory.h"

static void *map_anonymous(uintptr_t address, size_t size, int protection, int flags)
{
	void *memory = mmap((void *)address, size, PROT_READ | PROT_WRITE | protection,
			    MAP_ANONYMOUS | flags, -1, 0);

	if (memory == MAP_FAILED)
		die("cannot map memory");
	return memory;
}

void *share(size_t size)
{
	return map_anonymous(0, size, 0, MAP_SHARED);
}

char *map_code(uintptr_t address, size_t size)
{
	return map_anonymous(address, size, PROT_EXEC, MAP_PRIVATE | (address ? MAP_FIXED : 0));
}

void emit_jump(char *at, const char *target)
{
	int32_t distance = target - (at + 1 + sizeof(distance));

	memcpy(emit(at, "\xe9"), &distance, sizeof(distance));
}
