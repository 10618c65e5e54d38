/* SPDX-License-Identifier: GPL-2.0 */
/* L'Ecuyer's LFSR113, seeded as in the kernel, so that a seed means the same test in both. */
#ifndef CHECK_LINUX_PRANDOM_H
#define CHECK_LINUX_PRANDOM_H

#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/types.h>

#define LFSR_PARTS	4

/* Each part is a Tausworthe generator, with these parameters in L'Ecuyer's notation. */
static const struct {
	unsigned int k, q, s;
} lfsr_parts[LFSR_PARTS] = { { 31, 6, 18 }, { 29, 2, 2 }, { 28, 13, 7 }, { 25, 3, 13 } };

struct rnd_state {
	u32 parts[LFSR_PARTS];
};

static inline void prandom_seed_state(struct rnd_state *state, u64 seed)
{
	u32 folded = seed >> 32 ^ seed << 10 ^ seed;

	/* A part uses the top k bits of its word, and those must not all be zero. */
	for (int i = 0; i < LFSR_PARTS; i++) {
		u32 least = 1U << (32 - lfsr_parts[i].k);

		state->parts[i] = folded < least ? folded + least : folded;
	}
}

static inline u32 prandom_u32_state(struct rnd_state *state)
{
	u32 result = 0;

	for (int i = 0; i < LFSR_PARTS; i++) {
		unsigned int k = lfsr_parts[i].k, q = lfsr_parts[i].q, s = lfsr_parts[i].s;
		u32 word = state->parts[i];

		state->parts[i] = (word & ~0U << (32 - k)) << s ^ (word << q ^ word) >> (k - s);
		result ^= state->parts[i];
	}
	return result;
}

static inline void prandom_bytes_state(struct rnd_state *state, void *buffer, size_t size)
{
	for (size_t done = 0; done < size; done += sizeof(u32)) {
		u32 word = prandom_u32_state(state);

		memcpy(buffer + done, &word, min(size - done, sizeof(word)));
	}
}

#endif
