/* SPDX-License-Identifier: GPL-2.0 */
/* A macro's value as a string. */
#ifndef CHECK_LINUX_STRINGIFY_H
#define CHECK_LINUX_STRINGIFY_H

#define as_written(text)	#text
#define __stringify(macro)	as_written(macro)

#endif
