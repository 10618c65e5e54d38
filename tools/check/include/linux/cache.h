/* SPDX-License-Identifier: GPL-2.0 */
#define __read_mostly
