// SPDX-License-Identifier: GPL-2.0
/* Try the ring on kernel calls: some hypervisors offer one that records nothing. */
#include <linux/cpu.h>
#include <linux/smp.h>

#include "lbr/detect.h"
#include "lbr/entries.h"

/* An NMI, or a mitigation that stuffs the return stack buffer, adds calls and spoils a try. */
#define TRIES		4
#define CALL_LENGTH	5

enum verdict { UNTRIED, WORKS, BROKEN };

/* Inlined, since a call would move the ring. */
static __always_inline u64 newest_from(void)
{
	struct lbr_cs_entries entries = lbr_cs_entries(lbr_cs_read_top());

	return lbr_cs_read_from(&entries, 0);
}

/* Return the ring's newest FROM if it is the call of this function, or else 0. */
static noinline notrace u64 own_call(void)
{
	u64 from = newest_from();

	return from == ((_RET_IP_ - CALL_LENGTH) & FROM_ADDRESS) ? from : 0;
}

/* IRQs off, so that no other user comes while the ring is borrowed. */
static void try_ring(void *result)
{
	enum verdict *verdict = result;
	int tries;

	if (lbr_cs_hw_is_recording() || lbr_cs_runs_guest(current))
		return;

	lbr_cs_hw_set_filter(LBR_CS_KERNEL_CALLS);
	lbr_cs_hw_start(LBR_CS_KERNEL_CALLS);
	*verdict = BROKEN;
	for (tries = 0; tries < TRIES; tries++) {
		u64 pushed = own_call();

		if (pushed && newest_from() != pushed)
			*verdict = WORKS;
	}
	lbr_cs_hw_stop();
	lbr_cs_hw_wipe();
}

bool __init lbr_cs_ring_works(void)
{
	enum verdict verdict = UNTRIED;
	int cpu;

	cpus_read_lock();
	for_each_online_cpu(cpu) {
		if (verdict == UNTRIED)
			smp_call_function_single(cpu, try_ring, &verdict, true);
	}
	cpus_read_unlock();
	return verdict != BROKEN;
}
