/* SPDX-License-Identifier: GPL-2.0 */
/* Comes before each file. It adds what only the suites need to the shims in tools/unwind. */
#ifndef CHECK_PRELUDE_H
#define CHECK_PRELUDE_H

#include <kunit/test.h>

struct task_struct;

#ifndef BIT_ULL
#define BIT_ULL		BIT
#endif
#ifndef GENMASK_ULL
#define GENMASK_ULL	GENMASK
#endif
#ifndef max
#define max(a, b)	({ __auto_type p_ = (a); __auto_type q_ = (b); p_ > q_ ? p_ : q_; })
#endif
#ifndef barrier
#define barrier()	({ __asm__ volatile("" ::: "memory"); })
#endif

#endif
