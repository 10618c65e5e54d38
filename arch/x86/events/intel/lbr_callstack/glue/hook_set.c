// SPDX-License-Identifier: GPL-2.0
/*
 * Several kernel functions, hooked through one ftrace_ops. With an ftrace_ops for each,
 * stopping would wait for as many RCU-tasks grace periods.
 */
#include <linux/hash.h>
#include <linux/kprobes.h>
#include <linux/slab.h>

#include "compat.h"
#include "glue/hook_set.h"

/* Return the slot of the hook at @ip, or the free slot that such a hook would take. */
static __always_inline struct lbr_cs_hook **slot_of(struct ftrace_ops *ops, unsigned long ip)
{
	struct lbr_cs_hook_set *set = container_of(ops, struct lbr_cs_hook_set, ops);
	unsigned int index = hash_32(ip, LBR_CS_HOOK_BITS);

	while (unlikely(set->by_ip[index] && set->by_ip[index]->ip != ip))
		index = (index + 1) % ARRAY_SIZE(set->by_ip);
	return &set->by_ip[index];
}

/*
 * This does not use ftrace's guard against recursion, which would drop calls that
 * must be seen. No handler reaches a hooked function, except through a sample
 * that a probe takes in it, and samples do not nest.
 */
static void notrace dispatch(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			     struct ftrace_regs *regs)
{
	struct lbr_cs_hook *hook = *slot_of(ops, ip);
	void *replacement = hook ? hook->handler(regs) : NULL;

	if (replacement)
		ftrace_regs_set_instruction_pointer(regs, (unsigned long)replacement);
}

static void notrace note_firing(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
				struct ftrace_regs *regs)
{
	struct lbr_cs_hook *hook = *slot_of(ops, ip);

	if (hook)
		WRITE_ONCE(hook->fired, true);
}

/*
 * A kprobe that is never enabled is a module's one way from a name to an address,
 * and it lands on the function's ftrace call.
 */
static int resolve(struct lbr_cs_hook *hooks, unsigned int count, struct kprobe *probes,
		   struct kprobe **registered)
{
	unsigned int i, found = 0;
	int err = 0;

	for (i = 0; i < count && err != -ENOMEM; i++) {
		probes[i].symbol_name = hooks[i].name;
		probes[i].flags = KPROBE_FLAG_DISABLED;
		err = register_kprobe(&probes[i]);
		if (err)
			continue;
		registered[found++] = &probes[i];
		if (kprobe_ftrace(&probes[i]))
			hooks[i].ip = (unsigned long)probes[i].addr;
	}
	unregister_kprobes(registered, found);
	return err == -ENOMEM ? err : 0;
}

int lbr_cs_hooks_resolve(struct lbr_cs_hook *hooks, unsigned int count)
{
	struct kprobe **registered = kcalloc(count, sizeof(*registered), GFP_KERNEL);
	struct kprobe *probes = kcalloc(count, sizeof(*probes), GFP_KERNEL);
	int err = probes && registered ? resolve(hooks, count, probes, registered) : -ENOMEM;

	kfree(probes);
	kfree(registered);
	return err;
}

int lbr_cs_hook_set_add(struct lbr_cs_hook_set *set, struct lbr_cs_hook *hook)
{
	*slot_of(&set->ops, hook->ip) = hook;
	return ftrace_set_filter_ip(&set->ops, hook->ip, 0, 0);
}

/* On x86-64 ftrace always passes the arguments and lets a handler set the IP. */
static int register_with(struct lbr_cs_hook_set *set, ftrace_func_t function)
{
	set->ops.func = function;
	/* This keeps kernel.ftrace_enabled=0 from taking the hooks away. */
	set->ops.flags |= FTRACE_OPS_FL_PERMANENT;
	/* ftrace waits for running handlers only with this flag, and sets it only for modules. */
	set->ops.flags |= FTRACE_OPS_FL_DYNAMIC;
	return register_ftrace_function(&set->ops);
}

int lbr_cs_hook_set_register(struct lbr_cs_hook_set *set)
{
	return register_with(set, dispatch);
}

int lbr_cs_hook_set_try(struct lbr_cs_hook_set *set, int (*provoke)(void))
{
	int err = register_with(set, note_firing);

	if (err)
		return err;
	err = provoke();
	unregister_ftrace_function(&set->ops);
	return err;
}
