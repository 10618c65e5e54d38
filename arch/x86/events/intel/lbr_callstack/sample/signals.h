/* SPDX-License-Identifier: GPL-2.0 */
/* The user's frame while the kernel enters or leaves a signal handler. */
#ifndef LBR_CS_SIGNALS_H
#define LBR_CS_SIGNALS_H

#include "unwind/unwind.h"

/* Process context: the kernel is about to change the current task's frame, or has. */
void lbr_cs_signal_hold_frame(void);
void lbr_cs_signal_release_frame(void);
void lbr_cs_signal_delivered(bool failed);

/* In between, give @sample the earlier IP and stack pointer. Any context. */
void lbr_cs_signal_use_held_frame(struct lbr_cs_sample *sample);

#endif
