/* SPDX-License-Identifier: GPL-2.0 */
/* Several kernel functions, hooked through one ftrace_ops. */
#ifndef LBR_CS_HOOK_SET_H
#define LBR_CS_HOOK_SET_H

#include <linux/ftrace.h>

/**
 * struct lbr_cs_hook - one hooked function
 * @name: its symbol
 * @handler: runs on entry, in the function's context, but may not sleep. In a
 *	set with FTRACE_OPS_FL_IPMODIFY it may return a function to run instead.
 * @ip: where ftrace calls from
 */
struct lbr_cs_hook {
	const char *name;
	void *(*handler)(struct pt_regs *regs);
	unsigned long ip;
};

struct lbr_cs_hook_set {
	struct ftrace_ops ops;
	struct lbr_cs_hook *hooks;
	unsigned int count;
};

/* Make @set->ops ready to register. Even after a failure, free its filter. */
int lbr_cs_hook_set_init(struct lbr_cs_hook_set *set);

#endif
