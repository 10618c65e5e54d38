/* SPDX-License-Identifier: GPL-2.0 */
/* Look through a part of the stack, word by word, within the sample's budget. */
#ifndef LBR_CS_UNWIND_SCAN_H
#define LBR_CS_UNWIND_SCAN_H

#include "unwind/frame/frame.h"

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
bool lbr_cs_scan_word(struct lbr_cs_unwinder *u, struct lbr_cs_scan *scan);
bool lbr_cs_scan_return(struct lbr_cs_unwinder *u, struct lbr_cs_scan *scan);
bool lbr_cs_holds_no_return(struct lbr_cs_unwinder *u, u64 start, u64 end, unsigned int max_words);

#endif
