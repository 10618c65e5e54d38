/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_UNWIND_PLAIN_H
#define LBR_CS_UNWIND_PLAIN_H

#include "unwind/frame/frame.h"

void lbr_cs_follow_plain(struct lbr_cs_scratch *s, struct lbr_cs_chain *chain);

#endif
