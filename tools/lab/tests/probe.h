/* SPDX-License-Identifier: GPL-2.0 */
/* A guest's view of the model. Each finding is printed as a line KEY=VALUE. */
#ifndef LAB_PROBE_H
#define LAB_PROBE_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define PAGE		4096
#define MSR_DEBUGCTL	0x1d9
#define LEAF_ACCESSES	0x4c425200
#define LEAF_TRIPWIRE	0x4c425201

#define found(key, format, ...) printf("%s=" format "\n", key, ##__VA_ARGS__)

struct leaf {
	uint64_t ax, bx, cx, dx;
};

struct sampler {
	int fd;
	struct perf_event_mmap_page *map;
	uint64_t read;
};

static inline struct leaf cpuid(uint64_t ax, uint64_t bx, uint64_t cx, uint64_t dx)
{
	asm volatile("cpuid" : "+a"(ax), "+b"(bx), "+c"(cx), "+d"(dx));
	return (struct leaf){ ax, bx, cx, dx };
}

/* probe.c */
void move_to_cpu(int cpu);
bool write_file(const char *path, const char *text);

/* probe-code.S */
void run_nops(long rounds);
void call_tiny_functions(long rounds);
void tiny_a(void);
void tiny_b(void);
void slide(long rounds, uint64_t mark);
extern const char slide_nops[];

/* probe-counters.c */
void probe_counters(void);

/* probe-patching.c */
void probe_patching(void);

/* probe-precise.c */
void probe_precise(void);

/* probe-ring.c */
void probe_ring(void);
void probe_no_ring(void);
void probe_suspend(void);

/* probe-sampler.c */
int open_event(struct perf_event_attr attr);
struct sampler start_sampling(struct perf_event_attr attr);
const void *next_sample(struct sampler *sampler);

#endif
