// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>

#include "unwind/boundary.h"
#include "unwind/frame/check.h"
#include "unwind/frame/scan.h"
#include "unwind/x86/callsite.h"

#define OUTER_WORDS	512
#define OUTER_PAGES	8

void lbr_cs_scan_begin(struct lbr_cs_scan *scan, u64 start, u64 end, unsigned int max_words)
{
	scan->slot = start - 8;
	scan->left = end > start ? min_t(u64, (end - start) / 8, max_words) : 0;
}

bool lbr_cs_scan_word(struct lbr_cs_scratch *s, struct lbr_cs_scan *scan)
{
	if (!scan->left || s->scan_budget <= 0)
		return false;
	s->scan_budget--;
	scan->slot += 8;
	if (!lbr_cs_read_stack(s->code.memory, scan->slot, &scan->word))
		return false;
	scan->left--;
	return true;
}

/* A word that points into an absent page nearby cannot be ruled out. */
static bool may_be_return(struct lbr_cs_scratch *s, u64 word)
{
	u64 page;

	if (word < max_t(u64, s->sample->min_address, LBR_CS_PAGE_SIZE))
		return false;
	page = lbr_cs_page(s->code.memory, word - 1);
	if (!page)
		return lbr_cs_same_object(word, s->frame->ip);
	if (!(page & LBR_CS_PAGE_EXECUTABLE))
		return false;
	s->scan_budget -= 4;
	return lbr_cs_follows_call(&s->code, word) || lbr_cs_is_planted_return(&s->code, word);
}

/* Go on to the next word that may be a return address, live or stale. */
bool lbr_cs_scan_return(struct lbr_cs_scratch *s, struct lbr_cs_scan *scan)
{
	while (lbr_cs_scan_word(s, scan))
		if (may_be_return(s, scan->word))
			return true;
	return false;
}

/*
 * After a fork, most outer frames lie in absent pages. Ask for several at once,
 * or each would cost another cut chain.
 */
void lbr_cs_want_outer_pages(struct lbr_cs_scratch *s, u64 missing)
{
	struct lbr_cs_scan scan;
	int wanted = 0;

	lbr_cs_want_page(s->code.memory, missing);
	lbr_cs_scan_begin(&scan, s->frame->sp | 8, ~0ULL, OUTER_WORDS);
	while (wanted < OUTER_PAGES && lbr_cs_scan_word(s, &scan)) {
		if (!lbr_cs_is_aligned_slot(scan.slot) || scan.word < s->sample->min_address ||
		    !lbr_cs_same_object(scan.word, missing) ||
		    (scan.word ^ missing) < LBR_CS_PAGE_SIZE ||
		    lbr_cs_page(s->code.memory, scan.word - 1))
			continue;
		lbr_cs_want_page(s->code.memory, scan.word - 1);
		wanted++;
	}
}
