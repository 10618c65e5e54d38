/* SPDX-License-Identifier: GPL-2.0 */
/* Look through a stretch of stack, word by word, within the sample's allowance. */
#ifndef LBR_CS_UNWIND_SCAN_H
#define LBR_CS_UNWIND_SCAN_H

#include "unwind/frame/frame.h"

/* Stack words that one sample may examine. */
#define LBR_CS_SCAN_BUDGET	4096

/**
 * struct lbr_cs_scan - a scan in progress
 * @slot: the address of @word
 * @word: the word last read
 * @left: words to go. It stays above 0 if the scan had to stop early.
 */
struct lbr_cs_scan {
	u64 slot;
	u64 word;
	unsigned int left;
};

void lbr_cs_scan_begin(struct lbr_cs_scan *scan, u64 start, u64 end, unsigned int max_words);
bool lbr_cs_scan_word(struct lbr_cs_scratch *s, struct lbr_cs_scan *scan);
bool lbr_cs_scan_return(struct lbr_cs_scratch *s, struct lbr_cs_scan *scan);
void lbr_cs_want_outer_pages(struct lbr_cs_scratch *s, u64 missing);

/* Whether two addresses could belong to one program or library. */
static inline bool lbr_cs_same_object(u64 a, u64 b)
{
	const u64 reach = 32 << 20;

	return a - b + reach < 2 * reach;
}

#endif
