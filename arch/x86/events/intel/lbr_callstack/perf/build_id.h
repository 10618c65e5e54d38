/* SPDX-License-Identifier: GPL-2.0 */
/* The marker of a cut chain, in BPF's stacks of build IDs and offsets. Any context. */
#ifndef LBR_CS_BUILD_ID_H
#define LBR_CS_BUILD_ID_H

#include <linux/types.h>

struct bpf_stack_build_id;

/*
 * The kernel is about to find the build IDs of @nr addresses, which are in @ips or, if
 * that is NULL, in @frames. Fill in the frames from the first marker on, and return how
 * many come before that. The kernel is to look up only those.
 */
u32 lbr_cs_build_id_settle_marker(struct bpf_stack_build_id *frames, const u64 *ips, u32 nr);

#endif
