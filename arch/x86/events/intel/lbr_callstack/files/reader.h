/* SPDX-License-Identifier: GPL-2.0 */
/* The queues of files whose tables are to be read: one for each file system. */
#ifndef LBR_CS_READER_H
#define LBR_CS_READER_H

#include <linux/workqueue.h>

#include "files/quota.h"

struct file;

/* This lasts from loading to unloading, since a read may outlast the switch. */
extern struct workqueue_struct *lbr_cs_files_wq;

int lbr_cs_readers_init(void);
void lbr_cs_readers_exit(void);

/* Reads may begin only while the hooks report freed inodes. Stopping waits for no disk. */
int lbr_cs_readers_start(void);
void lbr_cs_readers_stop(void);

/*
 * Queue @opened's table, or move it ahead, if that is due; and return whether it was.
 * @urgency is LBR_CS_SOON or LBR_CS_LATER. This takes spinlocks, and never waits.
 */
bool lbr_cs_queue_read(struct file *opened, enum lbr_cs_urgency urgency);

unsigned long lbr_cs_reads_done(void);
unsigned long lbr_cs_reads_pending(void);

#endif
