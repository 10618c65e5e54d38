/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_DETECT_H
#define LBR_CS_DETECT_H

/* Fill lbr_cs_format. Return NULL, or why this machine has no call-stack LBR. */
const char *lbr_cs_detect(void);

/* Return false if the ring was tried, and does not push and pop. */
bool lbr_cs_ring_works(void);

#endif
