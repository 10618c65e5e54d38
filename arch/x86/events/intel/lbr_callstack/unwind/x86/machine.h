/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Run instructions without knowing any value. Each register is a symbol plus
 * an offset, and stores that can matter to a frame are remembered.
 */
#ifndef LBR_CS_UNWIND_MACHINE_H
#define LBR_CS_UNWIND_MACHINE_H

#include <linux/types.h>

#include "unwind/x86/decode.h"

#define LBR_CS_MAX_SYMBOLS	256
#define LBR_CS_MAX_STORES	256
/* Ends the list of a path that made too many stores. */
#define LBR_CS_MEMORY_FORGOTTEN	1

/* The symbols below these are what the registers held at the start. */
enum {
	LBR_CS_UNKNOWN = LBR_CS_NR_REGS,
	LBR_CS_ZERO,
	LBR_CS_ORIGIN,			/* the address of the first instruction */
	LBR_CS_FIRST_DERIVED,		/* a loaded word, or a stack pointer after alloca */
};

struct lbr_cs_value {
	u32 symbol;
	s32 offset;
};

struct lbr_cs_store {
	struct lbr_cs_value address, value;
	u16 previous;
	u16 depth;
};

/* The state of one path. Its stores are a list in the machine; 0 ends it. */
struct lbr_cs_state {
	struct lbr_cs_value regs[LBR_CS_NR_REGS];
	u16 last_store;
};

/* What all paths share. It only grows, so a state is cheap to copy. */
struct lbr_cs_machine {
	u64 origin;
	bool follows_copies;
	unsigned int nr_symbols, nr_stores;
	struct lbr_cs_value loaded_from[LBR_CS_MAX_SYMBOLS];
	struct lbr_cs_store stores[LBR_CS_MAX_STORES];
};

static inline struct lbr_cs_value lbr_cs_value(u32 symbol, s64 offset)
{
	if (offset != (s32)offset)
		return (struct lbr_cs_value){ LBR_CS_UNKNOWN };
	return (struct lbr_cs_value){ symbol, offset };
}

static inline struct lbr_cs_value lbr_cs_plus(struct lbr_cs_value value, s64 offset)
{
	return lbr_cs_value(value.symbol, value.offset + offset);
}

static inline bool lbr_cs_equal(struct lbr_cs_value a, struct lbr_cs_value b)
{
	return a.symbol == b.symbol && a.offset == b.offset && a.symbol != LBR_CS_UNKNOWN;
}

static inline bool lbr_cs_known(const struct lbr_cs_machine *machine, struct lbr_cs_value value,
				u64 *number)
{
	*number = (value.symbol == LBR_CS_ORIGIN ? machine->origin : 0) + value.offset;
	return value.symbol == LBR_CS_ORIGIN || value.symbol == LBR_CS_ZERO;
}

/* Where @value lay in memory at the start, if it is such a word. */
static inline struct lbr_cs_value lbr_cs_source(const struct lbr_cs_machine *machine,
						struct lbr_cs_value value)
{
	if (value.symbol < LBR_CS_FIRST_DERIVED || value.offset)
		return lbr_cs_value(LBR_CS_UNKNOWN, 0);
	return machine->loaded_from[value.symbol];
}

void lbr_cs_machine_begin(struct lbr_cs_machine *machine, struct lbr_cs_state *state, u64 origin);
struct lbr_cs_value lbr_cs_load(struct lbr_cs_machine *machine, const struct lbr_cs_state *state,
				struct lbr_cs_value address);
struct lbr_cs_value lbr_cs_operand(struct lbr_cs_machine *machine,
				   const struct lbr_cs_state *state,
				   const struct lbr_cs_insn *insn);
void lbr_cs_push(struct lbr_cs_machine *machine, struct lbr_cs_state *state,
		 struct lbr_cs_value value);
void lbr_cs_clobber(struct lbr_cs_machine *machine, struct lbr_cs_state *state, u16 registers);
void lbr_cs_execute(struct lbr_cs_machine *machine, struct lbr_cs_state *state,
		    const struct lbr_cs_insn *insn, u64 next);

#endif
