/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_SIGNALS_H
#define LBR_CS_SIGNALS_H

#include "unwind/unwind.h"

/* Process context: the kernel is about to change the current task's frame, or has. */
void lbr_cs_signal_hold_frame(void);
void lbr_cs_signal_release_frame(void);

/* Between those two, give @sample the earlier IP and stack pointer. Any context, IRQs off. */
void lbr_cs_signal_use_held_frame(struct lbr_cs_sample *sample);

#endif
