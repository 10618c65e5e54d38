/* SPDX-License-Identifier: GPL-2.0 */
/* The user call chain of a thread that sleeps, taken without waking it or waiting for it. */
#ifndef LBR_CS_SLEEPER_H
#define LBR_CS_SLEEPER_H

#include "sample/chain.h"

/*
 * Process context, while the switch is on. Fill in @buffer->chain, and return 0 or:
 *
 * -ESRCH	@task has no user side, or is ending
 * -EAGAIN	it is running, or has run meanwhile
 * -EOPNOTSUPP	it is in 32-bit mode
 */
int lbr_cs_unwind_sleeper(struct task_struct *task, struct lbr_cs_buffer *buffer);

#endif
