/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CHECK_LINUX_HASH_H
#define CHECK_LINUX_HASH_H

#define hash_64(value, bits)	((value) * 0x9e3779b97f4a7c15ULL >> (64 - (bits)))

#endif
