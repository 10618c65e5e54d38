/* SPDX-License-Identifier: GPL-2.0 */
/* A small address space for the suites: some pages of code, a stack and a file. */
#ifndef LBR_CS_UNWIND_FAKE_KUNIT_H
#define LBR_CS_UNWIND_FAKE_KUNIT_H

#include <kunit/test.h>

#include "unwind/table/table.h"
#include "unwind/unwind.h"

#define FAKE_CODE		0x555500400000
#define FAKE_CODE_PAGES		4
#define FAKE_STACK		0x7ffe00000000ULL
#define FAKE_STACK_WORDS	4096
#define FAKE_START_STACK	(FAKE_STACK + 8 * (FAKE_STACK_WORDS - 16))
#define FAKE_FILE_PAGE		(LBR_CS_PAGE_PRESENT | LBR_CS_PAGE_EXECUTABLE)

struct lbr_cs_memory {
	u8 code[FAKE_CODE_PAGES * LBR_CS_PAGE_SIZE];
	u64 stack[FAKE_STACK_WORDS];
	u64 code_pages[FAKE_CODE_PAGES];
	unsigned int accesses;
	struct lbr_cs_region code_region, other_region;
	struct lbr_cs_call calls[LBR_CS_MAX_CALLS];
	unsigned int nr_calls, ring_reads;
};

struct lbr_cs_file {
	struct kunit *test;
	const u8 *bytes;
	size_t size;
};

struct fake {
	struct lbr_cs_memory memory;
	struct lbr_cs_cache *cache;
	struct lbr_cs_unwinder *unwinder;
	int budget, left;
	struct lbr_cs_sample sample;
	struct lbr_cs_chain chain;
	u64 ips[LBR_CS_MAX_FRAMES];
};

/* A suite's init and exit. They keep a struct fake in test->priv. */
int lbr_cs_fake_init(struct kunit *test);
void lbr_cs_fake_exit(struct kunit *test);

/* Start a new process with an empty stack, and with @size bytes of @code. */
void lbr_cs_fake_exec(struct fake *fake, const u8 *code, size_t size);
void lbr_cs_fake_push(struct fake *fake, u64 word);
void lbr_cs_fake_unwind(struct fake *fake);
/* @ips ends with 0. Unless it has the marker, only the established frames are compared. */
void lbr_cs_fake_expect(struct kunit *test, const u64 *ips, enum lbr_cs_end end);

/* Assemble @text as the constant data of an array. */
#define FAKE_ASSEMBLY(name, text)	\
	extern const u8 name[];		\
	asm(".pushsection .rodata; " #name ":\n" text "\n.popsection")

#endif
