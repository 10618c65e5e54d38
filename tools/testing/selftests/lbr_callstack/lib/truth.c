// SPDX-License-Identifier: GPL-2.0
/* The true chain comes from libgcc's DWARF unwinder, which shares nothing with the module. */
#include <stdlib.h>
#include <unistd.h>
#include <unwind.h>

#include "truth.h"

/* The start of an .eh_frame entry, as x86-64 compilers encode it. */
struct fde {
	uint32_t length;
	uint32_t cie;
	int32_t start;
	uint32_t size;
};

struct fde_bases {
	void *text;
	void *data;
	void *function;
};

/* libgcc exports this, and no header of GCC's declares it. */
const struct fde *find_fde(void *address, struct fde_bases *bases) __asm__("_Unwind_Find_FDE");

struct walk {
	struct truth *truth;
	uintptr_t first;
	bool reached_first;
};

static _Unwind_Reason_Code add_caller(struct _Unwind_Context *context, void *argument)
{
	uintptr_t address = _Unwind_GetIP(context);
	struct walk *walk = argument;
	struct truth *truth = walk->truth;

	if (!walk->reached_first) {
		walk->reached_first = address == walk->first;
	} else if (address) {
		if (truth->nr == TRUTH_MAX_CALLERS)
			abort();
		truth->callers[truth->nr++] = address;
	}
	return _URC_NO_REASON;
}

static void trace_from(struct truth *truth, char *return_address)
{
	struct walk walk = { .truth = truth, .first = (uintptr_t)return_address };
	struct fde_bases bases;
	const struct fde *fde = find_fde(return_address - 1, &bases);

	truth->start = (uintptr_t)bases.function;
	truth->end = truth->start + fde->size;
	truth->flags = 0;
	truth->nr = 0;
	_Unwind_Backtrace(add_caller, &walk);
}

FRAME void truth_trace(struct truth *truth)
{
	trace_from(truth, __builtin_return_address(0));
}

void truth_write(const struct truth *truth)
{
	if (write(TRUTH_FD, truth, sizeof(*truth)) != sizeof(*truth))
		abort();
}

FRAME void truth_note(bool *noted, uint64_t flags)
{
	struct truth truth;

	if (*noted)
		return;
	*noted = true;
	trace_from(&truth, __builtin_return_address(0));
	truth.flags = flags;
	truth_write(&truth);
}
