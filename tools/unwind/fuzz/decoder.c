// SPDX-License-Identifier: GPL-2.0
/* The decoder stays within its bytes, and agrees with Zydis. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <linux/minmax.h>

#include "../zydis.h"
#include "unwind/x86/decode.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	u8 bytes[LBR_CS_DECODE_BYTES] = {};
	unsigned int length;

	memcpy(bytes, data, min(size, sizeof(bytes)));
	if (compare_with_zydis(bytes, &length) == ZYDIS_DIFFERENT) {
		fflush(stdout);
		abort();
	}
	return 0;
}
