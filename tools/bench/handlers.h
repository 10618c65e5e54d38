/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_HANDLERS_H
#define BENCH_HANDLERS_H

/* Each calls serve(). */
extern void (*handlers[])(int depth);
extern const int nr_handlers;

void serve(int depth);

#endif
