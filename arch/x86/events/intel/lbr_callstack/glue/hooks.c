// SPDX-License-Identifier: GPL-2.0
/* The kernel functions that the module watches or replaces, and what it does there. */
#include <linux/mm.h>
#include <linux/uprobes.h>
#include <asm/unistd.h>

#include "control.h"
#include "glue/hook_set.h"
#include "glue/hooks.h"
#include "lbr/owner.h"
#include "lbr/pt_bts.h"
#include "perf/branch_stack.h"
#include "perf/callchain.h"
#include "perf/events.h"
#include "sample/signals.h"

static void *argument(struct pt_regs *regs, unsigned int index)
{
	return (void *)regs_get_kernel_argument(regs, index);
}

static void *on_callchain(struct pt_regs *regs)
{
	return lbr_cs_replaces_callchain() ? lbr_cs_perf_callchain_user : NULL;
}

#ifdef CONFIG_UNWIND_USER
static void *on_deferred_unwind(struct pt_regs *regs)
{
	return lbr_cs_replaces_callchain() ? lbr_cs_unwind_user : NULL;
}
#endif

static void keep_from_driver(struct perf_event *event)
{
}

static void *on_lbr_add(struct pt_regs *regs)
{
	if (lbr_cs_is_adopted(argument(regs, 0)))
		return keep_from_driver;
	lbr_cs_cpu_perf_user_comes();
	return NULL;
}

static void *on_lbr_del(struct pt_regs *regs)
{
	if (lbr_cs_is_adopted(argument(regs, 0)))
		return keep_from_driver;
	lbr_cs_cpu_perf_user_goes();
	return NULL;
}

static struct lbr_cs_hook replacing_hooks[] = {
	{ "intel_pmu_lbr_add", on_lbr_add },
	{ "intel_pmu_lbr_del", on_lbr_del },
	{ "perf_callchain_user", on_callchain },
#ifdef CONFIG_UNWIND_USER
	{ "unwind_user", on_deferred_unwind },
#endif
};

static void *on_sample(struct pt_regs *regs)
{
	if (lbr_cs_is_adopted(argument(regs, 0)))
		lbr_cs_supply_branch_stack(argument(regs, 0), argument(regs, 1));
	return NULL;
}

static void *on_event_alloc(struct pt_regs *regs)
{
	lbr_cs_event_allocated(argument(regs, 0));
	return NULL;
}

static void *on_event_install(struct pt_regs *regs)
{
	lbr_cs_event_installed(argument(regs, 1));
	return NULL;
}

static void *on_event_free(struct pt_regs *regs)
{
	lbr_cs_event_freed(argument(regs, 0));
	return NULL;
}

static void *on_exclusive_claim(struct pt_regs *regs)
{
	lbr_cs_exclusion_claimed(regs_get_kernel_argument(regs, 0));
	return NULL;
}

static void *on_breakpoint(struct pt_regs *regs)
{
	lbr_cs_cpu_after_debug_trap();
	return NULL;
}

static void *before_signal_frame(struct pt_regs *regs)
{
	lbr_cs_signal_hold_frame();
	return NULL;
}

static void *after_sigreturn(struct pt_regs *regs)
{
	lbr_cs_signal_release_frame();
	return NULL;
}

/* A handler returns without having been called. */
static void *after_signal(struct pt_regs *regs)
{
	int failed = regs_get_kernel_argument(regs, 0);

	if (!failed)
		lbr_cs_cpu_expect_return();
	lbr_cs_signal_release_frame();
	return NULL;
}

#if defined(CONFIG_UPROBES) && defined(__NR_uretprobe)
/* So does the trampoline that enters by a system call, but not the one with int3. */
static void *on_uretprobe(struct pt_regs *regs)
{
	struct pt_regs *user_regs = argument(regs, 0);

	if (offset_in_page(user_regs->ip) > UPROBE_SWBP_INSN_SIZE)
		lbr_cs_cpu_expect_return();
	return NULL;
}
#endif

#ifdef CONFIG_PREEMPT_NOTIFIERS
/* Only KVM registers these, just before it loads a vCPU. */
static void *on_vcpu_load(struct pt_regs *regs)
{
	lbr_cs_cpu_set_guest(true);
	return NULL;
}

static void *on_vcpu_put(struct pt_regs *regs)
{
	lbr_cs_cpu_set_guest(false);
	return NULL;
}
#endif

static struct lbr_cs_hook watching_hooks[] = {
	{ "perf_event_overflow", on_sample },
	{ "perf_event_output", on_sample },
	{ "security_perf_event_alloc", on_event_alloc },
	{ "perf_install_in_context", on_event_install },
	{ "security_perf_event_free", on_event_free },
	{ "x86_add_exclusive", on_exclusive_claim },
	{ "perf_bp_event", on_breakpoint },
	{ "copy_fpstate_to_sigframe", before_signal_frame },
	{ "signal_setup_done", after_signal },
	{ "__x64_sys_rt_sigreturn", before_signal_frame },
	{ "fpu__restore_sig", after_sigreturn },
#if defined(CONFIG_UPROBES) && defined(__NR_uretprobe)
	{ "uprobe_handle_trampoline", on_uretprobe },
#endif
#ifdef CONFIG_PREEMPT_NOTIFIERS
	{ "preempt_notifier_register", on_vcpu_load },
	{ "preempt_notifier_unregister", on_vcpu_put },
#endif
};

static struct lbr_cs_hook_set replacing = {
	.ops.flags = FTRACE_OPS_FL_IPMODIFY,
	.hooks = replacing_hooks,
	.count = ARRAY_SIZE(replacing_hooks),
};

static struct lbr_cs_hook_set watching = {
	.hooks = watching_hooks,
	.count = ARRAY_SIZE(watching_hooks),
};

int __init lbr_cs_hooks_init(void)
{
	int err = lbr_cs_hook_set_init(&replacing) ?: lbr_cs_hook_set_init(&watching);

	if (err)
		lbr_cs_hooks_exit();
	return err;
}

void lbr_cs_hooks_exit(void)
{
	ftrace_free_filter(&watching.ops);
	ftrace_free_filter(&replacing.ops);
}

static void stop_replacing(void)
{
	unregister_ftrace_function(&replacing.ops);
	/* A task may have been preempted in a replacement. */
	synchronize_rcu_tasks();
}

int lbr_cs_hooks_start(void)
{
	int err = register_ftrace_function(&replacing.ops);

	if (err == -EBUSY)
		pr_err("kernel.ftrace_enabled is 0, or a livepatch already replaces perf_callchain_user or another function that the module does\n");
	if (err)
		return err;
	err = register_ftrace_function(&watching.ops);
	if (err)
		stop_replacing();
	return err;
}

void lbr_cs_hooks_stop(void)
{
	unregister_ftrace_function(&watching.ops);
	stop_replacing();
}
