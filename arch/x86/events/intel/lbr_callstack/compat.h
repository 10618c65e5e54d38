/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between kernels. Distributions backport features, so the
 * HAVE_ macros come from compiling compat_probes.c, not from version numbers.
 */
#ifndef LBR_CS_COMPAT_H
#define LBR_CS_COMPAT_H

#include <linux/ftrace.h>
#include <linux/magic.h>
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <linux/sched/coredump.h>
#include <linux/shrinker.h>
#include <linux/slab.h>
#include <asm/msr.h>
#include <asm/unistd.h>

#include "features.h"

#ifdef HAVE_CPUID_API_H
#include <asm/cpuid/api.h>
#endif

/* Deferred unwinding has a walker of its own. */
#ifdef CONFIG_UNWIND_USER
#include <linux/unwind_user.h>
#define LBR_CS_HAS_UNWIND_USER
#endif

/* A uretprobe's trampoline may enter the kernel by a system call instead of int3. */
#if defined(CONFIG_UPROBES) && defined(__NR_uretprobe)
#define LBR_CS_HAS_URETPROBE_SYSCALL
#endif

/* A pending uretprobe may be freed while the task's list still leads to it. */
#ifdef HAVE_URETPROBE_POOL
#define LBR_CS_FREES_LISTED_URETPROBES	0
#else
#define LBR_CS_FREES_LISTED_URETPROBES	1
#endif

/* BPF copies each address into its frame before it looks for build IDs. These came together. */
#ifdef HAVE_BUILD_ID_NOFAULT
#define LBR_CS_BPF_KEEPS_IPS_WITH_IDS
#endif

/* RHEL 9 keeps it private to FUSE. */
#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC	0x65735546
#endif

#ifndef HAVE_FTRACE_REGS_ACCESSORS
#define ftrace_regs_get_argument(fregs, n)	regs_get_kernel_argument(&(fregs)->regs, n)
#define ftrace_regs_set_instruction_pointer	ftrace_instruction_pointer_set
#endif

/* For the first four. Every form of ftrace_regs begins with the pt_regs that it restores. */
static __always_inline void lbr_cs_set_argument(struct ftrace_regs *fregs, unsigned int index,
						unsigned long value)
{
	struct pt_regs *regs = (struct pt_regs *)fregs;
	unsigned long *arguments[] = { &regs->di, &regs->si, &regs->dx, &regs->cx };

	*arguments[index] = value;
}

#ifndef HAVE_MSRQ
#define rdmsrq_safe	rdmsrl_safe
#define native_wrmsrq	native_wrmsrl
#endif

#ifndef HAVE_INODE_GET_CTIME
#define inode_get_ctime(inode)	((inode)->i_ctime)
#endif

#ifndef HAVE_INODE_GET_MTIME
#define inode_get_mtime(inode)	((inode)->i_mtime)
#endif

#ifndef HAVE_MM_FLAGS_TEST
#define mm_flags_test(flag, mm)	test_bit(flag, &(mm)->flags)
#endif

#ifdef HAVE_SETATTR_IDMAP
#define LBR_CS_IDMAP	struct mnt_idmap
#else
#define LBR_CS_IDMAP	struct user_namespace
#endif

#ifndef HAVE_SHRINKER_ALLOC
static inline unsigned long lbr_cs_count_nothing(struct shrinker *shrinker,
						 struct shrink_control *control)
{
	return 0;
}

/* Only registering can fail, so it happens here. The shrinker counts nothing until it is set up. */
static inline struct shrinker *shrinker_alloc(unsigned int flags, const char *name)
{
	struct shrinker *shrinker = kmalloc(sizeof(*shrinker), GFP_KERNEL);

	if (!shrinker)
		return NULL;
	*shrinker = (struct shrinker){
		.count_objects = lbr_cs_count_nothing, .seeks = DEFAULT_SEEKS, .flags = flags,
	};
	if (!register_shrinker(shrinker, "%s", name))
		return shrinker;
	kfree(shrinker);
	return NULL;
}

static inline void shrinker_register(struct shrinker *shrinker)
{
}

static inline void shrinker_free(struct shrinker *shrinker)
{
	unregister_shrinker(shrinker);
	kfree(shrinker);
}
#endif

#ifdef PF_USER_WORKER
#define LBR_CS_PF_WORKERS	(PF_IO_WORKER | PF_USER_WORKER)
#else
#define LBR_CS_PF_WORKERS	PF_IO_WORKER
#endif

#ifdef HAVE_EXIT_GROUP_DEAD
#define LBR_CS_EXIT_PROBE_ARGS	struct task_struct *task, bool group_dead
#else
#define LBR_CS_EXIT_PROBE_ARGS	struct task_struct *task
#endif

#ifdef HAVE_CONTEXT_PER_PMU
#define LBR_CS_NR_TASK_CONTEXTS	perf_nr_task_contexts
#else
#define LBR_CS_NR_TASK_CONTEXTS	1
#endif

static inline struct perf_event_context *lbr_cs_task_context(struct task_struct *task,
							     unsigned int index)
{
#ifdef HAVE_CONTEXT_PER_PMU
	return rcu_dereference_raw(task->perf_event_ctxp[index]);
#else
	return rcu_dereference_raw(task->perf_event_ctxp);
#endif
}

/* The context of a core PMU's CPU-wide events, or NULL if all PMUs share one. */
static inline struct perf_event_context *lbr_cs_own_cpu_context(struct pmu *pmu, int cpu)
{
#ifdef HAVE_CONTEXT_PER_PMU
	return &per_cpu_ptr(pmu->pmu_cpu_context, cpu)->ctx;
#else
	return NULL;
#endif
}

/* Only KVM registers preempt notifiers, and only while a vCPU is loaded. */
static inline bool lbr_cs_runs_guest(struct task_struct *task)
{
#ifdef CONFIG_PREEMPT_NOTIFIERS
	return !hlist_empty(&task->preempt_notifiers);
#else
	return false;
#endif
}

static inline void lbr_cs_replace_branch_stack(struct perf_sample_data *data,
					       struct perf_event *event,
					       struct perf_branch_stack *stack)
{
#ifdef HAVE_SAMPLE_DYN_SIZE
	/* The sample's size already counts what is attached. */
	if (data->sample_flags & PERF_SAMPLE_BRANCH_STACK)
		data->dyn_size -= data->br_stack->nr * sizeof(struct perf_branch_entry);
	else
		data->dyn_size += sizeof(u64) * (1 + branch_sample_hw_index(event));
	data->dyn_size += stack->nr * sizeof(struct perf_branch_entry);
#endif
#ifdef HAVE_BRANCH_COUNTERS
	data->br_stack_cntr = NULL;
#endif
	data->br_stack = stack;
	data->sample_flags |= PERF_SAMPLE_BRANCH_STACK;
}

#endif
