/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_UNWIND_UPROBE_H
#define LBR_CS_UNWIND_UPROBE_H

#include "unwind/x86/reader.h"

/* What 7.3 puts in place of a probed nop: lea -128(%rsp), %rsp; call */
#define LBR_CS_PROBE_CALL	"\x48\x8d\x64\x24\x80\xe8"
#define LBR_CS_PROBE_LEA_SIZE	5
#define LBR_CS_RED_ZONE		128

void lbr_cs_skip_probe_call(struct lbr_cs_code *code, u64 address, struct lbr_cs_insn *insn);
bool lbr_cs_guess_probed(struct lbr_cs_code *code, u64 address, struct lbr_cs_insn *insn);

#endif
