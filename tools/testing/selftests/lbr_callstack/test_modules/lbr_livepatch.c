// SPDX-License-Identifier: GPL-2.0
/* A livepatch that replaces one function, which returns nothing, by a count of its calls. */
#include <linux/livepatch.h>
#include <linux/module.h>

static char *function;
module_param(function, charp, 0444);
MODULE_PARM_DESC(function, "The function to replace");

static unsigned long calls;
module_param(calls, ulong, 0444);
MODULE_PARM_DESC(calls, "About how often it was called");

static void count_call(void)
{
	WRITE_ONCE(calls, READ_ONCE(calls) + 1);
}

static struct klp_func functions[] = { { .new_func = count_call }, {} };
static struct klp_object objects[] = { { .funcs = functions }, {} };
static struct klp_patch patch = { .mod = THIS_MODULE, .objs = objects };

static int __init lbr_livepatch_init(void)
{
	functions[0].old_name = function;
	return klp_enable_patch(&patch);
}

static void __exit lbr_livepatch_exit(void)
{
}

module_init(lbr_livepatch_init);
module_exit(lbr_livepatch_exit);

MODULE_DESCRIPTION("A livepatch for the tests of lbr_callstack");
MODULE_INFO(livepatch, "Y");
MODULE_LICENSE("GPL");
