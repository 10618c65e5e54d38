/* SPDX-License-Identifier: GPL-2.0 */
/* The one place that holds the version. The command and the packages read this line. */
#define LBR_CS_VERSION "0.2.0"
