// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for the users of the ring that cannot run under emulation. It makes
 * the calls that Intel PT, BTS and KVM make, when its parameters are written.
 */
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/smp.h>
#include <asm/msr.h>

#define GUEST_ADDRESS	0x12345678
#define SLEEPS		5

/* The argument of x86_add_exclusive(). */
enum claimant { BTS = 1, PT = 2 };

struct claim {
	enum claimant claimant;
	bool held;
};

static struct claim bts = { BTS }, pt = { PT };
static int (*add_exclusive)(unsigned int claimant);
static void (*del_exclusive)(unsigned int claimant);

static bool is_recording(void)
{
	if (boot_cpu_has(X86_FEATURE_ARCH_LBR))
		return __rdmsr(MSR_ARCH_LBR_CTL) & ARCH_LBR_CTL_LBREN;
	return __rdmsr(MSR_IA32_DEBUGCTLMSR) & DEBUGCTLMSR_LBR;
}

static void count_if_recording(void *count)
{
	if (is_recording())
		atomic_inc(count);
}

static int get_recording_cpus(char *buffer, const struct kernel_param *parameter)
{
	atomic_t count = ATOMIC_INIT(0);

	on_each_cpu(count_if_recording, &count, true);
	return sysfs_emit(buffer, "%d\n", atomic_read(&count));
}

static const struct kernel_param_ops recording_ops = { .get = get_recording_cpus };
module_param_cb(recording_cpus, &recording_ops, NULL, 0400);
MODULE_PARM_DESC(recording_cpus, "How many CPUs have their ring enabled");

static int hold(struct claim *claim, bool held)
{
	int err = 0;

	if (held && !claim->held)
		err = add_exclusive(claim->claimant);
	else if (!held && claim->held)
		del_exclusive(claim->claimant);
	if (!err)
		claim->held = held;
	return err;
}

static int set_claim(const char *text, const struct kernel_param *parameter)
{
	bool held;

	if (!add_exclusive)
		return -EOPNOTSUPP;
	return kstrtobool(text, &held) ?: hold(parameter->arg, held);
}

static const struct kernel_param_ops claim_ops = { .set = set_claim };
module_param_cb(bts, &claim_ops, &bts, 0200);
MODULE_PARM_DESC(bts, "Claim the ring as a BTS event does (1), or release it (0)");
module_param_cb(pt, &claim_ops, &pt, 0200);
MODULE_PARM_DESC(pt, "The same for Intel PT");

#ifdef CONFIG_PREEMPT_NOTIFIERS
static void on_sched_in(struct preempt_notifier *notifier, int cpu)
{
}

static void on_sched_out(struct preempt_notifier *notifier, struct task_struct *next)
{
}

/*
 * KVM leaves LBR_CTL as it is, so an enabled Architectural LBR would record the guest.
 * It puts back the DEBUGCTL that it saw at the load, which would start a legacy ring
 * behind the module's back.
 */
static int run_vcpu(const char *text, const struct kernel_param *parameter)
{
	static struct preempt_ops ops = { .sched_in = on_sched_in, .sched_out = on_sched_out };
	struct preempt_notifier notifier;
	bool recorded = false;

	preempt_notifier_init(&notifier, &ops);
	preempt_notifier_inc();
	preempt_disable();
	preempt_notifier_register(&notifier);
	preempt_enable();

	for (int i = 0; i < SLEEPS; i++) {
		preempt_disable();
		recorded |= is_recording();
		preempt_enable();
		usleep_range(1000, 2000);
	}

	preempt_disable();
	preempt_notifier_unregister(&notifier);
	preempt_enable();
	preempt_notifier_dec();
	return recorded ? -EIO : 0;
}

static const struct kernel_param_ops vcpu_ops = { .set = run_vcpu };
module_param_cb(vcpu, &vcpu_ops, NULL, 0200);
MODULE_PARM_DESC(vcpu, "Load and put a vCPU; EIO if the ring was enabled meanwhile");
#endif

static u32 newest_from(void)
{
	return MSR_LBR_NHM_FROM + __rdmsr(MSR_LBR_TOS);
}

/* A guest finds the ring stopped and empty, and its entry survives the host's switches. */
static bool guest_owns_ring(void)
{
	bool owned;

	preempt_disable();
	owned = !is_recording() && !__rdmsr(newest_from());
	native_wrmsr(newest_from(), GUEST_ADDRESS, 0);
	preempt_enable();

	for (int i = 0; i < SLEEPS; i++) {
		usleep_range(1000, 2000);
		preempt_disable();
		owned &= !is_recording() && __rdmsr(newest_from()) == GUEST_ADDRESS;
		preempt_enable();
	}
	return owned;
}

static int run_guest_with_lbr(const char *text, const struct kernel_param *parameter)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_RAW,
		.config = INTEL_FIXED_VLBR_EVENT,
		.pinned = true,
		.exclude_host = true,
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK,
	};
	struct perf_event *event;
	bool owned;

	/* KVM gives guests no Architectural LBR. */
	if (boot_cpu_has(X86_FEATURE_ARCH_LBR))
		return -EOPNOTSUPP;
	event = perf_event_create_kernel_counter(&attr, -1, current, NULL, NULL);
	if (IS_ERR(event))
		return PTR_ERR(event);
	owned = event->state == PERF_EVENT_STATE_ACTIVE && guest_owns_ring();
	perf_event_release_kernel(event);
	return owned ? 0 : -EIO;
}

static const struct kernel_param_ops guest_lbr_ops = { .set = run_guest_with_lbr };
module_param_cb(guest_lbr, &guest_lbr_ops, NULL, 0200);
MODULE_PARM_DESC(guest_lbr, "Use the ring as a KVM guest does; EIO if it was disturbed");

static void *find_function(const char *name)
{
	struct kprobe probe = { .symbol_name = name, .flags = KPROBE_FLAG_DISABLED };

	if (register_kprobe(&probe))
		return NULL;
	unregister_kprobe(&probe);
	return probe.addr;
}

static int __init lbr_users_init(void)
{
	/* Indirect branch tracking forbids calling an unexported function by its address. */
	if (boot_cpu_has(X86_FEATURE_IBT))
		return 0;
	del_exclusive = find_function("x86_del_exclusive");
	add_exclusive = find_function("x86_add_exclusive");
	return add_exclusive && del_exclusive ? 0 : -ENOENT;
}
module_init(lbr_users_init);

static void __exit lbr_users_exit(void)
{
	hold(&bts, false);
	hold(&pt, false);
}
module_exit(lbr_users_exit);

MODULE_DESCRIPTION("Other users of the LBR, for the selftests of lbr_callstack");
MODULE_LICENSE("GPL");
