/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CS_SYSFS_H
#define LBR_CS_SYSFS_H

/* @absence says why no ring is used, or is empty. It must last until the exit. */
int lbr_cs_sysfs_init(const char *absence);
void lbr_cs_sysfs_exit(void);

#endif
