// SPDX-License-Identifier: GPL-2.0
#include <linux/bitops.h>
#include <linux/bits.h>

#include "unwind/x86/machine.h"

/* Bounds the search of a load. A path with more stores forgets all of memory. */
#define MAX_STORE_DEPTH		32

static const struct lbr_cs_value unknown = { LBR_CS_UNKNOWN };

void lbr_cs_machine_begin(struct lbr_cs_machine *machine, struct lbr_cs_state *state, u64 origin)
{
	static const struct lbr_cs_state initial = { {
		{ 0 }, { 1 }, { 2 }, { 3 }, { 4 }, { 5 }, { 6 }, { 7 },
		{ 8 }, { 9 }, { 10 }, { 11 }, { 12 }, { 13 }, { 14 }, { 15 },
	} };

	*state = initial;
	machine->origin = origin;
	machine->follows_copies = false;
	machine->nr_symbols = LBR_CS_FIRST_DERIVED;
	machine->nr_stores = LBR_CS_MEMORY_FORGOTTEN + 1;
}

static struct lbr_cs_value new_symbol(struct lbr_cs_machine *machine, struct lbr_cs_value source)
{
	if (machine->nr_symbols == LBR_CS_MAX_SYMBOLS)
		return unknown;
	machine->loaded_from[machine->nr_symbols] = source;
	return lbr_cs_value(machine->nr_symbols++, 0);
}

struct lbr_cs_value lbr_cs_load(struct lbr_cs_machine *machine, const struct lbr_cs_state *state,
				struct lbr_cs_value address)
{
	u16 i;

	if (address.symbol == LBR_CS_UNKNOWN)
		return unknown;
	for (i = state->last_store; i > LBR_CS_MEMORY_FORGOTTEN; i = machine->stores[i].previous)
		if (lbr_cs_equal(machine->stores[i].address, address))
			return machine->stores[i].value;
	return i == LBR_CS_MEMORY_FORGOTTEN ? unknown : new_symbol(machine, address);
}

static void store(struct lbr_cs_machine *machine, struct lbr_cs_state *state,
		  struct lbr_cs_value address, struct lbr_cs_value value)
{
	u16 previous = state->last_store, depth = 0;

	if (previous > LBR_CS_MEMORY_FORGOTTEN) {
		const struct lbr_cs_store *last = &machine->stores[previous];

		depth = last->depth + 1;
		if (lbr_cs_equal(last->address, address)) {
			previous = last->previous;
			depth--;
		}
	}
	if (depth == MAX_STORE_DEPTH || machine->nr_stores == LBR_CS_MAX_STORES) {
		state->last_store = LBR_CS_MEMORY_FORGOTTEN;
		return;
	}
	state->last_store = machine->nr_stores++;
	machine->stores[state->last_store] =
		(struct lbr_cs_store){ address, value, previous, depth };
}

/* The stack pointer always has a symbol, so that what is pushed can be popped. */
static void assign(struct lbr_cs_machine *machine, struct lbr_cs_state *state, u8 reg,
		   struct lbr_cs_value value)
{
	if (reg == LBR_CS_SP && value.symbol == LBR_CS_UNKNOWN)
		value = new_symbol(machine, unknown);
	state->regs[reg] = value;
}

void lbr_cs_clobber(struct lbr_cs_machine *machine, struct lbr_cs_state *state, u16 registers)
{
	for (; registers; registers &= registers - 1)
		assign(machine, state, __ffs(registers), unknown);
}

void lbr_cs_push(struct lbr_cs_machine *machine, struct lbr_cs_state *state,
		 struct lbr_cs_value value)
{
	state->regs[LBR_CS_SP] = lbr_cs_plus(state->regs[LBR_CS_SP], -8);
	store(machine, state, state->regs[LBR_CS_SP], value);
}

static struct lbr_cs_value pop(struct lbr_cs_machine *machine, struct lbr_cs_state *state)
{
	struct lbr_cs_value top = state->regs[LBR_CS_SP];

	state->regs[LBR_CS_SP] = lbr_cs_plus(top, 8);
	return lbr_cs_load(machine, state, top);
}

static struct lbr_cs_value operand_address(const struct lbr_cs_state *state,
					   const struct lbr_cs_insn *insn)
{
	if (!insn->memory || insn->rm >= LBR_CS_NR_REGS)
		return unknown;
	return lbr_cs_plus(state->regs[insn->rm], insn->disp);
}

/* The value of the instruction's rm operand. */
struct lbr_cs_value lbr_cs_operand(struct lbr_cs_machine *machine,
				   const struct lbr_cs_state *state,
				   const struct lbr_cs_insn *insn)
{
	if (insn->rm >= LBR_CS_NR_REGS)
		return unknown;
	if (insn->memory)
		return lbr_cs_load(machine, state, operand_address(state, insn));
	return state->regs[insn->rm];
}

/*
 * A move matters if it replaces the top of the stack, or saves a frame's register there.
 * Code that is written by hand may also put its return address anywhere.
 */
static void move_to_memory(struct lbr_cs_machine *machine, struct lbr_cs_state *state,
			   struct lbr_cs_value address, struct lbr_cs_value value)
{
	struct lbr_cs_value sp = state->regs[LBR_CS_SP];
	bool saves = address.symbol == sp.symbol &&
		     (address.offset == sp.offset ||
		      (value.symbol < LBR_CS_NR_REGS && sp.symbol >= LBR_CS_FIRST_DERIVED) ||
		      ((value.symbol == LBR_CS_BP || value.symbol == LBR_CS_BX) && !value.offset));
	bool may_be_return = machine->follows_copies && !value.offset &&
			     value.symbol != LBR_CS_UNKNOWN && address.symbol != LBR_CS_UNKNOWN &&
			     machine->stores[state->last_store].depth < MAX_STORE_DEPTH / 2;

	if (saves || may_be_return)
		store(machine, state, address, value);
}

/* Run an instruction that goes on to @next, the one that follows it. */
void lbr_cs_execute(struct lbr_cs_machine *machine, struct lbr_cs_state *state,
		    const struct lbr_cs_insn *insn, u64 next)
{
	struct lbr_cs_value value;

	switch (insn->op) {
	case LBR_CS_OP_MOVE:
		assign(machine, state, insn->reg, lbr_cs_operand(machine, state, insn));
		break;
	case LBR_CS_OP_STORE:
		value = state->regs[insn->reg];
		if (insn->memory)
			move_to_memory(machine, state, operand_address(state, insn), value);
		else
			assign(machine, state, insn->rm, value);
		break;
	case LBR_CS_OP_ADDRESS:
		if (insn->rm == LBR_CS_BASE_IP)
			value = lbr_cs_value(LBR_CS_ORIGIN, next + insn->disp - machine->origin);
		else
			value = operand_address(state, insn);
		assign(machine, state, insn->reg, value);
		break;
	case LBR_CS_OP_CONSTANT:
		/* A JIT loads the whole address of a jump's target, which is seldom far away. */
		value = insn->imm == (s32)insn->imm ?
			lbr_cs_value(LBR_CS_ZERO, insn->imm) :
			lbr_cs_value(LBR_CS_ORIGIN, insn->imm - machine->origin);
		assign(machine, state, insn->reg, value);
		break;
	case LBR_CS_OP_ADD:
		if (!insn->memory)
			assign(machine, state, insn->rm,
			       lbr_cs_plus(state->regs[insn->rm], insn->imm));
		break;
	case LBR_CS_OP_PUSH:
		lbr_cs_push(machine, state, lbr_cs_operand(machine, state, insn));
		break;
	case LBR_CS_OP_PUSH_CONSTANT:
		lbr_cs_push(machine, state, lbr_cs_value(LBR_CS_ZERO, insn->imm));
		break;
	case LBR_CS_OP_POP:
		value = pop(machine, state);
		if (insn->clobbers)
			assign(machine, state, insn->rm, value);
		else
			move_to_memory(machine, state, operand_address(state, insn), value);
		break;
	case LBR_CS_OP_LEAVE:
		assign(machine, state, LBR_CS_SP, state->regs[LBR_CS_BP]);
		state->regs[LBR_CS_BP] = pop(machine, state);
		break;
	case LBR_CS_OP_SYSCALL:
		lbr_cs_clobber(machine, state, insn->clobbers | BIT(LBR_CS_R11));
		break;
	default:
		lbr_cs_clobber(machine, state, insn->clobbers);
	}
}
