// SPDX-License-Identifier: GPL-2.0
/* Room for a sample's branch records, and how many it may have. */
#include <linux/module.h>
#include <linux/vmalloc.h>

#include "lbr/lbr.h"
#include "perf/records.h"
#include "unwind/unwind.h"

/* An NMI may sample between a hook and perf's copy. */
#define NR_LEVELS	2
#define BUFFER_SIZE(records) \
	(sizeof(struct perf_branch_stack) + (records) * sizeof(struct perf_branch_entry))

/* The first record stands for two frames: its "to" and its "from". */
#define MAX_DEEP_RECORDS	(LBR_CS_MAX_FRAMES - 1)

/* Bounds for the other parts of a sample: the kernel's frames, registers, and the rest. */
#define KERNEL_FRAMES	256
#define REGISTERS_SIZE	8192
#define SMALL_PARTS	512

static void __percpu *buffers;
/* Allocated when deep_records is first set, and kept until unloading. */
static DEFINE_PER_CPU(void *, deep_buffers);

/* The kernel's lock for parameters guards these two. */
static bool deep_records;
static bool may_allocate;

/* A sample's size has 16 bits. perf itself shortens a copy of the user's stack to fit. */
static unsigned int deep_room(struct perf_event *event)
{
	unsigned int frames = event->attr.sample_max_stack;
	unsigned int others = event->header_size + event->id_header_size + SMALL_PARTS +
			      min_t(u32, frames, LBR_CS_MAX_FRAMES + KERNEL_FRAMES) * sizeof(u64);

	if (event->attr.sample_type & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR))
		others += REGISTERS_SIZE;
	frames = min_t(u32, frames, (U16_MAX - others) / sizeof(struct perf_branch_entry));
	return clamp_t(int, frames - 1, lbr_cs_lbr_depth(), MAX_DEEP_RECORDS);
}

struct perf_branch_stack *lbr_cs_records(struct perf_event *event, unsigned int *room)
{
	void *deep = READ_ONCE(deep_records) ? this_cpu_read(deep_buffers) : NULL;
	unsigned int level = !!in_nmi();

	if (deep) {
		*room = deep_room(event);
		return deep + level * BUFFER_SIZE(MAX_DEEP_RECORDS);
	}
	*room = lbr_cs_lbr_depth();
	return this_cpu_ptr(buffers) + level * BUFFER_SIZE(LBR_CS_MAX_CALLS);
}

static int allocate_deep_buffers(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		void *deep = per_cpu(deep_buffers, cpu) ?:
			     vmalloc_node(NR_LEVELS * BUFFER_SIZE(MAX_DEEP_RECORDS),
					  cpu_to_node(cpu));

		if (!deep)
			return -ENOMEM;
		WRITE_ONCE(per_cpu(deep_buffers, cpu), deep);
	}
	return 0;
}

static int set_deep_records(const char *text, const struct kernel_param *parameter)
{
	bool on;
	int err = kstrtobool(text ?: "1", &on);

	if (!err && on && may_allocate)
		err = allocate_deep_buffers();
	if (!err)
		WRITE_ONCE(deep_records, on);
	return err;
}

static const struct kernel_param_ops deep_records_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_deep_records,
	.get = param_get_bool,
};

module_param_cb(deep_records, &deep_records_ops, &deep_records, 0644);
MODULE_PARM_DESC(deep_records, "Give --call-graph lbr the whole chain, not only as many records as the ring holds; perf report --stitch-lbr then overruns an array (default: off)");

int __init lbr_cs_records_init(void)
{
	int err = 0;

	if (!lbr_cs_lbr_depth())
		return 0;
	buffers = __alloc_percpu(NR_LEVELS * BUFFER_SIZE(LBR_CS_MAX_CALLS), sizeof(u64));
	if (!buffers)
		return -ENOMEM;

	kernel_param_lock(THIS_MODULE);
	may_allocate = true;
	if (deep_records)
		err = allocate_deep_buffers();
	kernel_param_unlock(THIS_MODULE);
	if (err)
		lbr_cs_records_exit();
	return err;
}

/* The parameter can still be written after this, and must then allocate nothing. */
void lbr_cs_records_exit(void)
{
	int cpu;

	kernel_param_lock(THIS_MODULE);
	may_allocate = false;
	kernel_param_unlock(THIS_MODULE);
	for_each_possible_cpu(cpu)
		vfree(per_cpu(deep_buffers, cpu));
	free_percpu(buffers);
}
