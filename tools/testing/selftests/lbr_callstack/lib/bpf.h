/* SPDX-License-Identifier: GPL-2.0 */
/* BPF programs of one helper call, which run when a workload calls getppid(). */
#ifndef BPF_H
#define BPF_H

#include <linux/bpf.h>

#include "profile.h"

struct bpf_probe {
	enum bpf_func_id helper;
	int event;
	int results;
	int stacks;
	/* The helper's return value, and what it wrote. */
	struct {
		int64_t value;
		uint64_t data[PERF_MAX_STACK_DEPTH];
	} result;
};

/* @helper is BPF_FUNC_get_stack, BPF_FUNC_get_stackid or BPF_FUNC_get_branch_snapshot. */
struct bpf_probe *bpf_probe_attach(enum bpf_func_id helper, pid_t pid);
/* The stack or the branches of the latest hit. They stay valid until the next call. */
struct sample bpf_probe_read(struct bpf_probe *probe);
void bpf_probe_detach(struct bpf_probe *probe);

#endif
