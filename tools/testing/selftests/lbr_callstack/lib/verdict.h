/* SPDX-License-Identifier: GPL-2.0 */
/* What "exact" means, for every C program that has a true chain to compare with. */
#ifndef VERDICT_H
#define VERDICT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum verdict {
	EXACT,		/* every true frame, and nothing else */
	CUT,		/* the innermost true frames, or all of them, and then the marker */
	WRONG,		/* a frame is false, or is omitted without the marker */
	NR_VERDICTS
};

/* Both chains are arrays of 64-bit addresses, innermost first. @nr leaves out the marker. */
static inline enum verdict verdict_on(const void *frames, unsigned int nr, bool has_marker,
				      const void *true_frames, unsigned int nr_true)
{
	if (nr > nr_true || memcmp(frames, true_frames, nr * sizeof(uint64_t)))
		return WRONG;
	if (has_marker)
		return CUT;
	return nr == nr_true ? EXACT : WRONG;
}

#endif
