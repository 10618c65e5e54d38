// SPDX-License-Identifier: GPL-2.0
/*
 * A PEBS interrupt comes some instructions after its record, and the stack can only be
 * unwound as it is by then. An adaptive record holds the ring, which says what frames
 * have come and gone in between.
 */
#include "perf/precise.h"
#include "sample/nmi.h"

#define MAX_PREFIXES	3

#define CALL_DIRECT	0xe8
#define RET_AND_POP	0xc2
#define RET		0xc3

/* Those that compilers put on a call or return: sizes, bnd, rep, notrack and REX. */
static bool is_prefix(u8 byte)
{
	return byte == 0x66 || byte == 0x67 || byte == 0xf2 || byte == 0xf3 || byte == 0x3e ||
	       (byte & 0xf0) == 0x40;
}

/* Return 0 if it cannot be read. */
static u8 opcode_at(struct lbr_cs_buffer *buffer, u64 address)
{
	unsigned int i;
	u8 byte = 0;

	for (i = 0; i <= MAX_PREFIXES; i++) {
		if (!lbr_cs_read(&buffer->memory, address + i, &byte, sizeof(byte)))
			return 0;
		if (!is_prefix(byte))
			break;
	}
	return byte;
}

enum lbr_cs_call_kind lbr_cs_kind_of_call(struct lbr_cs_buffer *buffer, u64 from)
{
	return opcode_at(buffer, from) == CALL_DIRECT ? LBR_CS_DIRECT_CALL : LBR_CS_INDIRECT_CALL;
}

/*
 * Check that the calls made during the skid are the chain's innermost frames. If any call
 * returned, check one entry more: after a longjmp the ring holds calls that are over, and
 * a return then pops the wrong one.
 */
static bool agrees_with_chain(struct lbr_cs_buffer *buffer, const struct lbr_cs_skid *skid)
{
	const struct lbr_cs_call *calls;
	unsigned int age, count = lbr_cs_read_hints(&buffer->memory, &calls);
	unsigned int nr = min(skid->nr_entered + !!skid->nr_returned, count);

	if (nr < skid->nr_entered || nr >= buffer->chain.nr)
		return false;
	for (age = 0; age < nr; age++)
		if (!lbr_cs_returns_to(&calls[age], buffer->ips[age + 1]))
			return false;
	return true;
}

u64 lbr_cs_undo_skid(struct lbr_cs_buffer *buffer, struct pt_regs *regs, struct lbr_cs_skid *skid)
{
	struct pt_regs *interrupted = this_cpu_read(lbr_cs_nmi.regs);
	/* An exact IP names the sampled instruction, which has run. Any other names the next. */
	bool executed = user_mode(regs) && (regs->flags & PERF_EFLAGS_EXACT);
	u8 opcode;

	/* A skid within the kernel changes no user call. The ring may differ by a restore. */
	if (!interrupted || (!user_mode(regs) && !user_mode(interrupted)))
		return 0;
	if (!lbr_cs_lbr_read_skid(executed ? regs->ip : 0, skid) ||
	    !agrees_with_chain(buffer, skid))
		return 0;
	/* Nothing is known of the record's callers, so the interrupt's chain says more. */
	if (!skid->is_joined && !skid->nr_returned)
		return 0;

	/* A return has taken its call out of the ring, so its sample shows where it went. */
	opcode = executed ? opcode_at(buffer, regs->ip) : 0;
	if (user_mode(regs) && opcode != RET && opcode != RET_AND_POP)
		return regs->ip;
	return skid->nr_returned ? skid->returned[0].to : buffer->ips[skid->nr_entered];
}
