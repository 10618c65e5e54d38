/* SPDX-License-Identifier: GPL-2.0 */
/* What the libraries of programs/library.S and their user, programs/tabled.c, agree on. */
#ifndef TABLED_H
#define TABLED_H

#define SMALL_FRAME	40
#define LARGE_FRAME	104
#define THROUGH_SIZE	32

#endif
