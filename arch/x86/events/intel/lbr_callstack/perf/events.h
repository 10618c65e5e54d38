/* SPDX-License-Identifier: GPL-2.0 */
/* Which perf events want user call chains, and of which tasks. */
#ifndef LBR_CS_EVENTS_H
#define LBR_CS_EVENTS_H

#include <linux/perf_event.h>

/* The first pair goes around the hooks' lifetime; the search comes once they are in. */
int lbr_cs_events_start(void);
void lbr_cs_events_stop(void);
int lbr_cs_events_find_older(void);

/* From the hooks, in process context. They may not sleep. */
void lbr_cs_event_installed(struct perf_event *event);
void lbr_cs_event_of_program(const struct bpf_prog *program, enum perf_bpf_event_type type);
void lbr_cs_event_freed(struct perf_event *event);
void lbr_cs_event_mmap(struct vm_area_struct *vma);
void lbr_cs_event_fork(struct task_struct *child);

#endif
