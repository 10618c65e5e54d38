// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>

#include "unwind/frame/runtime.h"
#include "unwind/frame/scan.h"
#include "unwind/x86/callsite.h"

#define WORD_COST	70
#define CODE_WORD_COST	450

void lbr_cs_scan_begin(struct lbr_cs_scan *scan, u64 start, u64 end, unsigned int max_words)
{
	scan->slot = start - 8;
	scan->left = end > start ? min_t(u64, (end - start) / 8, max_words) : 0;
}

bool lbr_cs_scan_word(struct lbr_cs_unwinder *u, struct lbr_cs_scan *scan)
{
	if (!scan->left || !lbr_cs_spend(&u->code, WORD_COST))
		return false;
	scan->slot += 8;
	if (!lbr_cs_read_stack(u->code.memory, scan->slot, &scan->word))
		return false;
	scan->left--;
	return true;
}

static bool may_be_return(struct lbr_cs_unwinder *u, u64 word)
{
	u64 page;

	if (word < max_t(u64, u->sample->min_address, LBR_CS_PAGE_SIZE))
		return false;
	page = lbr_cs_page(u->code.memory, word - 1);
	/* Code that cannot be read cannot be ruled out. */
	if (!page)
		return lbr_cs_region(u->code.memory, word - 1)->kind != LBR_CS_REGION_NO_CODE;
	if (!(page & LBR_CS_PAGE_EXECUTABLE))
		return false;
	*u->code.budget -= CODE_WORD_COST;
	/* An unknown runtime may push any of its labels. */
	return lbr_cs_follows_call(&u->code, word) || lbr_cs_is_generated(&u->code, word) ||
	       lbr_cs_is_pushed_return(&u->code, word);
}

/* Go on to the next word that may be a return address, live or stale. */
bool lbr_cs_scan_return(struct lbr_cs_unwinder *u, struct lbr_cs_scan *scan)
{
	while (lbr_cs_scan_word(u, scan))
		if (may_be_return(u, scan->word))
			return true;
	return false;
}

bool lbr_cs_holds_no_return(struct lbr_cs_unwinder *u, u64 start, u64 end, unsigned int max_words)
{
	struct lbr_cs_scan scan;

	if (end - start > 8 * max_words)
		return false;
	lbr_cs_scan_begin(&scan, start, end, max_words);
	return !lbr_cs_scan_return(u, &scan) && !scan.left;
}
