/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_UNWIND_CFI_H
#define LBR_CS_UNWIND_CFI_H

#include "rule.h"
#include "stream.h"

bool lbr_cs_cfi_rule(struct lbr_cs_stream *stream, u64 address, struct lbr_cs_rule *rule);

#endif
