/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The file "truth": records, each a header and then @size bytes.
 * tools/accuracy reads it, in truth.py and for replay.
 */
#ifndef LAB_PMU_TRUTH_FORMAT_H
#define LAB_PMU_TRUTH_FORMAT_H

#include <stdint.h>

#define TRUTH_PAGE_SIZE		4096
#define TRUTH_MAX_CALLS		32
#define TRUTH_MAX_FRAMES	2048

/* The low bits of struct truth_mapping's @page. */
#define TRUTH_PRESENT		1
#define TRUTH_EXECUTABLE	2
#define TRUTH_WRITABLE		4
#define TRUTH_DIRTY		8

enum truth_type { TRUTH_SAMPLE, TRUTH_MAPPING, TRUTH_CONTENT };

struct truth_header {
	uint64_t type, size;
};

/* An NMI in user mode. The frames come innermost first, and end with the record. */
struct truth_sample {
	uint64_t ip, regs[16];
	uint64_t first_sp;	/* of the stack that the outermost frame is on */
	uint32_t is_certain;	/* no stack is changing, and each return address is still there */
	uint16_t by_frame_pointer;	/* the first frames that a walk by RBP gets right */
	uint16_t is_planted;	/* no call left the outermost frame's return address */
	uint64_t ring[TRUTH_MAX_CALLS][2];	/* FROM and TO, newest first, then zeroes */
	struct {
		uint64_t from, ret;
		uint64_t changes_stack;	/* the caller loaded RSP with another stack first */
	} frames[TRUTH_MAX_FRAMES];
};

/* From now on @address maps the physical @page, or nothing if that is 0. */
struct truth_mapping {
	uint64_t address, page;
};

/* From now on the physical @page holds @data. */
struct truth_content {
	uint64_t page;
	uint8_t data[TRUTH_PAGE_SIZE];
};

#endif
