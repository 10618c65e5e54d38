// SPDX-License-Identifier: GPL-2.0
/* Learn where a frame's function starts from the look of the code. */
#include "unwind/code/methods.h"
#include "unwind/code/prologue.h"
#include "unwind/frame/check.h"
#include "unwind/frame/hints.h"
#include "unwind/x86/callsite.h"

#define REACH		(8 << 10)
#define GENERATED_REACH	(32 << 10)
#define MAX_LABELS	5
#define MAX_PROLOGUES	3
#define CHUNK		128
/* What it takes to test the shapes at one byte. */
#define BYTE_COST	14
/* The bytes that the tests of shape below may look at, on either side. */
#define CONTEXT		8
/* Of a fixed prologue, before its byte 0xec. */
#define LONGEST_LEAD_IN	6
/* Smaller frames are so common that a fit may be chance. */
#define TELLING_FRAME	48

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
bool lbr_cs_looks_like_function(struct lbr_cs_code *code, u64 address)
{
	u8 bytes[CONTEXT + 1 + CONTEXT];

	return lbr_cs_copy_around(code, address, bytes, 1, CONTEXT) &&
	       (starts_prologue(bytes + CONTEXT) || follows_padding(bytes + CONTEXT));
}

static bool is_telling(const struct lbr_cs_rule *rule)
{
	return rule->base == LBR_CS_SP && rule->offset >= TELLING_FRAME;
}

/* The slot must be where the ABI or rbp puts it. */
static bool try_guess(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame, u64 address,
		      bool nearest, struct lbr_cs_candidate *found)
{
	struct lbr_cs_start start = { address, NULL, LBR_CS_PATH_STEPS };
	enum lbr_cs_confidence fit = lbr_cs_try_start(u, frame, &start, found);
	const struct lbr_cs_frame *caller = &found->caller;
	u64 callee;

	if (fit < LBR_CS_PLAUSIBLE || lbr_cs_hints_object(u, frame, caller))
		return false;
	callee = lbr_cs_callee(&u->code, caller->ip);
	if (callee && (callee == address || lbr_cs_skip_stubs(&u->code, callee) == address))
		return fit >= LBR_CS_LIKELY || nearest;
	if (!lbr_cs_is_aligned_slot(caller->slot) &&
	    !lbr_cs_is_frame_record(u, frame, caller->slot))
		return false;
	if (fit == LBR_CS_CERTAIN)
		return true;
	return nearest && !callee && !frame->interrupted && is_telling(&found->rule);
}

enum lbr_cs_confidence lbr_cs_by_function_start(struct lbr_cs_unwinder *u,
						const struct lbr_cs_frame *frame,
						struct lbr_cs_candidate *found)
{
	u8 bytes[CONTEXT + CHUNK + CONTEXT] = {};
	u64 address = lbr_cs_place(frame), chunk = address & -(u64)CHUNK;
	int i = address - chunk, labels = 0, prologues = 0;

	for (; address - chunk < REACH; chunk -= CHUNK, i = CHUNK - 1) {
		if (!lbr_cs_can_afford_path(u) ||
		    !lbr_cs_copy_around(&u->code, chunk, bytes, CHUNK, CONTEXT))
			return LBR_CS_NONE;
		*u->code.budget -= CHUNK * BYTE_COST;
		for (; i >= 0; i--) {
			const u8 *code = bytes + CONTEXT + i;
			bool prologue = starts_prologue(code);

			if ((!prologue && i % 16) ||
			    !(follows_padding(code) || (prologue && follows_transfer(code))))
				continue;
			/* An aligned address may also be a label. Try only the nearest few. */
			if (!prologue && ++labels > MAX_LABELS)
				continue;
			if (try_guess(u, frame, chunk + i, prologue && !prologues, found))
				return LBR_CS_LIKELY;
			prologues += prologue;
			if (prologues == MAX_PROLOGUES || !lbr_cs_can_afford_path(u))
				return LBR_CS_NONE;
		}
	}
	return LBR_CS_NONE;
}

/*
 * How far before the byte 0xec at @code one of these prologues starts, or 0:
 *
 *	push %rbp; sub $n, %rsp
 *	push %rbp; mov %rsp, %rbp; sub $n, %rsp
 *	sub $n, %rsp; mov %rbp, n-8(%rsp)
 */
static int fixed_prologue_before(const u8 *code)
{
	if (code[-2] != 0x48 || (code[-1] | 2) != 0x83)
		return 0;
	if (code[-3] == 0x55)
		return 3;
	if (code[-6] == 0x55 && code[-5] == 0x48)
		return 6;
	return code[-1] == 0x81 && code[5] == 0x48 && code[6] == 0x89 &&
	       (code[7] == 0x6c || code[7] == 0xac) ? 2 : 0;
}

static bool has_byte(u64 word, u8 byte)
{
	const u64 ones = 0x0101010101010101;

	word ^= ones * byte;
	return (word - ones) & ~word & ones << 7;
}

u64 lbr_cs_find_fixed_prologue(struct lbr_cs_unwinder *u, u64 address, unsigned int reach)
{
	/* @address may lie within the prologue. */
	u64 words[(CONTEXT + CHUNK + CONTEXT) / 8], last = address + LONGEST_LEAD_IN;
	u64 chunk = last & -(u64)CHUNK;
	int i = last - chunk, distance;
	u8 *bytes = (u8 *)words;

	for (; last - chunk < reach; chunk -= CHUNK, i = CHUNK - 1) {
		if (!lbr_cs_copy_around(&u->code, chunk, bytes, CHUNK, CONTEXT))
			return 0;
		for (; i >= 0; i--) {
			if (!has_byte(words[(CONTEXT + i) / 8], 0xec)) {
				i &= -8;
				continue;
			}
			*u->code.budget -= 2 * BYTE_COST;
			distance = bytes[CONTEXT + i] == 0xec ?
				   fixed_prologue_before(bytes + CONTEXT + i) : 0;
			if (distance && chunk + i - distance <= address)
				return chunk + i - distance;
		}
	}
	return 0;
}

/*
 * A JIT emits a method in one piece, with one size of frame. So the nearest
 * prologue is the frame's own, however far the method's paths lead.
 */
enum lbr_cs_confidence lbr_cs_by_nearest_prologue(struct lbr_cs_unwinder *u,
						  const struct lbr_cs_frame *frame,
						  struct lbr_cs_candidate *found)
{
	struct lbr_cs_start start = { .max_steps = LBR_CS_PROLOGUE_STEPS, .trusted = true };

	if (!lbr_cs_is_generated(&u->code, frame->ip))
		return LBR_CS_NONE;
	start.address = lbr_cs_find_fixed_prologue(u, lbr_cs_place(frame), GENERATED_REACH);
	if (!start.address || lbr_cs_try_start(u, frame, &start, found) < LBR_CS_LIKELY ||
	    lbr_cs_hints_object(u, frame, &found->caller))
		return LBR_CS_NONE;
	return LBR_CS_LIKELY;
}
