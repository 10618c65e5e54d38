/* SPDX-License-Identifier: GPL-2.0 */
/* Compare samples with the chains that the workloads noted. */
#ifndef JUDGE_H
#define JUDGE_H

#include <linux/lbr_callstack.h>

#include "profile.h"
#include "truth.h"
#include "verdict.h"

struct tally {
	/* Samples in code whose chain is known. No other field counts the rest. */
	unsigned int judged;
	unsigned int verdicts[NR_VERDICTS];
	const struct sample *examples[NR_VERDICTS];
	unsigned int in_kernel;
	/* Noted functions that have a fair number of samples. */
	unsigned int places;
	/* Samples whose records show that the ring had all their relays' calls, or not. */
	unsigned int ring_kept;
	unsigned int ring_lost;
};

static inline bool is_kernel_address(uint64_t address)
{
	return (int64_t)address < 0 && address < PERF_CONTEXT_MAX;
}

/* The truth for the code at @address, or NULL. */
const struct truth *truth_at(uint64_t address);
/* Branch records that disagree with the chain are WRONG too. */
enum verdict judge(const struct sample *sample, const struct truth *truth);
bool has_marker(const struct sample *sample);
unsigned int established_frames(const struct sample *sample);
/* Whether it is that of calls_from_opaque_code(), with its caller between two markers. */
bool is_opaque_chain(const struct sample *sample);
/* Whether some user frame or branch record of @profile has an address that @matches. */
bool shows(const struct profile *profile, bool (*matches)(uint64_t address));

struct tally tally_of(const struct profile *profile);
/* Read until at least @nr samples can be judged, and @places functions have their share. */
struct tally collect(struct profile *profile, unsigned int places, unsigned int nr);
/* If one is, it prints why. */
bool none_is_wrong(struct tally tally);

/*
 * Each of these reads as many samples as it needs, from at least @places noted
 * functions. If its claim does not hold, it prints why.
 */

/* At least 99% are exact, and none is wrong. */
bool chains_are_exact(struct profile *profile, unsigned int places);
/* None is wrong. */
bool chains_are_true(struct profile *profile, unsigned int places);
/* They are exact. With has_ring(), 99% of the branch stacks also had every relay's call. */
bool ring_is_kept(struct profile *profile, unsigned int places);
/* No chain is wrong, and in time ring_is_kept() holds. */
bool ring_recovers(struct profile *profile);
/* None is exact or has the marker: without frame pointers, that is the stock kernel. */
bool chains_are_stock(struct profile *profile);
/* The branch records are the raw ring, as the in-tree driver gives it. */
bool records_are_mainline(struct profile *profile);
/* They are the module's, with the ring kept, whatever the call chain is. */
bool records_are_ours(struct profile *profile);

/* Whether ring_recovers() holds for a new workload. Call it before any other starts. */
bool module_works(void);

void print_sample(const char *title, const struct sample *sample);

#endif
