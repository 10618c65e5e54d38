/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CHECK_LINUX_JIFFIES_H
#define CHECK_LINUX_JIFFIES_H

#define HZ			250
#define time_after_eq(a, b)	((long)((a) - (b)) >= 0)

#endif
