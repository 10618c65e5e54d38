/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TRAP_H
#define TRAP_H

void traps_at_once(void);

#endif
