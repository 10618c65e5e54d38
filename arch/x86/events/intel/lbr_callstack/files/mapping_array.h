/* SPDX-License-Identifier: GPL-2.0 */
/* Arrays of mappings that are sorted by address and do not overlap. Any context. */
#ifndef LBR_CS_MAPPING_ARRAY_H
#define LBR_CS_MAPPING_ARRAY_H

#include <linux/compiler.h>
#include <linux/string.h>
#include <linux/types.h>

struct inode;

/**
 * struct lbr_cs_mapping - a part of a file that a process has mapped as code
 * @start: the first address
 * @end: the address after the last
 * @offset: of @start in the file
 * @inode: holds no reference, and is only compared
 * @tag: tells that inode from a later one at the same address
 */
struct lbr_cs_mapping {
	u64 start, end;
	u64 offset;
	const struct inode *inode;
	u64 tag;
};

/* The first mapping that ends above @address, or NULL. */
static __always_inline const struct lbr_cs_mapping *
lbr_cs_mapping_above(const struct lbr_cs_mapping *mapping, unsigned int count, u64 address)
{
	unsigned int half;

	if (!count)
		return NULL;
	/* Whichever way its branches are predicted, this stays within the array. */
	for (; (half = count / 2); count -= half)
		if (mapping[half - 1].end <= address)
			mapping += half;
	return mapping->end > address ? mapping : NULL;
}

/*
 * Copy @count mappings as they are once @new has replaced whatever lay at its addresses.
 * @new itself is left out if it has no inode. Return how many that makes: at most two more.
 * @to may be @from.
 */
static inline unsigned int lbr_cs_splice_mapping(struct lbr_cs_mapping *to,
						 const struct lbr_cs_mapping *from,
						 unsigned int count,
						 const struct lbr_cs_mapping *new)
{
	const struct lbr_cs_mapping *end = from + count;
	const struct lbr_cs_mapping *first = lbr_cs_mapping_above(from, count, new->start) ?: end;
	const struct lbr_cs_mapping *rest = lbr_cs_mapping_above(from, count, new->end) ?: end;
	bool cuts_first = first != end && first->start < new->start;
	unsigned int below = first - from + cuts_first;
	struct lbr_cs_mapping *above = to + below + !!new->inode;

	memmove(above, rest, (end - rest) * sizeof(*to));
	if (to != from)
		memcpy(to, from, below * sizeof(*to));
	if (cuts_first)
		to[below - 1].end = new->start;
	if (new->inode)
		to[below] = *new;
	if (rest != end && above->start < new->end) {
		above->offset += new->end - above->start;
		above->start = new->end;
	}
	return above - to + (end - rest);
}

#endif
