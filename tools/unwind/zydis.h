/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UNWIND_ZYDIS_H
#define UNWIND_ZYDIS_H

#include <linux/types.h>

enum zydis_verdict { ZYDIS_SKIPPED, ZYDIS_SAME, ZYDIS_DIFFERENT };

/* Compare one instruction, of LBR_CS_DECODE_BYTES at @bytes. Prints any difference. */
enum zydis_verdict compare_with_zydis(const u8 *bytes, unsigned int *length);

#endif
