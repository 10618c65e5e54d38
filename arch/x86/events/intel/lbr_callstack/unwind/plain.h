/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_UNWIND_PLAIN_H
#define LBR_CS_UNWIND_PLAIN_H

#include "scratch.h"

u64 *lbr_cs_follow_plain(struct lbr_cs_scratch *s, u64 *next, const u64 *end);

#endif
