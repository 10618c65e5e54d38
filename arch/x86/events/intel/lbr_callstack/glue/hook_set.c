// SPDX-License-Identifier: GPL-2.0
/* Several kernel functions, hooked through one ftrace_ops. */
#include <linux/kprobes.h>

#include "glue/hook_set.h"

/*
 * Without ftrace's guard against recursion, which would drop calls that must be
 * seen. No handler reaches a hooked function, except through a sample that a
 * probe takes in it, and chain.c refuses to nest those.
 */
static void notrace dispatch(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			     struct ftrace_regs *ftrace_regs)
{
	struct lbr_cs_hook_set *set = container_of(ops, struct lbr_cs_hook_set, ops);
	struct pt_regs *regs = ftrace_get_regs(ftrace_regs);
	unsigned int i;

	for (i = 0; regs && i < set->count; i++) {
		void *replacement;

		if (set->hooks[i].ip != ip)
			continue;
		replacement = set->hooks[i].handler(regs);
		if (replacement)
			instruction_pointer_set(regs, (unsigned long)replacement);
		return;
	}
}

/*
 * A kprobe that is never enabled is a module's one way from a name to an address,
 * and it lands on the function's ftrace call.
 */
static int __init find_functions(struct lbr_cs_hook_set *set, struct kprobe *probes,
				 struct kprobe **registered)
{
	unsigned int i;
	int err = 0;

	for (i = 0; i < set->count; i++) {
		struct lbr_cs_hook *hook = &set->hooks[i];

		probes[i].symbol_name = hook->name;
		probes[i].flags = KPROBE_FLAG_DISABLED;
		registered[i] = &probes[i];
		err = register_kprobe(&probes[i]);
		if (err) {
			pr_err("cannot find %s in this kernel: %pe\n", hook->name, ERR_PTR(err));
			break;
		}
		hook->ip = (unsigned long)probes[i].addr;
	}
	unregister_kprobes(registered, i);
	return err;
}

int __init lbr_cs_hook_set_init(struct lbr_cs_hook_set *set)
{
	struct kprobe **registered = kcalloc(set->count, sizeof(*registered), GFP_KERNEL);
	struct kprobe *probes = kcalloc(set->count, sizeof(*probes), GFP_KERNEL);
	int err = probes && registered ? find_functions(set, probes, registered) : -ENOMEM;
	unsigned int i;

	kfree(probes);
	kfree(registered);

	set->ops.func = dispatch;
	/* PERMANENT keeps kernel.ftrace_enabled=0 from taking the hooks away. */
	set->ops.flags |= FTRACE_OPS_FL_SAVE_REGS | FTRACE_OPS_FL_PERMANENT;
	for (i = 0; i < set->count && !err; i++) {
		err = ftrace_set_filter_ip(&set->ops, set->hooks[i].ip, 0, 0);
		if (err)
			pr_err("cannot hook %s: %pe\n", set->hooks[i].name, ERR_PTR(err));
	}
	return err;
}
