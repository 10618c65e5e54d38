/* SPDX-License-Identifier: GPL-2.0 */
/* From bytes to records in order of time. */
#ifndef LBR_CALLSTACK_INPUT_H
#define LBR_CALLSTACK_INPUT_H

#include <poll.h>

#include "events.h"
#include "reader.h"

/* input.c */
size_t read_pipe_format(const void *data, size_t size);
void end_pipe_format(void);
void read_stored(const char *path);
const struct build_id *listed_build_id(const char *path);

/* order.c */
void queue_record(const struct perf_event_header *record, bool stays_in_memory);
void end_round(void);
void flush_until(s64 time);

/* live.c */
#define NR_LIVE_FDS	2

void live_start(int data, int orders, int answers, int raw, char *targets);
s64 live_prepare_poll(struct pollfd *fds);
void live_serve(const struct pollfd *fds);
bool live_ended(void);
void live_catch_up(s64 deadline);
bool live_holds_back(const struct perf_event_header *record);
void live_add_record(const struct perf_event_header *record);
bool keeps_raw(void);
void keep_raw(const void *data, size_t size);
int flush_raw(void);

#endif
