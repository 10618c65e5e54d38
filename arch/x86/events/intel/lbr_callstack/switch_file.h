/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_SWITCH_FILE_H
#define LBR_CS_SWITCH_FILE_H

int lbr_cs_switch_file_init(void);
void lbr_cs_switch_file_exit(void);

#endif
