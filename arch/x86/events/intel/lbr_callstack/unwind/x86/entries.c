// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86/entries.h"

#define CHUNK		128
/* What it takes to test the shapes at one byte. */
#define BYTE_COST	14
/* The bytes that the tests of shape below may look at, on either side. */
#define CONTEXT		8
/* Of a fixed prologue, before its byte 0xec. */
#define LONGEST_LEAD_IN	6

static bool starts_prologue(const u8 *code)
{
	return code[0] == 0x55 || code[0] == 0x53 ||				/* push */
	       (code[0] == 0x41 && (code[1] & 0xfc) == 0x54) ||
	       (code[0] == 0x48 && (code[1] | 2) == 0x83 && code[2] == 0xec) ||	/* sub from rsp */
	       (code[0] == 0xf3 && code[1] == 0x0f && code[2] == 0x1e);		/* endbr64 */
}

/* The long nops have a length of 3, 4, 5, 7 or 8 without their prefixes, and end in zero. */
static bool follows_padding(const u8 *code)
{
	int length;

	if (code[-1])
		return code[-1] == 0xcc || code[-1] == 0x90 || code[-1] == 0xc3;
	for (length = 3; length <= CONTEXT; length++)
		if (code[-length] == 0x0f && code[1 - length] == 0x1f)
			return true;
	/* Zeroes fill the gap before a section. */
	return !(code[-2] | code[-3] | code[-4] | code[-5]);
}

static bool follows_transfer(const u8 *code)
{
	return code[-2] == 0xeb || (code[-5] | 1) == 0xe9 ||			/* jmp, call */
	       !code[-1] || (code[-2] == 0xff && (code[-1] & 0xf8) == 0xe0) ||
	       (code[-2] == 0x0f && code[-1] == 0x0b);				/* ud2 */
}

/* Whether @address is more likely a function's pointer than a label in one. */
bool lbr_cs_looks_like_entry(struct lbr_cs_code *code, u64 address)
{
	u8 bytes[CONTEXT + 1 + CONTEXT];

	return lbr_cs_copy_around(code, address, bytes, 1, CONTEXT) &&
	       (starts_prologue(bytes + CONTEXT) || follows_padding(bytes + CONTEXT));
}

bool lbr_cs_may_follow_function(struct lbr_cs_code *code, u64 address)
{
	u8 bytes[CONTEXT + 1 + CONTEXT], *at = bytes + CONTEXT;

	if (!lbr_cs_copy_around(code, address, bytes, 1, CONTEXT))
		return false;
	/* A JIT puts any data before a function, but mixes nothing into its pushes. */
	if (lbr_cs_is_generated(code, address))
		return (at[-1] & 0xf8) != 0x50;
	/* A zero byte also ends many a move among a prologue's pushes. */
	return follows_padding(at) || (follows_transfer(at) && (at[-1] || (at[-5] | 1) == 0xe9));
}

u64 lbr_cs_find_likely_entry(struct lbr_cs_code *code, u64 address, u64 lowest, bool *has_prologue)
{
	u8 bytes[CONTEXT + CHUNK + CONTEXT];
	u64 chunk = address & -(u64)CHUNK;
	int i = address - chunk;

	for (; chunk >= lowest; chunk -= CHUNK, i = CHUNK - 1) {
		if (!lbr_cs_copy_around(code, chunk, bytes, CHUNK, CONTEXT))
			return 0;
		for (; i >= 0; i--) {
			const u8 *at = bytes + CONTEXT + i;

			*code->budget -= BYTE_COST;
			*has_prologue = starts_prologue(at);
			if (*has_prologue ? follows_padding(at) || follows_transfer(at) :
					    i % 16 == 0 && follows_padding(at))
				return chunk + i;
		}
	}
	return 0;
}

/* How far before the byte 0xec at @code "sub $n, %rsp" starts, with "push %rbp" if any; or 0. */
static int fixed_prologue_before(const u8 *code)
{
	if (code[-2] != 0x48 || (code[-1] | 2) != 0x83)
		return 0;
	if (code[-3] == 0x55)
		return 3;
	if (code[-6] == 0x55 && code[-5] == 0x48)
		return 6;
	/* A few bytes in a function's body make room for a call's arguments. */
	return code[-1] == 0x81 || code[1] > 0x10 ? 2 : 0;
}

static bool has_byte(u64 word, u8 byte)
{
	const u64 ones = 0x0101010101010101;

	word ^= ones * byte;
	return (word - ones) & ~word & ones << 7;
}

u64 lbr_cs_find_fixed_prologue(struct lbr_cs_code *code, u64 address, unsigned int reach)
{
	/* @address may lie within the prologue. */
	u64 words[(CONTEXT + CHUNK + CONTEXT) / 8], last = address + LONGEST_LEAD_IN;
	u64 chunk = last & -(u64)CHUNK;
	int i = last - chunk, distance;
	u8 *bytes = (u8 *)words;

	for (; last - chunk < reach; chunk -= CHUNK, i = CHUNK - 1) {
		if (!lbr_cs_copy_around(code, chunk, bytes, CHUNK, CONTEXT))
			return 0;
		for (; i >= 0; i--) {
			if (!has_byte(words[(CONTEXT + i) / 8], 0xec)) {
				i &= -8;
				continue;
			}
			*code->budget -= 2 * BYTE_COST;
			distance = bytes[CONTEXT + i] == 0xec ?
				   fixed_prologue_before(bytes + CONTEXT + i) : 0;
			if (distance && chunk + i - distance <= address)
				return chunk + i - distance;
		}
	}
	return 0;
}
