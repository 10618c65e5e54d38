/* SPDX-License-Identifier: GPL-2.0 */
/* BPF programs of one helper call. */
#ifndef BPF_H
#define BPF_H

#include <linux/bpf.h>

#include "profile.h"

/* It runs when a workload calls getppid(). */
struct bpf_probe {
	enum bpf_func_id helper;
	/* For BPF_FUNC_get_stack, beside BPF_F_USER_STACK. */
	int flags;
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
/* BPF_FUNC_get_stack, which fills the result's data with struct bpf_stack_build_id. */
struct bpf_probe *bpf_probe_attach_for_build_ids(pid_t pid);
/* The stack or the branches of the latest hit. They stay valid until the next call. */
struct sample bpf_probe_read(struct bpf_probe *probe);
void bpf_probe_detach(struct bpf_probe *probe);

/* Probes that take the user stack of whichever task hits them, as "@[ustack] = count()" does. */
struct stack_takers {
	int map;
	/* They take none once this is down to 0, which ends any loop that they are part of. */
	volatile int64_t *stacks_left;
};

struct stack_takers *stack_takers_create(void);
/* @place is as for open_probe(). Fails if the kernel has no such place. */
bool stack_takers_add(struct stack_takers *takers, const char *place);

#endif
