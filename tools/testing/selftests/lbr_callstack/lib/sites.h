/* SPDX-License-Identifier: GPL-2.0 */
/* The shape of programs/sites.S. */
#ifndef SITES_H
#define SITES_H

#define SITE_SIZE	16
#define NR_TABLED_SITES	2048

#endif
