/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ACCURACY_RECORDING_H
#define ACCURACY_RECORDING_H

#include "truth-format.h"
#include "unwind/unwind.h"

void recording_open(const char *path);

/* Bring memory to its state at sample @number, and return that sample. */
const struct truth_sample *recording_advance(u64 number);
struct lbr_cs_memory *recording_memory(u64 space, int *budget);

void recording_add_file(u64 start, u64 size, u64 offset, const char *path);
void recording_forget_files(void);

/* Either can be hidden from the unwinder. */
extern bool recording_has_ring, recording_has_tables;

#endif
