/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_NOTIFIERS_H
#define LBR_CS_NOTIFIERS_H

int lbr_cs_notifiers_start(void);
void lbr_cs_notifiers_stop(void);

#endif
