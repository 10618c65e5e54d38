/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_PROCFS_H
#define LBR_CS_PROCFS_H

int lbr_cs_procfs_init(void);
void lbr_cs_procfs_exit(void);

#endif
