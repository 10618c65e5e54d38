/* SPDX-License-Identifier: GPL-2.0 */
/* A test's program is a function at the label "7", called by _start and sampled at "9". */
#ifndef LBR_CS_PROGRAM_KUNIT_H
#define LBR_CS_PROGRAM_KUNIT_H

#include "tests/fake_kunit.h"

/* _start, a call site that only leaves stale words, and a function that returns. */
#define PRELUDE		"0: call 7f; hlt; .org 0b + 16, 0xcc; call 6f; nop; 6: ret; .org 0b + 32, 0xcc\n"
#define IN_START	(FAKE_CODE + 5)
#define STALE		(FAKE_CODE + 21)
#define ENTRY		(FAKE_CODE + 32)
#define STACK(words)	(FAKE_START_STACK - 8 * (words))

/* A program is the size of its code, the sampled offset, and the code. */
enum { SIZE, SAMPLED, CODE };

#define PROGRAM(name, text) \
	FAKE_ASSEMBLY(name, ".byte 8f - 0f, 9f - 0f\n" PRELUDE "7: " text "\n8:")

/* Returns the sampled address. */
static inline u64 start(struct fake *fake, const u8 *program)
{
	lbr_cs_fake_exec(fake, &program[CODE], program[SIZE]);
	lbr_cs_fake_push(fake, IN_START);
	fake->sample.ip = FAKE_CODE + program[SAMPLED];
	return fake->sample.ip;
}

#define EXPECT_CHAIN(test, end, ...) \
	lbr_cs_fake_expect(test, (const u64[]){ __VA_ARGS__, 0 }, end)

#endif
