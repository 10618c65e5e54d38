// SPDX-License-Identifier: GPL-2.0
/*
 * The files that a warm frame passes through, compiled as one. The unwinder knows user memory
 * only by the functions of memory.h, and the call to one costs as much as its work. Here the
 * compiler can inline them, as it would with LTO.
 */
#include "sample/page_table.c"
#include "sample/regions.c"
#include "sample/user_memory.c"
#include "unwind/frame/learned.c"
#include "unwind/cached.c"
