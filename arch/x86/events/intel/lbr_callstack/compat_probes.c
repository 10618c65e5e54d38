// SPDX-License-Identifier: GPL-2.0
/*
 * Kbuild compiles this once for each PROBE_X, and defines HAVE_X for compat.h
 * where that succeeds. PROBE_NOTHING shows that the compiler works.
 */
#if defined(PROBE_NOTHING)
#include <linux/types.h>

#elif defined(PROBE_CPUID_API_H)
#include <linux/types.h>
#include <asm/cpuid/api.h>

#elif defined(PROBE_MSRQ)
#include <linux/types.h>
#include <asm/msr.h>

static inline int probe(u64 *value)
{
	native_wrmsrq(0, *value);
	return rdmsrq_safe(0, value);
}

#elif defined(PROBE_FTRACE_REGS_ACCESSORS)
#include <linux/ftrace.h>

static inline void probe(struct ftrace_regs *regs)
{
	ftrace_regs_set_instruction_pointer(regs, ftrace_regs_get_argument(regs, 0));
}

#elif defined(PROBE_INODE_GET_CTIME)
#include <linux/fs.h>

typeof(inode_get_ctime) *probe;

#elif defined(PROBE_SHRINKER_ALLOC)
#include <linux/mm.h>

typeof(shrinker_alloc) *probe;

#elif defined(PROBE_INODE_GET_MTIME)
#include <linux/fs.h>

typeof(inode_get_mtime) *probe;

#elif defined(PROBE_MM_FLAGS_TEST)
#include <linux/mm.h>

typeof(mm_flags_test) *probe;

#elif defined(PROBE_SETATTR_IDMAP)
#include <linux/fs.h>

void (*probe)(struct mnt_idmap *, struct inode *, const struct iattr *) = setattr_copy;

#elif defined(PROBE_URETPROBE_POOL)
#include <linux/uprobes.h>

static_assert(sizeof_field(struct uprobe_task, ri_pool));

#elif defined(PROBE_BUILD_ID_NOFAULT)
#include <linux/mm_types.h>
#include <linux/buildid.h>

typeof(build_id_parse_nofault) *probe;

#elif defined(PROBE_EXIT_GROUP_DEAD)
#include <trace/events/sched.h>

static inline void probe(void (*callback)(void *, struct task_struct *, bool))
{
	check_trace_callback_type_sched_process_exit(callback);
}

#elif defined(PROBE_CONTEXT_PER_PMU)
#include <linux/sched.h>

static_assert(sizeof_field(struct task_struct, perf_event_ctxp) > sizeof(void *));

#elif defined(PROBE_SAMPLE_DYN_SIZE)
#include <linux/perf_event.h>

static_assert(sizeof_field(struct perf_sample_data, dyn_size));

#elif defined(PROBE_BRANCH_COUNTERS)
#include <linux/perf_event.h>

static_assert(sizeof_field(struct perf_sample_data, br_stack_cntr));

#endif
