// SPDX-License-Identifier: GPL-2.0
/*
 * For BPF_F_USER_BUILD_ID the kernel takes the first mapping that ends above an address,
 * which for the marker is the executable. So the marker's frame is filled in here, and
 * the kernel is given one frame less.
 */
#include <linux/sched.h>
#include <uapi/linux/bpf.h>
#include <uapi/linux/lbr_callstack.h>

#include "perf/build_id.h"
#include "unwind/unwind.h"

u32 lbr_cs_build_id_settle_marker(struct bpf_stack_build_id *frames, const u64 *ips, u32 nr)
{
	struct bpf_stack_build_id *last;

	/* The hooked function is static, so nothing has checked that these are its arguments. */
	if (!nr || nr > LBR_CS_MAX_FRAMES || (ips && (unsigned long)ips < TASK_SIZE_MAX))
		return nr;
	last = &frames[nr - 1];
	if ((ips ? ips[nr - 1] : last->ip) != LBR_CALLSTACK_CUT)
		return nr;
	*last = (struct bpf_stack_build_id){
		.status = BPF_STACK_BUILD_ID_IP,
		.ip = LBR_CALLSTACK_CUT,
	};
	return nr - 1;
}
