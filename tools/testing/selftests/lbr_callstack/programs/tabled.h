/* SPDX-License-Identifier: GPL-2.0 */
/* What the libraries of programs/library.S and their user, programs/tabled.c, agree on. */
#ifndef TABLED_H
#define TABLED_H

#define REPLACEMENT	"files/replacement.so"

#define SMALL_FRAME	40
#define LARGE_FRAME	104
#define THROUGH_SIZE	32

#ifndef __ASSEMBLER__
/* The program's innermost function has a section to itself. */
extern char leaf_start[] __asm__("__start_judged"), leaf_end[] __asm__("__stop_judged");
#endif

#endif
