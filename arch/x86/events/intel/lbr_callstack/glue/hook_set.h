/* SPDX-License-Identifier: GPL-2.0 */
/* Several kernel functions, hooked through one ftrace_ops. */
#ifndef LBR_CS_HOOK_SET_H
#define LBR_CS_HOOK_SET_H

#include <linux/ftrace.h>

#define LBR_CS_HOOK_BITS	8
/* A sparse table finds nearly every hook at the first try. */
#define LBR_CS_MAX_HOOKS	BIT(LBR_CS_HOOK_BITS - 2)

/**
 * struct lbr_cs_hook - one hooked function
 * @name: its symbol
 * @handler: runs on entry, in the function's context, but maybe with preemption off. In
 *	a set with FTRACE_OPS_FL_IPMODIFY it may return a function to run instead.
 * @flags: for the set's user
 * @ip: where ftrace calls from, or 0 if the function cannot be hooked
 * @fired: the function was called during lbr_cs_hook_set_try()
 */
struct lbr_cs_hook {
	const char *name;
	void *(*handler)(struct ftrace_regs *regs);
	unsigned int flags;
	unsigned long ip;
	bool fired;
};

/* It starts as zeroes. Once a hook was added, free it with ftrace_free_filter(). */
struct lbr_cs_hook_set {
	struct ftrace_ops ops;
	struct lbr_cs_hook *by_ip[1 << LBR_CS_HOOK_BITS];
};

/* These may sleep. The first sets the ip of each hook whose function it finds. */
int lbr_cs_hooks_resolve(struct lbr_cs_hook *hooks, unsigned int count);
int lbr_cs_hook_set_add(struct lbr_cs_hook_set *set, struct lbr_cs_hook *hook);

/* From here on the handlers run, until unregister_ftrace_function(). */
int lbr_cs_hook_set_register(struct lbr_cs_hook_set *set);

/* Note which hooks fire while @provoke runs, and run no handler. Return its error. */
int lbr_cs_hook_set_try(struct lbr_cs_hook_set *set, int (*provoke)(void));

#endif
