/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_UNWIND_UPROBE_H
#define LBR_CS_UNWIND_UPROBE_H

#include "code.h"

bool lbr_cs_guess_probed(struct lbr_cs_code *code, u64 address, struct lbr_cs_insn *insn);

#endif
