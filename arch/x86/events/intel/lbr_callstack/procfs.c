// SPDX-License-Identifier: GPL-2.0
/*
 * /proc/lbr_callstack_stack: root writes a thread's ID, and reads that thread's user call chain.
 * Each open file has its own answer, which sysfs could not offer.
 */
#include <linux/delay.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <uapi/linux/lbr_callstack.h>

#include "control.h"
#include "files/loader.h"
#include "procfs.h"
#include "sample/sleeper.h"

/* How long one open file waits for tables in all, so that a stalled disk delays it only once. */
#define PATIENCE	(2 * HZ)
/* Each try may ask for one more table. */
#define MAX_TRIES	16

/**
 * struct query - an open file. The seq_file's mutex guards it.
 * @patience: what is left of PATIENCE
 * @has_chain: the last write has succeeded
 * @buffer: holds its chain
 */
struct query {
	long patience;
	bool has_chain;
	struct lbr_cs_buffer buffer;
};

static struct proc_dir_entry *entry;

/* Return whether the loader was at work, so that another try may get further. */
static bool wait_for_tables(struct query *query)
{
	unsigned long start = jiffies;

	if (query->patience <= 0 || !(query->buffer.memory.has_asked || lbr_cs_loader_pending()))
		return false;
	while (lbr_cs_loader_pending() && time_before(jiffies, start + query->patience))
		usleep_range(500, 1000);
	query->patience -= jiffies - start;
	return true;
}

static int take_chain(struct query *query, struct task_struct *task)
{
	unsigned int tries = 0;
	int err;

	do {
		if (!lbr_cs_hold_switch_on())
			return -ENODEV;
		err = lbr_cs_unwind_sleeper(task, &query->buffer);
		lbr_cs_release_switch();
	} while (!err && query->buffer.chain.end != LBR_CS_WHOLE && ++tries < MAX_TRIES &&
		 wait_for_tables(query));
	return err;
}

static ssize_t stack_write(struct file *file, const char __user *text, size_t size, loff_t *offset)
{
	struct seq_file *seq = file->private_data;
	struct query *query = seq->private;
	struct task_struct *task = NULL;
	int thread, err = kstrtoint_from_user(text, size, 10, &thread);

	if (!err) {
		rcu_read_lock();
		task = get_pid_task(find_vpid(thread), PIDTYPE_PID);
		rcu_read_unlock();
	}
	mutex_lock(&seq->lock);
	err = err ?: task ? take_chain(query, task) : -ESRCH;
	query->has_chain = !err;
	mutex_unlock(&seq->lock);
	if (task)
		put_task_struct(task);
	return err ?: size;
}

static int stack_show(struct seq_file *seq, void *unused)
{
	const struct query *query = seq->private;
	const struct lbr_cs_chain *chain = &query->buffer.chain;
	bool is_cut = chain->end != LBR_CS_WHOLE;
	unsigned int i;

	if (!query->has_chain)
		return 0;
	for (i = 0; i < lbr_cs_chain_fit(chain, LBR_CS_MAX_FRAMES, is_cut); i++)
		seq_printf(seq, "%#llx\n", chain->ip[i]);
	if (is_cut)
		seq_printf(seq, "%#llx\n", (u64)LBR_CALLSTACK_CUT);
	return 0;
}

/* The capability is the one that /proc/PID/stack asks for. */
static int stack_open(struct inode *inode, struct file *file)
{
	struct query *query;
	int err;

	if (!capable(CAP_SYS_ADMIN))
		return -EACCES;
	query = kvzalloc(sizeof(*query) + lbr_cs_unwinder_size, GFP_KERNEL_ACCOUNT);
	if (!query)
		return -ENOMEM;
	query->patience = PATIENCE;
	err = single_open(file, stack_show, query);
	if (err)
		kvfree(query);
	return err;
}

static int stack_release(struct inode *inode, struct file *file)
{
	struct seq_file *seq = file->private_data;

	kvfree(seq->private);
	return single_release(inode, file);
}

static const struct proc_ops stack_ops = {
	.proc_open = stack_open,
	.proc_read = seq_read,
	.proc_write = stack_write,
	.proc_lseek = seq_lseek,
	.proc_release = stack_release,
};

int __init lbr_cs_procfs_init(void)
{
	entry = proc_create("lbr_callstack_stack", 0600, NULL, &stack_ops);
	return entry ? 0 : -ENOMEM;
}

void lbr_cs_procfs_exit(void)
{
	proc_remove(entry);
}
