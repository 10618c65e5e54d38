/* SPDX-License-Identifier: GPL-2.0 */
/* Guess where functions start, from the look of their bytes. */
#ifndef LBR_CS_UNWIND_ENTRIES_H
#define LBR_CS_UNWIND_ENTRIES_H

#include "unwind/x86/reader.h"

bool lbr_cs_looks_like_entry(struct lbr_cs_code *code, u64 address);

/* Whether what lies before @address is no part of a prologue. */
bool lbr_cs_may_follow_function(struct lbr_cs_code *code, u64 address);

/*
 * The last place from @lowest to @address that follows padding or a transfer, or 0. Unless
 * it @has_prologue, it may well be an aligned label.
 */
u64 lbr_cs_find_likely_entry(struct lbr_cs_code *code, u64 address, u64 lowest, bool *has_prologue);

/* The last prologue that reserves a frame, within @reach of @address, or 0. */
u64 lbr_cs_find_fixed_prologue(struct lbr_cs_code *code, u64 address, unsigned int reach);

#endif
