/* SPDX-License-Identifier: GPL-2.0 */
/* What Linux's own driver of the LBR tells a module. */
#ifndef LBR_CS_DRIVER_H
#define LBR_CS_DRIVER_H

/* Return 0 if it accepts a call-stack event, -EBUSY while PT or BTS keeps LBR out. May sleep. */
int lbr_cs_driver_try_call_stack(void);

#endif
