/* SPDX-License-Identifier: GPL-2.0 */
/* Hooked functions that no header declares to a module. These cannot be checked. */
#ifndef LBR_CS_UNDECLARED_H
#define LBR_CS_UNDECLARED_H

#include "compat.h"

struct bpf_stack_build_id;
struct lbr_entry;

/* Static in kernel/events/core.c. */
void perf_install_in_context(struct perf_event_context *ctx, struct perf_event *event, int cpu);

/* Static in kernel/bpf/stackmap.c. */
#ifdef LBR_CS_BPF_KEEPS_IPS_WITH_IDS
void stack_map_get_build_id_offset(struct bpf_stack_build_id *id_offs, u32 trace_nr, bool user,
				   bool may_fault);
#else
void stack_map_get_build_id_offset(struct bpf_stack_build_id *id_offs, u64 *ips, u32 trace_nr,
				   bool user);
#endif

/* From arch/x86/events/perf_event.h. */
void intel_pmu_lbr_add(struct perf_event *event);
void intel_pmu_lbr_del(struct perf_event *event);
void intel_pmu_store_pebs_lbrs(struct lbr_entry *lbr);
int x86_add_exclusive(unsigned int what);

/* Static in arch/x86/events/core.c, where it is the start() of the core PMU. */
void x86_pmu_start(struct perf_event *event, int flags);

/* Made by SYSCALL_DEFINE0(). */
long __x64_sys_rt_sigreturn(const struct pt_regs *regs);

#endif
