/* SPDX-License-Identifier: GPL-2.0 */
/* Reading files' tables, one file after another for each file system. */
#ifndef LBR_CS_READER_H
#define LBR_CS_READER_H

#include <linux/memcontrol.h>
#include <linux/workqueue.h>

/* Lasts from loading to unloading, since a read may outlast the switch. */
extern struct workqueue_struct *lbr_cs_files_wq;

int lbr_cs_readers_init(void);
void lbr_cs_readers_exit(void);

/* Whether @memcg is so far above memory.high that a worker would sleep for charging it. */
bool lbr_cs_is_throttled(struct mem_cgroup *memcg);

/*
 * Have @file's table read if it is due, at the cost of @memcg; @soon if a sample
 * needs it. This takes references of its own. It may sleep, but not for the file.
 */
void lbr_cs_queue_read(struct file *file, struct mem_cgroup *memcg, bool soon);

/* Drop the reads that have not begun, and wait for none. */
void lbr_cs_cancel_reads(void);

unsigned long lbr_cs_reads_done(void);
unsigned long lbr_cs_reads_pending(void);

#endif
