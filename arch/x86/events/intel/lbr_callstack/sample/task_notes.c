// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>

#include "sample/task_notes.h"

unsigned long lbr_cs_seal __read_mostly;

int lbr_cs_task_notes_start(void)
{
	lbr_cs_seal = get_random_long() | 1;
	return 0;
}
