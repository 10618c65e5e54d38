// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>

#include "callsite.h"
#include "entry.h"
#include "hop.h"
#include "leads.h"
#include "scan.h"
#include "witness.h"

#define FUNCTION_REACH		(64 << 10)
/* Smaller frames are so common that a fit may be chance. */
#define TELLING_FRAME		48

#define SITE_WORDS		512
#define SITE_LEADS		6
#define SITE_STEPS		4	/* what judging a call site costs, besides decoding */
#define BACKWARD_REACH		(8 << 10)
#define BACKWARD_LABELS		5
#define BACKWARD_PROLOGUES	3
#define BACKWARD_CHUNK		64
#define BACKWARD_CONTEXT	8

static bool can_afford_walk(const struct lbr_cs_scratch *s)
{
	return s->code.budget > LBR_CS_RESERVE;
}

static bool is_shortly_before(const struct lbr_cs_scratch *s, u64 entry)
{
	return s->frame->key.address - entry < FUNCTION_REACH;
}

static bool may_contain_frame(struct lbr_cs_scratch *s, u64 entry)
{
	return is_shortly_before(s, entry) ||
	       is_shortly_before(s, lbr_cs_skip_stubs(&s->code, entry));
}

static bool is_telling(const struct lbr_cs_rule *rule)
{
	return rule->base == LBR_CS_SP && rule->offset >= TELLING_FRAME;
}

/* The ring has been right so far, so its next entry needs only to fit. */
bool lbr_cs_from_expected_call(struct lbr_cs_scratch *s, unsigned int max_steps,
			       struct lbr_cs_rule *rule)
{
	struct lbr_cs_lead lead = { .max_steps = max_steps, .trusted = true };
	enum lbr_cs_fit fit;

	lead.call = lbr_cs_witness_expected(&s->ring);
	if (!lead.call)
		return false;
	lead.entry = lead.call->to;
	fit = lbr_cs_try_entry(s, &lead, rule);
	if (fit == LBR_CS_FIT_PATH || (fit == LBR_CS_FIT_EXACT_PROLOGUE && s->frame->interrupted))
		rule->flags |= LBR_CS_RULE_SURE;
	/* After alloca only rbp fits, and that may be an outer function's. */
	if (fit == LBR_CS_FIT_PROLOGUE)
		return max_steps >= LBR_CS_ENTRY_STEPS && may_contain_frame(s, lead.entry);
	return fit >= LBR_CS_FIT_EXACT_PROLOGUE;
}

/* Try a call that may be dead, or whose return address may be stale. */
static bool reaches_frame(struct lbr_cs_scratch *s, const struct lbr_cs_call *call,
			  struct lbr_cs_rule *rule)
{
	struct lbr_cs_lead lead = { call->to, call, LBR_CS_ENTRY_STEPS };

	if (lbr_cs_try_entry(s, &lead, rule) != LBR_CS_FIT_PATH)
		return false;
	rule->flags |= LBR_CS_RULE_SURE;
	return !lbr_cs_witness_objects(s);
}

/*
 * Some of the ring's entries are dead, and a later one may fit. Frames do not
 * overlap, so a live entry whose prologue fits exactly is this frame's.
 */
bool lbr_cs_from_ring(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule)
{
	struct lbr_cs_lead lead = { .max_steps = LBR_CS_PROLOGUE_STEPS, .trusted = true };
	const struct lbr_cs_call *call;
	enum lbr_cs_fit fit;

	for (call = s->ring.next; call < s->ring.end && can_afford_walk(s); call++) {
		if (call > s->ring.next && call->from == call[-1].from && call->to == call[-1].to)
			continue;
		lead.entry = call->to;
		lead.call = call;
		fit = lbr_cs_try_entry(s, &lead, rule);
		/* A sample may have caught a callee that has taken its return address away. */
		if (fit == LBR_CS_FIT_PATH ||
		    (fit == LBR_CS_FIT_EXACT_PROLOGUE &&
		     (!s->frame->interrupted || is_shortly_before(s, call->to))))
			return true;
	}
	return false;
}

/* The call before @return_address, with its target from the code or from the ring. */
static bool identify_call(struct lbr_cs_scratch *s, u64 return_address, struct lbr_cs_call *call)
{
	const struct lbr_cs_call *recorded = lbr_cs_witness_find(&s->ring, return_address);

	lbr_cs_spend(&s->code, SITE_STEPS);
	call->from = return_address - LBR_CS_SHORTEST_CALL;
	call->to = recorded ? recorded->to : lbr_cs_callee(&s->code, return_address);
	return call->to;
}

/* A return address on the stack names a function, whose frame must end at that very word. */
bool lbr_cs_from_call_sites(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule)
{
	struct lbr_cs_call call;
	struct lbr_cs_scan scan;
	int leads = 0;
	u64 bp, word;

	/* The frame pointer's is the best guess, and may lie far away. */
	if (lbr_cs_register(s, LBR_CS_BP, &bp) && lbr_cs_read_stack(s->code.memory, bp + 8, &word) &&
	    identify_call(s, word, &call) && may_contain_frame(s, call.to) &&
	    reaches_frame(s, &call, rule))
		return true;

	lbr_cs_scan_begin(&scan, s->frame->sp, ~0ULL, SITE_WORDS);
	while (leads < SITE_LEADS && can_afford_walk(s) && lbr_cs_scan_return(s, &scan)) {
		if (!identify_call(s, scan.word, &call))
			continue;
		/* The innermost is tried anyway: it may have come here by a tail call. */
		if (leads && !may_contain_frame(s, call.to))
			continue;
		if (reaches_frame(s, &call, rule))
			return true;
		leads++;
	}
	return false;
}

/* Whether the function that @rule's caller called has its frame just there. */
bool lbr_cs_callee_agrees(struct lbr_cs_scratch *s, const struct lbr_cs_rule *rule,
			  unsigned int max_steps)
{
	struct lbr_cs_lead lead = { .max_steps = max_steps };
	u64 slot = s->caller->slot;
	struct lbr_cs_rule other;
	struct lbr_cs_call call;
	bool agrees;

	if (!identify_call(s, s->caller->ip, &call))
		return false;
	lead.entry = call.to;
	lead.call = &call;
	lead.trusted = max_steps < LBR_CS_ENTRY_STEPS;
	agrees = lbr_cs_try_entry(s, &lead, &other) >= LBR_CS_FIT_PROLOGUE &&
		 s->caller->slot == slot;
	return lbr_cs_hop(s, rule) == LBR_CS_HOP_PROVED && agrees;
}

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
	for (length = 3; length <= BACKWARD_CONTEXT; length++)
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

/* Try what only looks like an entry. The slot must be where the ABI or rbp puts it. */
static bool try_guess(struct lbr_cs_scratch *s, u64 entry, bool nearest, struct lbr_cs_rule *rule)
{
	struct lbr_cs_lead lead = { entry, NULL, LBR_CS_ENTRY_STEPS };
	enum lbr_cs_fit fit = lbr_cs_try_entry(s, &lead, rule);
	u64 callee;

	if (fit == LBR_CS_FIT_NONE || lbr_cs_witness_objects(s))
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
	u8 bytes[BACKWARD_CONTEXT + BACKWARD_CHUNK + BACKWARD_CONTEXT] = {};
	u64 address = s->frame->key.address, chunk = address & -(u64)BACKWARD_CHUNK;
	int i = address - chunk, labels = 0, prologues = 0;

	for (; address - chunk < BACKWARD_REACH; chunk -= BACKWARD_CHUNK, i = BACKWARD_CHUNK - 1) {
		if (!can_afford_walk(s) ||
		    !lbr_cs_copy_around(&s->code, chunk, bytes, BACKWARD_CHUNK, BACKWARD_CONTEXT))
			return false;
		for (; i >= 0; i--) {
			const u8 *code = bytes + BACKWARD_CONTEXT + i;
			bool prologue = starts_prologue(code);

			if ((!prologue && i % 16) ||
			    !(follows_padding(code) || (prologue && follows_transfer(code))))
				continue;
			/* An aligned address may also be a label. Try only the nearest few. */
			if (!prologue && ++labels > BACKWARD_LABELS)
				continue;
			if (try_guess(s, chunk + i, prologue && !prologues, rule))
				return true;
			prologues += prologue;
			if (prologues == BACKWARD_PROLOGUES || !can_afford_walk(s))
				return false;
		}
	}
	return false;
}
