/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every hooked function. hooks.c includes this twice.
 *
 * WATCH(flags, result type, function, (parameters), action)
 *	runs the action on entry. The parameters, at most four, are members of "arg".
 * NOTICE(flags, function, action)
 *	does the same for an action that needs none.
 * ADJUST(flags, result type, function, (parameters), parameter, value)
 *	gives one parameter another value.
 * REPLACE(flags, result type, function, (parameters), condition, replacement)
 *	runs the replacement instead, if the condition holds.
 *
 * The build fails unless the function is declared, with those types. Actions and
 * conditions may not sleep, nor take a spinlock_t unless the hook is FOR_RING.
 */

/* The kernel's walkers of user stacks. */
REPLACE(ESSENTIAL | TRIED, void, perf_callchain_user,
	(struct perf_callchain_entry_ctx *entry, struct pt_regs *regs),
	lbr_cs_replaces_callchain(), lbr_cs_perf_callchain_user)
#ifdef LBR_CS_HAS_UNWIND_USER
REPLACE(ESSENTIAL, int, unwind_user, (struct unwind_stacktrace *trace, unsigned int max_entries),
	lbr_cs_replaces_callchain(), lbr_cs_unwind_user)
#endif
#ifdef CONFIG_USER_STACKTRACE_SUPPORT
REPLACE(DISPENSABLE, unsigned int, stack_trace_save_user, (unsigned long *store, unsigned int size),
	lbr_cs_replaces_callchain(), lbr_cs_stack_trace_save_user)
#endif

/* BPF's stacks of build IDs. */
#if defined(CONFIG_BPF_SYSCALL) && defined(LBR_CS_BPF_KEEPS_IPS_WITH_IDS)
ADJUST(DISPENSABLE, void, stack_map_get_build_id_offset,
       (struct bpf_stack_build_id *frames, u32 nr, bool user, bool may_fault),
       nr, lbr_cs_build_id_settle_marker(arg.frames, NULL, arg.nr))
#elif defined(CONFIG_BPF_SYSCALL)
ADJUST(DISPENSABLE, void, stack_map_get_build_id_offset,
       (struct bpf_stack_build_id *frames, u64 *ips, u32 nr, bool user),
       nr, lbr_cs_build_id_settle_marker(arg.frames, arg.ips, arg.nr))
#endif

/* The life of an event. */
WATCH(FOR_RING | TRIED, int, security_perf_event_alloc, (struct perf_event *event),
      lbr_cs_adoption_inherit(arg.event))
WATCH(DISPENSABLE | TRIED, void, perf_install_in_context,
      (struct perf_event_context *context, struct perf_event *event, int cpu),
      lbr_cs_event_installed(arg.event))
WATCH(ESSENTIAL | TRIED, void, security_perf_event_free, (struct perf_event *event),
      lbr_cs_event_freed(arg.event))

/* The end of an event's throttling. */
ADJUST(DISPENSABLE | FOR_RUNNING_COUNTERS, void, x86_pmu_start,
       (struct perf_event *event, int flags),
       flags, lbr_cs_reload_if_overflowed(arg.event, arg.flags))

/* BPF programs take chains without an event that asks for them. */
#ifdef CONFIG_BPF_SYSCALL
WATCH(DISPENSABLE, void, perf_event_bpf_event,
      (struct bpf_prog *program, enum perf_bpf_event_type type, u16 flags),
      lbr_cs_event_of_program(arg.program, arg.type))
#endif

/* The lives of mappings, address spaces and files. */
WATCH(ESSENTIAL, void, perf_event_mmap, (struct vm_area_struct *vma), lbr_cs_event_mmap(arg.vma))
#ifdef CONFIG_USERFAULTFD
/* mremap() tells only userfaultfd where a mapping has moved. */
WATCH(DISPENSABLE, void, mremap_userfaultfd_prep,
      (struct vm_area_struct *vma, struct vm_userfaultfd_ctx *context),
      lbr_cs_event_mmap(arg.vma))
#endif
WATCH(DISPENSABLE, void, wake_up_new_task, (struct task_struct *child),
      lbr_cs_event_fork(arg.child))
WATCH(ESSENTIAL, void, exit_mmap, (struct mm_struct *mm), lbr_cs_forget_mappings(arg.mm))
WATCH(ESSENTIAL, void, security_inode_free, (struct inode *inode), lbr_cs_inode_is_freed(arg.inode))
WATCH(ESSENTIAL, void, setattr_copy,
      (LBR_CS_IDMAP * idmap, struct inode *inode, const struct iattr *attr),
      lbr_cs_inode_gets_attributes(arg.inode, arg.attr))

/* Into a signal handler, out of it, and out of it with a bad frame. */
NOTICE(ESSENTIAL, copy_fpstate_to_sigframe, lbr_cs_signal_hold_frame())
WATCH(ESSENTIAL, void, signal_setup_done, (int failed, struct ksignal *signal, int stepping),
      lbr_cs_signal_delivered(arg.failed))
NOTICE(ESSENTIAL, __x64_sys_rt_sigreturn, lbr_cs_signal_hold_frame())
NOTICE(ESSENTIAL, fpu__restore_sig, lbr_cs_signal_release_frame())
NOTICE(ESSENTIAL, signal_fault, lbr_cs_signal_release_frame())

/* Uprobes, before the kernel changes the stack or its list of uretprobes. */
#ifdef CONFIG_UPROBES
WATCH(ESSENTIAL, void, uprobe_notify_resume, (struct pt_regs *regs), lbr_cs_uprobe_traps(arg.regs))
#endif
#if defined(CONFIG_UPROBES) && LBR_CS_FREES_LISTED_URETPROBES
NOTICE(ESSENTIAL, uprobe_free_utask, lbr_cs_uprobes_end())
#endif
#ifdef LBR_CS_HAS_URETPROBE_SYSCALL
WATCH(ESSENTIAL, void, uprobe_handle_trampoline, (struct pt_regs *regs),
      lbr_cs_uretprobe_returns(arg.regs))
#endif

/* Branch records. PEBS calls the second function directly. */
WATCH(FOR_RING, int, perf_event_overflow,
      (struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs),
      lbr_cs_supply_branch_stack(arg.event, arg.data, arg.regs))
WATCH(FOR_RING, int, perf_event_output,
      (struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs),
      lbr_cs_supply_branch_stack(arg.event, arg.data, arg.regs))
REPLACE(FOR_RING, void, intel_pmu_store_pebs_lbrs, (struct lbr_entry *entries),
	lbr_cs_lbr_take_pebs_ring(arg.entries), ignore_entries)

/* The ring's other users, and what stops it. */
REPLACE(FOR_RING, void, intel_pmu_lbr_add, (struct perf_event *event),
	lbr_cs_adoption_hides_add(arg.event), ignore_event)
REPLACE(FOR_RING, void, intel_pmu_lbr_del, (struct perf_event *event),
	lbr_cs_adoption_hides_del(arg.event), ignore_event)
WATCH(FOR_RING, int, x86_add_exclusive, (unsigned int claimant),
      lbr_cs_lbr_exclusive_claim(arg.claimant))
NOTICE(FOR_RING, perf_bp_event, lbr_cs_lbr_after_debug_trap())
#ifdef CONFIG_PREEMPT_NOTIFIERS
/* Only KVM registers these, just before it loads a vCPU. */
NOTICE(FOR_RING, preempt_notifier_register, lbr_cs_lbr_set_guest(true))
NOTICE(FOR_RING, preempt_notifier_unregister, lbr_cs_lbr_set_guest(false))
#endif
