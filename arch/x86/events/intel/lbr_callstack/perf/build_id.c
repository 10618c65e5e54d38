// SPDX-License-Identifier: GPL-2.0
/*
 * For BPF_F_USER_BUILD_ID the kernel takes the first mapping that ends above an address,
 * which for the marker is the executable. It cannot be made to skip a frame, so the first
 * marker and what follows it are filled in here, as plain addresses. That is also what the
 * kernel gives whenever it cannot have the mmap lock.
 */
#include <linux/sched.h>
#include <uapi/linux/bpf.h>
#include <uapi/linux/lbr_callstack.h>

#include "perf/build_id.h"
#include "unwind/unwind.h"

u32 lbr_cs_build_id_settle_marker(struct bpf_stack_build_id *frames, const u64 *ips, u32 nr)
{
	u32 left, i;

	/* The hooked function is static, so nothing has checked that these are its arguments. */
	if (nr > LBR_CS_MAX_FRAMES || (ips && (unsigned long)ips < TASK_SIZE_MAX))
		return nr;
	for (left = 0; left < nr; left++)
		if ((ips ? ips[left] : frames[left].ip) == LBR_CALLSTACK_CUT)
			break;
	for (i = left; i < nr; i++) {
		u64 ip = ips ? ips[i] : frames[i].ip;

		frames[i] =
			(struct bpf_stack_build_id){ .status = BPF_STACK_BUILD_ID_IP, .ip = ip };
	}
	return left;
}
