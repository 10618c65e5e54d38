// SPDX-License-Identifier: GPL-2.0
/*
 * Branch records for "perf record --call-graph lbr": the innermost calls of the
 * chain. perf shows the first record's "to" and then each "from" as the frames.
 */
#include <linux/sched/task_stack.h>
#include <uapi/linux/lbr_callstack.h>

#include "compat.h"
#include "lbr/lbr.h"
#include "perf/adoption.h"
#include "perf/branch_stack.h"
#include "perf/precise.h"
#include "perf/records.h"
#include "sample/chain.h"
#include "sample/guest.h"

/*
 * perf's tool reads a sample's first record even if the sample has none. So there is always
 * one, with this in place of an unknown address. The tool takes it for a context, and skips it.
 */
#define NO_FRAME	PERF_CONTEXT_USER

/* How many dead entries of the ring to look past for a call's target. */
#define SEARCH_SPAN	4

static void add_record(struct perf_branch_stack *records, u64 from, u64 to,
		       enum lbr_cs_call_kind kind)
{
	static const u8 types[] = {
		[LBR_CS_NO_CALL] = PERF_BR_UNKNOWN,
		[LBR_CS_DIRECT_CALL] = PERF_BR_CALL,
		[LBR_CS_INDIRECT_CALL] = PERF_BR_IND_CALL,
	};

	records->entries[records->nr++] =
		(struct perf_branch_entry){ .from = from, .to = to, .type = types[kind] };
}

static bool wants_types(struct perf_event *event)
{
	return lbr_cs_lbr_has_branch_types() ||
	       (event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_TYPE_SAVE);
}

static u64 sampled_address(const struct lbr_cs_buffer *buffer)
{
	return buffer->chain.nr ? buffer->ips[0] : NO_FRAME;
}

/*
 * The call that returns to @frame, from the code. Where that cannot be read, its last byte
 * stands for it: the return address may be the next function's first. Return false if even
 * that is in doubt, as for the frame before a cut, which may be a signal's trampoline.
 */
static bool decode_call(struct lbr_cs_buffer *buffer, unsigned int frame, struct lbr_cs_call *call,
			enum lbr_cs_call_kind *kind)
{
	*kind = lbr_cs_call_before(&buffer->memory, buffer->ips[frame], call);
	if (*kind != LBR_CS_NO_CALL)
		return true;
	call->from--;
	return frame + 1 != buffer->chain.nr || buffer->chain.end == LBR_CS_WHOLE;
}

/* Add the calls of the chain after its @skip innermost. @inner is an address in their callee. */
static void record_chain(struct perf_branch_stack *records, struct lbr_cs_buffer *buffer,
			 unsigned int room, bool typed, unsigned int skip, u64 inner)
{
	const struct lbr_cs_call *next, *end;
	unsigned int frames, frame, count = lbr_cs_read_hints(&buffer->memory, &next);
	bool cut;

	end = next + count;
	next += skip;
	frames = lbr_cs_buffer_fit(buffer, room - records->nr + skip + !!buffer->chain.nr, &cut);
	/* Frame 0 is the first record's "to". If it is the marker, it needs a "from" of its own. */
	for (frame = skip + !!buffer->chain.nr; frame < frames; frame++) {
		const struct lbr_cs_call *seen =
			lbr_cs_find_call(next, min(next + SEARCH_SPAN, end), buffer->ips[frame]);
		enum lbr_cs_call_kind kind = LBR_CS_NO_CALL;
		struct lbr_cs_call call;

		if (frame >= buffer->chain.nr) {
			call = (struct lbr_cs_call){ .from = LBR_CALLSTACK_CUT };
			if (frame > buffer->chain.nr)
				decode_call(buffer, frame, &call, &kind);
		} else if (lbr_cs_is_uncalled((struct lbr_cs_unwinder *)buffer->unwinder, frame)) {
			call = (struct lbr_cs_call){ .from = buffer->ips[frame] };
		} else if (seen) {
			if (typed)
				decode_call(buffer, frame, &call, &kind);
			call = *seen;
			next = seen + 1;
		} else if (!decode_call(buffer, frame, &call, &kind)) {
			continue;
		}

		/* The first "to" must lie in the sampled function, even after a tail call. */
		if (!records->nr || !call.to || call.to >= TASK_SIZE_MAX)
			call.to = inner;
		add_record(records, call.from, call.to, typed ? kind : LBR_CS_NO_CALL);
		inner = call.from;
	}

	if (cut || !records->nr)
		add_record(records, cut ? LBR_CALLSTACK_CUT : NO_FRAME, inner, LBR_CS_NO_CALL);
}

/* With adaptive PEBS, the chain as it was at the precise instruction. */
static bool record_precise_chain(struct perf_branch_stack *records, struct lbr_cs_buffer *buffer,
				 unsigned int room, bool typed, struct pt_regs *regs)
{
	struct lbr_cs_skid skid;
	u64 inner = lbr_cs_undo_skid(buffer, regs, &skid);
	unsigned int age;

	if (!inner || skid.nr_returned >= room)
		return false;
	for (age = 0; age < skid.nr_returned; age++) {
		const struct lbr_cs_call *call = &skid.returned[age];

		add_record(records, call->from, age ? call->to : inner,
			   typed ? lbr_cs_kind_of_call(buffer, call->from) : LBR_CS_NO_CALL);
		inner = call->from;
	}
	if (skid.is_joined)
		record_chain(records, buffer, room, typed, skid.nr_entered, inner);
	else
		add_record(records, LBR_CALLSTACK_CUT, inner, LBR_CS_NO_CALL);
	return true;
}

/* 32-bit code is not unwound. As from Linux's driver, it gets the ring as it is. */
static void record_ring(struct perf_branch_stack *records, struct lbr_cs_buffer *buffer,
			unsigned int room)
{
	const struct lbr_cs_call *calls;
	unsigned int age, count = lbr_cs_read_hints(&buffer->memory, &calls);

	for (age = 0; age < min(count, room); age++)
		add_record(records, calls[age].from,
			   age ? calls[age].to : buffer->sample.ip, LBR_CS_NO_CALL);
	if (!records->nr)
		add_record(records, LBR_CALLSTACK_CUT, sampled_address(buffer), LBR_CS_NO_CALL);
}

static void record_current(struct perf_branch_stack *records, unsigned int room,
			   struct perf_event *event, struct pt_regs *regs)
{
	bool typed = wants_types(event);
	/* The sample's call chain will reuse this one, so take enough frames for both. */
	struct lbr_cs_buffer *buffer = lbr_cs_buffer_get(max_t(u32, room + 1,
							       event->attr.sample_max_stack));

	if (!buffer)
		return;
	if (!user_64bit_mode(task_pt_regs(current)))
		record_ring(records, buffer, room);
	else if (!event->attr.precise_ip ||
		 !record_precise_chain(records, buffer, room, typed, regs))
		record_chain(records, buffer, room, typed, 0, sampled_address(buffer));
	lbr_cs_buffer_put(buffer);
}

static noinline void supply(struct perf_event *event, struct perf_sample_data *data,
			    struct pt_regs *regs)
{
	struct task_struct *target = event->ctx->task;
	struct perf_branch_stack *records;
	unsigned int i, room;

	records = lbr_cs_records(event, &room);
	records->nr = 0;
	/* The records come from no position in the ring, so perf must not stitch them. */
	records->hw_idx = -1ULL;
	if (lbr_cs_has_user_state() && !lbr_cs_interrupted_guest() &&
	    (!target || target == current))
		record_current(records, room, event, regs);
	if (!records->nr && current->mm)
		add_record(records, LBR_CALLSTACK_CUT, NO_FRAME, LBR_CS_NO_CALL);
	if (event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_PRIV_SAVE)
		for (i = 0; i < records->nr; i++)
			records->entries[i].priv = PERF_BR_PRIV_USER;

	/* Even without records: those of Linux's driver may be another user's, or the kernel's. */
	lbr_cs_replace_branch_stack(data, event, records);
}

void lbr_cs_supply_branch_stack(struct perf_event *event, struct perf_sample_data *data,
				struct pt_regs *regs)
{
	if (lbr_cs_is_adopted(event))
		supply(event, data, regs);
}
