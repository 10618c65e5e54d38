// SPDX-License-Identifier: GPL-2.0
#include "unwind/code/callers.h"
#include "unwind/code/function_start.h"
#include "unwind/code/prologue.h"
#include "unwind/frame/check.h"
#include "unwind/frame/hints.h"
#include "unwind/x86/callsite.h"

#define REACH		(8 << 10)
#define MAX_LABELS	5
#define MAX_PROLOGUES	3
#define CHUNK		64
/* The bytes that the tests of shape below may look at, on either side. */
#define CONTEXT		8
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
bool lbr_cs_looks_like_entry(struct lbr_cs_code *code, u64 address)
{
	u8 bytes[CONTEXT + 1 + CONTEXT];

	return lbr_cs_copy_around(code, address, bytes, 1, CONTEXT) &&
	       (starts_prologue(bytes + CONTEXT) || follows_padding(bytes + CONTEXT));
}

static bool is_telling(const struct lbr_cs_rule *rule)
{
	return rule->base == LBR_CS_SP && rule->offset >= TELLING_FRAME;
}

/* Try what only looks like an entry. The slot must be where the ABI or rbp puts it. */
static bool try_guess(struct lbr_cs_scratch *s, u64 entry, bool nearest, struct lbr_cs_rule *rule)
{
	struct lbr_cs_lead lead = { entry, NULL, LBR_CS_ENTRY_STEPS };
	enum lbr_cs_fit fit = lbr_cs_try_entry(s, &lead, rule);
	u64 callee;

	if (fit <= LBR_CS_FIT_LOOSE || lbr_cs_witness_objects(s))
		return false;
	callee = lbr_cs_callee(&s->code, s->caller->ip);
	if (callee && (callee == entry || lbr_cs_skip_stubs(&s->code, callee) == entry))
		return fit >= LBR_CS_FIT_PROLOGUE || nearest;
	if (!lbr_cs_is_aligned_slot(s->caller->slot) && !lbr_cs_is_frame_record(s, s->caller->slot))
		return false;
	if (fit == LBR_CS_FIT_PATH)
		return true;
	return nearest && !callee && !s->frame->interrupted && is_telling(rule);
}

/* Search backward for something that looks like the start of a function. */
bool lbr_cs_from_code_before(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule)
{
	u8 bytes[CONTEXT + CHUNK + CONTEXT] = {};
	u64 address = s->frame->key.address, chunk = address & -(u64)CHUNK;
	int i = address - chunk, labels = 0, prologues = 0;

	for (; address - chunk < REACH; chunk -= CHUNK, i = CHUNK - 1) {
		if (!lbr_cs_can_afford_walk(s) ||
		    !lbr_cs_copy_around(&s->code, chunk, bytes, CHUNK, CONTEXT))
			return false;
		for (; i >= 0; i--) {
			const u8 *code = bytes + CONTEXT + i;
			bool prologue = starts_prologue(code);

			if ((!prologue && i % 16) ||
			    !(follows_padding(code) || (prologue && follows_transfer(code))))
				continue;
			/* An aligned address may also be a label. Try only the nearest few. */
			if (!prologue && ++labels > MAX_LABELS)
				continue;
			if (try_guess(s, chunk + i, prologue && !prologues, rule))
				return true;
			prologues += prologue;
			if (prologues == MAX_PROLOGUES || !lbr_cs_can_afford_walk(s))
				return false;
		}
	}
	return false;
}
