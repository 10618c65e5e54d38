// SPDX-License-Identifier: GPL-2.0
/* Replacements for the kernel's walkers of user stacks. Any context. */
#include <linux/sched/task_stack.h>
#include <uapi/linux/lbr_callstack.h>

#include "compat.h"
#include "perf/callchain.h"
#include "sample/chain.h"
#include "sample/guest.h"
#include "state.h"
#include "stats.h"

bool lbr_cs_replaces_callchain(void)
{
	return lbr_cs_is_on() && lbr_cs_has_user_state() && user_64bit_mode(task_pt_regs(current));
}

/* Fill at most @room of @ips, the marker included, and return how many. */
static unsigned int write_chain(u64 *ips, unsigned int room)
{
	struct lbr_cs_buffer *buffer = lbr_cs_buffer_get(room);
	unsigned int nr = 0;
	bool cut = room;

	if (buffer) {
		nr = lbr_cs_buffer_fit(buffer, room, &cut);
		memcpy(ips, buffer->ips, nr * sizeof(*ips));
		lbr_cs_buffer_put(buffer);
	} else {
		lbr_cs_count(LBR_CS_CUT_NO_CONTEXT);
	}
	if (cut)
		ips[nr++] = LBR_CALLSTACK_CUT;
	return nr;
}

void lbr_cs_perf_callchain_user(struct perf_callchain_entry_ctx *entry, struct pt_regs *regs)
{
	bool full = entry->contexts_maxed || entry->nr >= entry->max_stack;
	unsigned int nr;

	if (lbr_cs_interrupted_guest())
		return;
	nr = write_chain(entry->entry->ip + entry->entry->nr,
			 full ? 0 : entry->max_stack - entry->nr);
	entry->entry->nr += nr;
	entry->nr += nr;
}

unsigned int lbr_cs_stack_trace_save_user(unsigned long *store, unsigned int size)
{
	return write_chain((u64 *)store, size);
}

#ifdef LBR_CS_HAS_UNWIND_USER
int lbr_cs_unwind_user(struct unwind_stacktrace *trace, unsigned int max_entries)
{
	trace->nr = write_chain((u64 *)trace->entries, max_entries);
	return max_entries ? 0 : -EINVAL;
}
#endif
