// SPDX-License-Identifier: GPL-2.0
/* DWARF expressions, with every operation that call frame information may use. */
#include "unwind/frame/rule.h"
#include "unwind/table/expression.h"

#define STACK_SIZE	16
#define MAX_OPERATIONS	64
#define OPERATION_COST	170

enum {
	DW_OP_deref = 0x06,
	DW_OP_const1u = 0x08, DW_OP_const8s = 0x0f, DW_OP_constu, DW_OP_consts,
	DW_OP_dup, DW_OP_drop, DW_OP_over, DW_OP_pick, DW_OP_swap, DW_OP_rot,
	DW_OP_abs = 0x19, DW_OP_and, DW_OP_div, DW_OP_minus, DW_OP_mod, DW_OP_mul, DW_OP_neg,
	DW_OP_not, DW_OP_or, DW_OP_plus, DW_OP_plus_uconst, DW_OP_shl, DW_OP_shr, DW_OP_shra,
	DW_OP_xor, DW_OP_bra, DW_OP_eq, DW_OP_ge, DW_OP_gt, DW_OP_le, DW_OP_lt, DW_OP_ne,
	DW_OP_skip,
	DW_OP_lit0 = 0x30, DW_OP_lit31 = 0x4f,
	DW_OP_breg0 = 0x70, DW_OP_breg31 = 0x8f,
	DW_OP_bregx = 0x92, DW_OP_deref_size = 0x94, DW_OP_nop = 0x96,
};

struct evaluation {
	struct lbr_cs_unwinder *u;
	const struct lbr_cs_frame *frame;
	const u8 *start;
	struct lbr_cs_stream stream;
	unsigned int depth;
	u64 stack[STACK_SIZE];
};

static void push(struct evaluation *e, u64 value)
{
	e->stream.failed |= e->depth >= STACK_SIZE;
	e->stack[e->depth++ % STACK_SIZE] = value;
}

static u64 pick(struct evaluation *e, unsigned int index)
{
	e->stream.failed |= index >= e->depth;
	return e->stack[(e->depth - 1 - index) % STACK_SIZE];
}

static u64 pop(struct evaluation *e)
{
	u64 value = pick(e, 0);

	e->depth--;
	return value;
}

static void push_register(struct evaluation *e, u64 number)
{
	u8 column = lbr_cs_column(number);
	u64 value = e->frame->ip;

	if (column != LBR_CS_RETURN_COLUMN && !lbr_cs_register(e->u, e->frame, column, &value))
		e->stream.failed = true;
	push(e, value + lbr_cs_stream_sleb(&e->stream));
}

static void load(struct evaluation *e, unsigned int size)
{
	u64 value = 0;

	if (size - 1 >= sizeof(value) ||
	    !lbr_cs_read(e->u->code.memory, pop(e), &value, (size - 1) % sizeof(value) + 1))
		e->stream.failed = true;
	push(e, value);
}

static void branch(struct evaluation *e, bool taken)
{
	s64 distance = lbr_cs_stream_signed(&e->stream, 2);
	u64 target = e->stream.next - e->start + (taken ? distance : 0);

	e->stream.next = e->start;
	lbr_cs_stream_skip(&e->stream, target);
}

/* Move the top of the stack down by @count - 1 places. */
static void rotate(struct evaluation *e, unsigned int count)
{
	u64 top = pop(e), second = pop(e), third = count == 3 ? pop(e) : 0;

	push(e, top);
	if (count == 3)
		push(e, third);
	push(e, second);
}

static u64 combine(struct evaluation *e, u8 opcode, u64 a, u64 b)
{
	switch (opcode) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (s64)a >> (b < 64 ? b : 63);
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_ge:
		return (s64)a >= (s64)b;
	case DW_OP_gt:
		return (s64)a > (s64)b;
	case DW_OP_le:
		return (s64)a <= (s64)b;
	case DW_OP_lt:
		return (s64)a < (s64)b;
	case DW_OP_div:
		/* The lowest number over -1 would trap too. */
		if (b)
			return (s64)b == -1 ? -a : (s64)a / (s64)b;
		break;
	case DW_OP_mod:
		if (b)
			return a % b;
		break;
	}
	e->stream.failed = true;
	return 0;
}

static void operate(struct evaluation *e, u8 opcode)
{
	struct lbr_cs_stream *stream = &e->stream;
	u64 top;

	switch (opcode) {
	case DW_OP_nop:
		break;
	case DW_OP_lit0 ... DW_OP_lit31:
		push(e, opcode - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_const8s:
		top = 1 << (opcode - DW_OP_const1u) / 2;
		push(e, opcode & 1 ? lbr_cs_stream_signed(stream, top) :
				     lbr_cs_stream_fixed(stream, top));
		break;
	case DW_OP_constu:
	case DW_OP_consts:
		push(e, lbr_cs_stream_leb(stream, opcode == DW_OP_consts));
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(e, opcode - DW_OP_breg0);
		break;
	case DW_OP_bregx:
		push_register(e, lbr_cs_stream_uleb(stream));
		break;
	case DW_OP_deref:
	case DW_OP_deref_size:
		load(e, opcode == DW_OP_deref ? 8 : lbr_cs_stream_byte(stream));
		break;
	case DW_OP_dup:
	case DW_OP_over:
		push(e, pick(e, opcode == DW_OP_over));
		break;
	case DW_OP_pick:
		push(e, pick(e, lbr_cs_stream_byte(stream)));
		break;
	case DW_OP_drop:
		pop(e);
		break;
	case DW_OP_swap:
	case DW_OP_rot:
		rotate(e, opcode == DW_OP_swap ? 2 : 3);
		break;
	case DW_OP_abs:
	case DW_OP_neg:
		top = pop(e);
		push(e, opcode == DW_OP_neg || (s64)top < 0 ? -top : top);
		break;
	case DW_OP_not:
		push(e, ~pop(e));
		break;
	case DW_OP_plus_uconst:
		top = pop(e);
		push(e, top + lbr_cs_stream_uleb(stream));
		break;
	case DW_OP_skip:
	case DW_OP_bra:
		branch(e, opcode == DW_OP_skip || pop(e));
		break;
	default:
		top = pop(e);
		push(e, combine(e, opcode, pop(e), top));
	}
}

bool lbr_cs_evaluate(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame,
		     const struct lbr_cs_table *table, u32 offset, const u64 *cfa, u64 *result)
{
	struct lbr_cs_stream outer = lbr_cs_table_stream(table, offset);
	struct evaluation e = { u, frame };
	unsigned int count;

	e.stream = lbr_cs_stream_take(&outer, lbr_cs_stream_uleb(&outer));
	e.start = e.stream.next;
	if (cfa)
		push(&e, *cfa);
	for (count = 0; e.stream.next < e.stream.end && !e.stream.failed; count++) {
		*u->code.budget -= OPERATION_COST;
		if (count == MAX_OPERATIONS || *u->code.budget < 0)
			return false;
		operate(&e, lbr_cs_stream_byte(&e.stream));
	}
	*result = pop(&e);
	return !e.stream.failed;
}
