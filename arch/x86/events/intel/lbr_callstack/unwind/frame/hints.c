// SPDX-License-Identifier: GPL-2.0
#include "unwind/boundary.h"
#include "unwind/frame/hints.h"
#include "unwind/frame/scan.h"

/* How far above the stack pointer a skipped return address is looked for. */
#define OBJECTION_WORDS		128

const struct lbr_cs_call *lbr_cs_witness_find(const struct lbr_cs_witness *ring, u64 address)
{
	const struct lbr_cs_call *call;

	for (call = ring->next; call < ring->end; call++)
		if (lbr_cs_returns_to(call, address))
			return call;
	return NULL;
}

/* Whether s->caller is the one that the ring expects. */
bool lbr_cs_witness_confirms(struct lbr_cs_scratch *s)
{
	const struct lbr_cs_call *expected = lbr_cs_witness_expected(&s->ring);

	return expected && lbr_cs_returns_to(expected, s->caller->ip);
}

/* The ring knows nothing of a signal, whose frame takes two hops. */
static bool is_signal_hop(struct lbr_cs_scratch *s)
{
	const struct lbr_cs_frame *caller = s->caller;

	if (caller->regs)
		return true;
	if (caller->cached)
		return caller->rule.kind == LBR_CS_RULE_SIGNAL;
	return lbr_cs_is_sigreturn(&s->code, caller->ip);
}

/* Whether the ring expects another caller. That is normal after a longjmp. */
bool lbr_cs_witness_disagrees(struct lbr_cs_scratch *s)
{
	const struct lbr_cs_call *expected = lbr_cs_witness_expected(&s->ring);

	return expected && !lbr_cs_returns_to(expected, s->caller->ip) &&
	       lbr_cs_witness_is_frame(expected) && !is_signal_hop(s);
}

/*
 * Whether the hop jumps over the return address that the ring expects. A dead
 * entry's lies below the stack pointer, so this one is probably live.
 */
bool lbr_cs_witness_objects(struct lbr_cs_scratch *s)
{
	struct lbr_cs_scan scan;

	if (!lbr_cs_witness_disagrees(s))
		return false;
	lbr_cs_scan_begin(&scan, s->frame->sp, s->caller->slot, OBJECTION_WORDS);
	while (lbr_cs_scan_word(s, &scan))
		if (lbr_cs_returns_to(s->ring.next, scan.word))
			return true;
	return false;
}

/* The hop to s->caller was taken. */
void lbr_cs_witness_advance(struct lbr_cs_scratch *s)
{
	struct lbr_cs_witness *ring = &s->ring;
	const struct lbr_cs_call *call;

	if (!lbr_cs_witness_expected(ring) || is_signal_hop(s))
		return;
	call = lbr_cs_witness_find(ring, s->caller->ip);
	if (call)
		ring->next = call + 1;
	else
		ring->in_step = false;
}
