// SPDX-License-Identifier: GPL-2.0
/*
 * Run DWARF call frame instructions up to an address, keeping only the columns
 * that a rule has room for. The CFA is the address just above the slot.
 */
#include <linux/kernel.h>

#include "unwind/table/cfi.h"

#define MAX_RECORD		(256 << 10)
#define MAX_AUGMENTATION	8
#define MAX_REMEMBERED		4
#define RETURN_COLUMN		16

enum {
	DW_CFA_nop, DW_CFA_set_loc, DW_CFA_advance_loc1, DW_CFA_advance_loc2, DW_CFA_advance_loc4,
	DW_CFA_offset_extended, DW_CFA_restore_extended, DW_CFA_undefined, DW_CFA_same_value,
	DW_CFA_register, DW_CFA_remember_state, DW_CFA_restore_state, DW_CFA_def_cfa,
	DW_CFA_def_cfa_register, DW_CFA_def_cfa_offset, DW_CFA_def_cfa_expression,
	DW_CFA_expression, DW_CFA_offset_extended_sf, DW_CFA_def_cfa_sf, DW_CFA_def_cfa_offset_sf,
	DW_CFA_GNU_args_size = 0x2e,
	/* These carry an operand in their low six bits. */
	DW_CFA_advance_loc = 0x40, DW_CFA_offset = 0x80, DW_CFA_restore = 0xc0,
};

enum { DW_OP_deref = 0x06, DW_OP_plus_uconst = 0x23, DW_OP_breg0 = 0x70 };

/* The general registers in DWARF's order. */
static const u8 registers[] = {
	LBR_CS_AX, LBR_CS_DX, LBR_CS_CX, LBR_CS_BX, LBR_CS_SI, LBR_CS_DI, LBR_CS_BP, LBR_CS_SP,
	LBR_CS_R8, LBR_CS_R9, LBR_CS_R10, LBR_CS_R11, LBR_CS_R12, LBR_CS_R13, LBR_CS_R14,
	LBR_CS_R15,
};

#define NO_REGISTER	LBR_CS_NR_REGS

/* The states of a column, beyond those of enum lbr_cs_saved. */
enum { IN_REGISTER = LBR_CS_SAVED_LOST + 1, UNDEFINED };

struct column {
	s32 operand;
	u8 state;
};

/* The CFA is base + offset, or *(base + pointer) + offset if @indirect. */
struct row {
	struct column kept[LBR_CS_NR_KEPT], return_address;
	s32 offset;
	s16 pointer;
	u8 base;
	bool indirect;
};

struct program {
	struct lbr_cs_stream *stream;
	u64 location, row_start, code_factor, data_factor;
	u8 pointer_encoding;
	bool augmented, saves_ax;
	unsigned int nr_remembered;
	struct row row, initial, remembered[MAX_REMEMBERED];
};

static u8 general_register(u64 number)
{
	return number < ARRAY_SIZE(registers) ? registers[number] : NO_REGISTER;
}

static struct column *column(struct row *row, u64 number)
{
	if (number == RETURN_COLUMN)
		return &row->return_address;
	if (general_register(number) == LBR_CS_BP)
		return &row->kept[LBR_CS_KEPT_BP];
	return general_register(number) == LBR_CS_BX ? &row->kept[LBR_CS_KEPT_BX] : NULL;
}

static void set_column(struct program *p, u64 number, u8 state, s64 operand)
{
	struct column *target = column(&p->row, number);

	p->saves_ax |= general_register(number) == LBR_CS_AX;
	if (target)
		*target = (struct column){ operand,
					   operand == (s32)operand ? state : LBR_CS_SAVED_LOST };
}

static void restore_column(struct program *p, u64 number)
{
	if (column(&p->row, number))
		*column(&p->row, number) = *column(&p->initial, number);
}

static void set_cfa_offset(struct program *p, s64 offset)
{
	p->row.offset = offset;
	if (offset != p->row.offset)
		p->stream->failed = true;
}

static void set_cfa_register(struct program *p, u64 number)
{
	p->row.base = general_register(number);
	p->row.indirect = false;
}

/* Understands "register + offset", then perhaps a load, then perhaps an addend. */
static void take_expression(struct lbr_cs_stream *stream, struct row *value)
{
	u64 length = lbr_cs_stream_uleb(stream), end = stream->address + length;
	u8 base = general_register((u64)lbr_cs_stream_byte(stream) - DW_OP_breg0);
	s64 offset = base == NO_REGISTER ? 0 : lbr_cs_stream_sleb(stream);
	bool understood = true;

	value->indirect = stream->address < end;
	if (value->indirect) {
		value->pointer = offset;
		understood = offset == value->pointer && lbr_cs_stream_byte(stream) == DW_OP_deref;
		offset = 0;
	}
	if (understood && stream->address < end) {
		understood = lbr_cs_stream_byte(stream) == DW_OP_plus_uconst;
		offset = understood ? lbr_cs_stream_uleb(stream) : 0;
	}
	value->offset = offset;
	value->base = understood && stream->address == end && offset == value->offset ?
		      base : NO_REGISTER;
	stream->failed |= !length || length > MAX_RECORD;
	stream->address = end;
}

static void take_column_expression(struct program *p, u64 number)
{
	struct row value;

	take_expression(p->stream, &value);
	set_column(p, number, value.base == LBR_CS_BP && !value.indirect ?
		   LBR_CS_SAVED_BY_BP : LBR_CS_SAVED_LOST, value.offset);
}

/* The instructions whose first operand is a register's number. */
static void run_on_register(struct program *p, u8 opcode, u64 number)
{
	struct lbr_cs_stream *stream = p->stream;

	switch (opcode) {
	case DW_CFA_offset_extended:
		set_column(p, number, LBR_CS_SAVED_BY_SLOT,
			   lbr_cs_stream_uleb(stream) * p->data_factor + 8);
		break;
	case DW_CFA_offset_extended_sf:
		set_column(p, number, LBR_CS_SAVED_BY_SLOT,
			   lbr_cs_stream_sleb(stream) * p->data_factor + 8);
		break;
	case DW_CFA_restore_extended:
		restore_column(p, number);
		break;
	case DW_CFA_undefined:
		set_column(p, number, UNDEFINED, 0);
		break;
	case DW_CFA_same_value:
		set_column(p, number, LBR_CS_SAVED_UNCHANGED, 0);
		break;
	case DW_CFA_register:
		set_column(p, number, IN_REGISTER, general_register(lbr_cs_stream_uleb(stream)));
		break;
	case DW_CFA_expression:
		take_column_expression(p, number);
		break;
	case DW_CFA_def_cfa:
		set_cfa_register(p, number);
		set_cfa_offset(p, lbr_cs_stream_uleb(stream));
		break;
	case DW_CFA_def_cfa_sf:
		set_cfa_register(p, number);
		set_cfa_offset(p, lbr_cs_stream_sleb(stream) * p->data_factor);
		break;
	case DW_CFA_def_cfa_register:
		set_cfa_register(p, number);
		break;
	default:
		stream->failed = true;
	}
}

static void run_instruction(struct program *p)
{
	struct lbr_cs_stream *stream = p->stream;
	u8 opcode = lbr_cs_stream_byte(stream), operand = opcode & 0x3f;

	switch (opcode == operand ? opcode : opcode - operand) {
	case DW_CFA_nop:
		break;
	case DW_CFA_advance_loc:
		p->location += operand * p->code_factor;
		break;
	case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
		p->location += p->code_factor *
			       lbr_cs_stream_fixed(stream, 1 << (opcode - DW_CFA_advance_loc1));
		break;
	case DW_CFA_offset:
		run_on_register(p, DW_CFA_offset_extended, operand);
		break;
	case DW_CFA_restore:
		restore_column(p, operand);
		break;
	case DW_CFA_remember_state:
		if (p->nr_remembered < MAX_REMEMBERED)
			p->remembered[p->nr_remembered++] = p->row;
		else
			stream->failed = true;
		break;
	case DW_CFA_restore_state:
		if (p->nr_remembered)
			p->row = p->remembered[--p->nr_remembered];
		else
			stream->failed = true;
		break;
	case DW_CFA_def_cfa_offset:
		set_cfa_offset(p, lbr_cs_stream_uleb(stream));
		break;
	case DW_CFA_def_cfa_offset_sf:
		set_cfa_offset(p, lbr_cs_stream_sleb(stream) * p->data_factor);
		break;
	case DW_CFA_def_cfa_expression:
		take_expression(stream, &p->row);
		break;
	case DW_CFA_GNU_args_size:
		lbr_cs_stream_uleb(stream);
		break;
	default:
		run_on_register(p, opcode, lbr_cs_stream_uleb(stream));
	}
}

/* Every instruction moves the stream forward, and a record's size is bounded. */
static void run(struct program *p, u64 end, u64 address)
{
	while (p->stream->address < end && p->location <= address && !p->stream->failed) {
		p->row_start = p->location;
		run_instruction(p);
	}
}

/* Take a record's length, and return where it ends. */
static u64 take_length(struct lbr_cs_stream *stream)
{
	u32 length = lbr_cs_stream_fixed(stream, 4);

	stream->failed |= length > MAX_RECORD || stream->address > ~0ULL - 4 * MAX_RECORD;
	return stream->address + length;
}

static void take_augmentation(struct program *p, const u8 *letters)
{
	struct lbr_cs_stream *stream = p->stream;
	u64 length = lbr_cs_stream_uleb(stream), end = stream->address + length;

	for (; *letters; letters++) {
		if (*letters == 'R')
			p->pointer_encoding = lbr_cs_stream_byte(stream);
		else if (*letters == 'P')
			lbr_cs_stream_pointer(stream, lbr_cs_stream_byte(stream));
		else if (*letters == 'L')
			lbr_cs_stream_byte(stream);
		else	/* signal frames among them, which are landmarks */
			stream->failed = true;
	}
	stream->failed |= length > MAX_RECORD;
	stream->address = end;
}

static void run_cie(struct program *p)
{
	struct lbr_cs_stream *stream = p->stream;
	u8 letters[MAX_AUGMENTATION + 1] = {};
	u64 end = take_length(stream);
	bool is_cie = !lbr_cs_stream_fixed(stream, 4);
	u8 version = lbr_cs_stream_byte(stream);
	int i = 0;

	do
		letters[i] = lbr_cs_stream_byte(stream);
	while (letters[i] && ++i < MAX_AUGMENTATION);
	p->code_factor = lbr_cs_stream_uleb(stream);
	p->data_factor = lbr_cs_stream_sleb(stream);
	p->augmented = letters[0] == 'z';
	if (lbr_cs_stream_uleb(stream) != RETURN_COLUMN || !is_cie || (version | 2) != 3 ||
	    i == MAX_AUGMENTATION || (letters[0] && !p->augmented))
		stream->failed = true;
	if (p->augmented)
		take_augmentation(p, letters + 1);

	run(p, end, ~0ULL);
	p->initial = p->row;
}

static bool describe(const struct row *row, struct lbr_cs_rule *rule)
{
	const struct column *return_address = &row->return_address;
	int kept;

	*rule = (struct lbr_cs_rule){ .base = row->base, .offset = (s64)row->offset - 8 };
	for (kept = 0; kept < LBR_CS_NR_KEPT; kept++)
		lbr_cs_rule_save(rule, kept, min_t(u8, row->kept[kept].state, LBR_CS_SAVED_LOST),
				 row->kept[kept].operand);

	if (return_address->state == UNDEFINED) {
		rule->kind = LBR_CS_RULE_OUTERMOST;
	} else if (row->base == NO_REGISTER) {
		return false;
	} else if (return_address->state == LBR_CS_SAVED_BY_SLOT && !return_address->operand) {
		rule->kind = row->indirect ? LBR_CS_RULE_INDIRECT : LBR_CS_RULE_SLOT;
		rule->extra = row->indirect ? row->pointer : 0;
	} else if (return_address->state == IN_REGISTER && row->base == LBR_CS_SP &&
		   !row->indirect) {
		rule->kind = LBR_CS_RULE_REGISTER;
		rule->base = return_address->operand;
	}
	return rule->kind != LBR_CS_RULE_NONE;
}

/* The row at the linked @address, from the FDE that @stream points at. */
bool lbr_cs_cfi_row(struct lbr_cs_stream *stream, u64 address, struct lbr_cs_row *result)
{
	struct program p = { .stream = stream, .row.base = NO_REGISTER };
	u64 end = take_length(stream), id_field = stream->address, size, skipped;

	stream->address = id_field - lbr_cs_stream_fixed(stream, 4);
	run_cie(&p);

	stream->address = id_field + 4;
	p.location = lbr_cs_stream_pointer(stream, p.pointer_encoding);
	size = lbr_cs_stream_pointer(stream, p.pointer_encoding & DW_EH_PE_FORMAT);
	skipped = p.augmented ? lbr_cs_stream_uleb(stream) : 0;
	if (address - p.location >= size || skipped > MAX_RECORD)
		return false;
	stream->address += skipped;
	p.row_start = p.location;
	result->after = p.location + size - address;

	run(&p, end, address);
	result->before = address - p.row_start;
	if (p.location > address)
		result->after = min(result->after, p.location - address);
	/* Only libgcc's ways into a handler save rax. Parts of them must not be trusted. */
	if (p.saves_ax)
		*result = (struct lbr_cs_row){ .after = 1 };
	return !stream->failed && describe(&p.row, &result->rule);
}
