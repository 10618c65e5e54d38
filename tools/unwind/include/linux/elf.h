/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_ELF_H
#define SHIM_LINUX_ELF_H

#include <elf.h>

#endif
