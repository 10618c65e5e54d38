/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_TRACEPOINTS_H
#define LBR_CS_TRACEPOINTS_H

int lbr_cs_tracepoints_start(void);
void lbr_cs_tracepoints_stop(void);

#endif
