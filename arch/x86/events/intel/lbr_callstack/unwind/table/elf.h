/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_UNWIND_ELF_H
#define LBR_CS_UNWIND_ELF_H

#include "unwind/table/stream.h"

bool lbr_cs_find_fde(struct lbr_cs_file *file, u64 offset, struct lbr_cs_stream *stream,
		     u64 *address);

#endif
