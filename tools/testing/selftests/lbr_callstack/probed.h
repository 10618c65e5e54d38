/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PROBED_H
#define PROBED_H

void probed(void (*callee)(void));
extern const char probed_single_stepped[], probed_return[];

#endif
