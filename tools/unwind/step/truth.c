// SPDX-License-Identifier: GPL-2.0
/* A frame lives until the stack pointer passes its slot, whatever moves it there. */
#include <errno.h>
#include <error.h>
#include <stdlib.h>
#include <string.h>

#include "truth.h"
#include "unwind/x86/decode.h"

#define MAX_STACKS	64

struct frame {
	u64 slot, ip;
	const struct stack *stack;
	struct frame *caller;
};

struct stack {
	u64 end;
	struct frame *top;
};

struct truth {
	struct lbr_cs_memory *memory;
	struct stack stacks[MAX_STACKS], *current;
	struct lbr_cs_call ring[RING_DEPTH];
	unsigned int ring_top;
	bool after_push, resuming;
};

static void *zeroed(size_t size)
{
	void *result = calloc(1, size);

	if (!result)
		error(2, errno, "cannot allocate");
	return result;
}

struct truth *truth_new(struct lbr_cs_memory *memory)
{
	struct truth *truth = zeroed(sizeof(*truth));

	truth->memory = memory;
	truth->current = truth->stacks;
	truth->current->end = process_mapping_end(memory, process_start_stack(memory));
	return truth;
}

/* Each mapping is one stack. Only the main one can reach beyond its mapping. */
static void select_stack(struct truth *truth, u64 sp)
{
	u64 end = process_mapping_end(truth->memory, sp - 1) ?: truth->stacks[0].end;
	struct stack *stack = truth->stacks;

	while (stack->end && stack->end != end)
		if (++stack == truth->stacks + MAX_STACKS)
			error(2, 0, "too many stacks");
	stack->end = end;
	truth->current = stack;
}

static void push(struct truth *truth, u64 slot, u64 ip)
{
	struct frame *frame = zeroed(sizeof(*frame));

	*frame = (struct frame){ slot, ip, truth->current, truth->current->top };
	truth->current->top = frame;
}

static void pop_below(struct stack *stack, u64 sp)
{
	while (stack->top && stack->top->stack == stack && stack->top->slot < sp) {
		struct frame *dead = stack->top;

		stack->top = dead->caller;
		free(dead);
	}
}

static u64 top_word(struct truth *truth, u64 sp)
{
	u64 word = 0;

	lbr_cs_read_stack(truth->memory, sp, &word);
	return word;
}

void truth_step(struct truth *truth, const struct lbr_cs_sample *before,
		const struct lbr_cs_sample *after)
{
	static const u8 retpoline_trap[] = { 0xf3, 0x90, 0x0f, 0xae, 0xe8 };
	const struct stack *previous = truth->current;
	u8 bytes[LBR_CS_DECODE_BYTES] = {};
	u64 sp = after->regs[LBR_CS_SP];
	struct lbr_cs_insn insn;

	for (size_t i = 0; i < sizeof(bytes); i += 4)
		lbr_cs_read(truth->memory, before->ip + i, bytes + i, 4);
	lbr_cs_decode(bytes, &insn);
	process_has_run(truth->memory, insn.op == LBR_CS_OP_SYSCALL);
	select_stack(truth, sp);
	/* swapcontext() resumes above its old slot, and fills that again to return. */
	if (insn.op == LBR_CS_OP_RETURN || insn.op == LBR_CS_OP_SYSCALL)
		truth->resuming = false;
	else if (truth->current != previous)
		truth->resuming = true;
	if (!truth->resuming)
		pop_below(truth->current, sp);

	if (insn.op == LBR_CS_OP_CALL_INDIRECT || (insn.op == LBR_CS_OP_CALL && insn.imm)) {
		truth->ring[++truth->ring_top % RING_DEPTH] =
			(struct lbr_cs_call){ before->ip, after->ip };
		if (memcmp(bytes + insn.length, retpoline_trap, sizeof(retpoline_trap)))
			push(truth, sp, before->ip + insn.length);
	} else if (insn.op == LBR_CS_OP_RETURN) {
		truth->ring[truth->ring_top-- % RING_DEPTH].from = 0;
	} else if (insn.op == LBR_CS_OP_JUMP && truth->after_push &&
		   top_word(truth, sp) == before->ip + insn.length) {
		push(truth, sp, top_word(truth, sp));
	}
	truth->after_push = insn.op == LBR_CS_OP_PUSH;
}

void truth_signal(struct truth *truth, const struct lbr_cs_sample *before,
		  const struct lbr_cs_sample *after)
{
	struct frame *interrupted = truth->current->top;
	u64 sp = after->regs[LBR_CS_SP];

	process_has_run(truth->memory, true);
	select_stack(truth, sp);
	truth->current->top = interrupted;
	push(truth, sp + 8, before->ip);
	push(truth, sp, top_word(truth, sp));
	truth->ring[++truth->ring_top % RING_DEPTH].from = 0;
}

unsigned int truth_chain(const struct truth *truth, u64 ip, u64 *chain, bool *in_coroutine)
{
	const struct stack *outermost = truth->current;
	const struct frame *frame = truth->current->top;
	unsigned int nr = 0;

	chain[nr++] = ip;
	for (; frame && nr < LBR_CS_MAX_FRAMES; frame = frame->caller) {
		chain[nr++] = frame->ip;
		outermost = frame->stack;
	}
	*in_coroutine = outermost != truth->stacks;
	return nr;
}

unsigned int truth_ring(const struct truth *truth, struct lbr_cs_call *calls)
{
	unsigned int nr = 0;

	for (unsigned int age = 0; age < RING_DEPTH; age++) {
		calls[nr] = truth->ring[(truth->ring_top - age) % RING_DEPTH];
		nr += !!calls[nr].from;
	}
	return nr;
}
