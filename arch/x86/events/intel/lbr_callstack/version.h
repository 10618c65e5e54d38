/* SPDX-License-Identifier: GPL-2.0 */
#define LBR_CS_VERSION "0.1.0"
