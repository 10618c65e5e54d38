/* SPDX-License-Identifier: GPL-2.0 */
/* Find the caller of a frame that the cache could not help with. */
#ifndef LBR_CS_UNWIND_SEARCH_H
#define LBR_CS_UNWIND_SEARCH_H

#include "unwind/frame/frame.h"

/* Work that seldom pays is done in one sample of this many. */
#define LBR_CS_RARELY	32

static inline bool lbr_cs_rarely(const struct lbr_cs_scratch *s)
{
	return !(s->samples % LBR_CS_RARELY);
}

void lbr_cs_ask_for_study(struct lbr_cs_scratch *s);
bool lbr_cs_search_briefly(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule);
bool lbr_cs_search(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule);

#endif
