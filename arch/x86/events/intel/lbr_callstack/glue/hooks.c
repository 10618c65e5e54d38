// SPDX-License-Identifier: GPL-2.0
/* Turns hook_list.h into ftrace handlers, and puts them in and out of the kernel. */
#include <linux/security.h>
#include <linux/signal.h>
#include <linux/slab.h>
#include <linux/stacktrace.h>
#include <linux/userfaultfd_k.h>
#include <asm/fpu/signal.h>
#include <asm/sighandling.h>

#include "compat.h"
#include "files/code_files.h"
#include "files/mappings.h"
#include "glue/hook_set.h"
#include "glue/hooks.h"
#include "glue/undeclared.h"
#include "lbr/lbr.h"
#include "perf/adoption.h"
#include "perf/branch_stack.h"
#include "perf/build_id.h"
#include "perf/callchain.h"
#include "perf/events.h"
#include "perf/throttling.h"
#include "sample/signals.h"
#include "sample/uprobes.h"

enum {
	/* Without it the module refuses to load. */
	ESSENTIAL = BIT(0),
	/* Hooked only if a ring is used. If the function is missing, the module uses no ring. */
	FOR_RING = BIT(1),
	/* The module logs its absence, and does without. */
	DISPENSABLE = BIT(2),
	/* provoke() makes the kernel call it. If the hook stays silent, it was inlined. */
	TRIED = BIT(3),
	REPLACES = BIT(4),
	/* Hooked only if the counters run during their NMI. */
	FOR_RUNNING_COUNTERS = BIT(5),
};

static void ignore_event(struct perf_event *event)
{
}

static void ignore_entries(struct lbr_entry *entries)
{
}

/* Give each parameter a word of its own, so that the struct can overlay the registers. */
#define IN_WORDS(a, b, c, d, ...) \
	struct { a __aligned(8); b __aligned(8); c __aligned(8); d __aligned(8); }
#define PARAMETERS(...)	IN_WORDS(__VA_ARGS__, long unused_1, long unused_2, long unused_3)

#define HANDLER(function, parameters, result)						\
static void *on_##function(struct ftrace_regs *regs)					\
{											\
	union {										\
		unsigned long words[4];							\
		PARAMETERS parameters;							\
	} arg __maybe_unused = {{							\
		ftrace_regs_get_argument(regs, 0), ftrace_regs_get_argument(regs, 1),	\
		ftrace_regs_get_argument(regs, 2), ftrace_regs_get_argument(regs, 3),	\
	}};										\
											\
	return result;									\
}

#define HAS_TYPE(function, type)	\
	static_assert(__builtin_types_compatible_p(typeof(function), type), \
		      "the hook does not match the prototype of " #function)

#define WATCH(flags, type, function, parameters, action)				\
	HAS_TYPE(function, type parameters);						\
	HANDLER(function, parameters, (action, NULL))
#define NOTICE(flags, function, action)							\
	static_assert(sizeof(typeof(function) *));					\
	HANDLER(function, (long unused), (action, NULL))
#define ADJUST(flags, type, function, parameters, name, value)				\
	WATCH(flags, type, function, parameters,					\
	      lbr_cs_set_argument(regs, offsetof(typeof(arg), name) / sizeof(long), value))
#define REPLACE(flags, type, function, parameters, condition, replacement)		\
	HAS_TYPE(function, type parameters);						\
	HAS_TYPE(replacement, type parameters);						\
	HANDLER(function, parameters, (condition) ? replacement : NULL)
#include "glue/hook_list.h"
#undef WATCH
#undef NOTICE
#undef ADJUST
#undef REPLACE

#define NOTICE(flags, function, ...)		{ #function, on_##function, flags },
#define WATCH(flags, type, function, ...)	NOTICE(flags, function)
#define ADJUST(flags, type, function, ...)	NOTICE(flags, function)
#define REPLACE(flags, type, function, ...)	NOTICE((flags) | REPLACES, function)
static struct lbr_cs_hook hooks[] = {
#include "glue/hook_list.h"
};

static_assert(ARRAY_SIZE(hooks) <= LBR_CS_MAX_HOOKS);

#define for_each_hook(hook)	for (hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++)

static struct lbr_cs_hook_set replacing = { .ops.flags = FTRACE_OPS_FL_IPMODIFY };
static struct lbr_cs_hook_set watching;

/* Open an event, have it take this task's user chain at a context switch, and close it. */
static int __init provoke(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CONTEXT_SWITCHES,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_CALLCHAIN,
		.sample_max_stack = 1,
		.exclude_callchain_kernel = 1,
	};
	struct perf_event *event = perf_event_create_kernel_counter(&attr, -1, current, NULL, NULL);
	u64 switches, enabled, running;

	if (IS_ERR(event))
		return PTR_ERR(event);
	/* Two jiffies, since the timer of one may fire before the task has left the CPU. */
	schedule_timeout_uninterruptible(2);
	switches = perf_event_read_value(event, &enabled, &running);
	perf_event_release_kernel(event);
	return switches ? 0 : -EAGAIN;
}

/*
 * A function may have a symbol, and yet have been inlined where it matters. So make the
 * kernel call it. If that test cannot run, as while kernel.ftrace_enabled is 0, trust the symbols.
 */
static int __init drop_silent_hooks(void)
{
	struct lbr_cs_hook_set *set = kzalloc(sizeof(*set), GFP_KERNEL);
	struct lbr_cs_hook *hook;
	int err = 0, added = 0;

	if (!set)
		return -ENOMEM;
	for_each_hook(hook) {
		if (!err && hook->ip && (hook->flags & TRIED)) {
			err = lbr_cs_hook_set_add(set, hook);
			added++;
		}
	}
	/* Built in, the module starts in a task that has no user stack. */
	if (!err && added && current->mm && !lbr_cs_hook_set_try(set, provoke)) {
		for_each_hook(hook)
			if ((hook->flags & TRIED) && !hook->fired)
				hook->ip = 0;
	}
	ftrace_free_filter(&set->ops);
	kfree(set);
	return err;
}

const char *__init lbr_cs_hooks_find(bool for_ring)
{
	int err = lbr_cs_hooks_resolve(hooks, ARRAY_SIZE(hooks)) ?: drop_silent_hooks();
	const char *missing = NULL;
	struct lbr_cs_hook *hook;

	if (err)
		return ERR_PTR(err);
	for_each_hook(hook) {
		if (hook->ip)
			continue;
		if (hook->flags & ESSENTIAL) {
			pr_err("this kernel's %s cannot be hooked\n", hook->name);
			return ERR_PTR(-ENOENT);
		}
		if (hook->flags & DISPENSABLE)
			pr_warn("doing without %s, which cannot be hooked in this kernel\n",
				hook->name);
		else if (for_ring)
			missing = hook->name;
	}
	return missing;
}

static bool __init is_needed(const struct lbr_cs_hook *hook)
{
	if (hook->flags & FOR_RING)
		return lbr_cs_lbr_depth();
	return !(hook->flags & FOR_RUNNING_COUNTERS) || lbr_cs_counters_run_in_nmi();
}

int __init lbr_cs_hooks_init(void)
{
	struct lbr_cs_hook *hook;

	for_each_hook(hook) {
		int err;

		if (!hook->ip || !is_needed(hook))
			continue;
		err = lbr_cs_hook_set_add(hook->flags & REPLACES ? &replacing : &watching, hook);
		if (err) {
			pr_err("cannot hook %s: %pe\n", hook->name, ERR_PTR(err));
			lbr_cs_hooks_exit();
			return err;
		}
	}
	return 0;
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
	int err = lbr_cs_hook_set_register(&replacing);

	if (err == -EBUSY)
		pr_err("kernel.ftrace_enabled is 0, or a livepatch already replaces perf_callchain_user or another function that the module does\n");
	if (err)
		return err;
	err = lbr_cs_hook_set_register(&watching);
	if (err)
		stop_replacing();
	return err;
}

void lbr_cs_hooks_stop(void)
{
	/* Stop chains first: they use cached inodes, and rely on a hook to see those freed. */
	stop_replacing();
	unregister_ftrace_function(&watching.ops);
}
