// SPDX-License-Identifier: GPL-2.0
/* Run DWARF's call frame instructions, from an FDE's start or from a checkpoint within it. */
#include <linux/minmax.h>
#include <linux/sched.h>

#include "unwind/table/cfi.h"

#define MAX_AUGMENTATION	8
#define MAX_REMEMBERED		4

#define LOOKUP_COST		700
/* For each byte of instructions, of the dearest kind. */
#define BYTE_COST		70
/* A lookup runs about this many bytes of instructions at most, however long the FDE is. */
#define CHECKPOINT_BYTES	256

enum {
	DW_CFA_nop, DW_CFA_set_loc, DW_CFA_advance_loc1, DW_CFA_advance_loc2, DW_CFA_advance_loc4,
	DW_CFA_offset_extended, DW_CFA_restore_extended, DW_CFA_undefined, DW_CFA_same_value,
	DW_CFA_register, DW_CFA_remember_state, DW_CFA_restore_state, DW_CFA_def_cfa,
	DW_CFA_def_cfa_register, DW_CFA_def_cfa_offset, DW_CFA_def_cfa_expression,
	DW_CFA_expression, DW_CFA_offset_extended_sf, DW_CFA_def_cfa_sf, DW_CFA_def_cfa_offset_sf,
	DW_CFA_val_offset, DW_CFA_val_offset_sf, DW_CFA_val_expression,
	DW_CFA_GNU_args_size = 0x2e, DW_CFA_GNU_negative_offset_extended,
	/* These carry an operand in their low six bits. */
	DW_CFA_advance_loc = 0x40, DW_CFA_offset = 0x80, DW_CFA_restore = 0xc0,
};

/**
 * struct program - call frame instructions, being run
 * @table: where they are
 * @fde: whose they are
 * @location: the address that @row holds from
 * @ever_changed: the columns that any row so far had a recovery for
 * @row: the result
 * @nr_remembered: rows in @remembered
 * @initial: the row that the CIE left
 * @remembered: by DW_CFA_remember_state
 */
struct program {
	const struct lbr_cs_table *table;
	const struct lbr_cs_fde *fde;
	u64 location;
	u32 ever_changed;
	struct lbr_cs_row *row;
	unsigned int nr_remembered;
	struct lbr_cs_row initial, remembered[MAX_REMEMBERED];
};

/**
 * struct lbr_cs_checkpoint - a struct program, stopped between two instructions of an FDE
 * @location: as there
 * @position: the offset of the next instruction in .eh_frame
 * @ever_changed: as there
 * @has_remembered: @remembered is in use. Compilers never remember two rows at once.
 * @row: as there
 * @remembered: the first there
 */
struct lbr_cs_checkpoint {
	u64 location;
	u32 position;
	u32 ever_changed;
	bool has_remembered;
	struct lbr_cs_row row, remembered;
};

static u64 frames_bias(const struct lbr_cs_table *table)
{
	return table->frames_address - (u64)table->frames;
}

static __always_inline struct lbr_cs_stream open_record(const struct lbr_cs_table *table,
							u64 offset)
{
	struct lbr_cs_stream stream = lbr_cs_table_stream(table, offset);

	return lbr_cs_stream_take(&stream, lbr_cs_stream_fixed(&stream, 4));
}

/* @letters follow the 'z', the first in the lowest byte. */
static bool read_augmentation(struct lbr_cs_stream data, u64 letters, struct lbr_cs_fde *fde)
{
	for (; letters; letters >>= 8) {
		if ((u8)letters == 'R')
			fde->encoding = lbr_cs_stream_byte(&data);
		else if ((u8)letters == 'P')
			lbr_cs_stream_pointer(&data, lbr_cs_stream_byte(&data), 0);
		else if ((u8)letters == 'L')
			lbr_cs_stream_byte(&data);
		else if ((u8)letters != 'S')
			return false;
	}
	return !data.failed;
}

/* Nearly every function has this CIE: "zR", the CFA at rsp + 8, the return address below it. */
static bool is_usual_cie(const struct lbr_cs_table *table, u64 offset)
{
	struct lbr_cs_stream cie = lbr_cs_table_stream(table, offset);

	return lbr_cs_stream_fixed(&cie, 8) == 0x14 &&
	       lbr_cs_stream_fixed(&cie, 8) == 0x0110780100527a01 &&
	       lbr_cs_stream_fixed(&cie, 8) == 0x019008070c1b && !cie.failed;
}

static bool open_cie(const struct lbr_cs_table *table, u64 offset, struct lbr_cs_fde *fde,
		     bool *augmented)
{
	struct lbr_cs_stream cie = open_record(table, offset);
	u32 id = lbr_cs_stream_fixed(&cie, 4);
	u8 version = lbr_cs_stream_byte(&cie), letter;
	unsigned int length = 0;
	u64 letters = 0;

	while ((letter = lbr_cs_stream_byte(&cie))) {
		if (length == MAX_AUGMENTATION)
			return false;
		letters |= (u64)letter << 8 * length++;
	}
	*augmented = (u8)letters == 'z';
	fde->encoding = DW_EH_PE_absptr;
	fde->code_factor = lbr_cs_stream_uleb(&cie);
	fde->data_factor = lbr_cs_stream_sleb(&cie);
	if (id || (version != 1 && version != 3) || (letters && !*augmented) ||
	    lbr_cs_stream_byte(&cie) != LBR_CS_RETURN_COLUMN)
		return false;
	if (*augmented && !read_augmentation(lbr_cs_stream_take(&cie, lbr_cs_stream_uleb(&cie)),
					     letters >> 8, fde))
		return false;
	fde->initial = cie;
	return !cie.failed;
}

bool lbr_cs_open_fde(const struct lbr_cs_table *table, u64 offset, struct lbr_cs_fde *fde)
{
	struct lbr_cs_stream record = open_record(table, offset);
	u32 to_cie = lbr_cs_stream_fixed(&record, 4);
	bool augmented = true;

	if (record.failed || !to_cie)
		return false;
	fde->has_usual_cie = is_usual_cie(table, offset + 4 - to_cie);
	if (fde->has_usual_cie) {
		fde->encoding = DW_EH_PE_pcrel | DW_EH_PE_sdata4;
		fde->code_factor = 1;
		fde->data_factor = -8;
		fde->initial.failed = false;
	} else if (!open_cie(table, offset + 4 - to_cie, fde, &augmented)) {
		return false;
	}
	fde->start = lbr_cs_stream_pointer(&record, fde->encoding, frames_bias(table));
	fde->size = lbr_cs_stream_pointer(&record, fde->encoding & DW_EH_PE_FORMAT, 0);
	if (augmented)
		lbr_cs_stream_skip(&record, lbr_cs_stream_uleb(&record));
	fde->instructions = record;
	return !record.failed;
}

static __always_inline void set_column(struct program *p, u8 column, u8 recovery, s64 operand)
{
	p->row->changed |= BIT(column);
	p->row->recovery[column] = operand == (s32)operand ? recovery : LBR_CS_UNDEFINED;
	p->row->operand[column] = operand;
	p->ever_changed |= BIT(column);
}

static void restore_column(struct program *p, u8 column)
{
	p->row->changed &= ~BIT(column);
	if (p->initial.changed & BIT(column))
		set_column(p, column, p->initial.recovery[column], p->initial.operand[column]);
}

static __always_inline void set_cfa_offset(struct program *p, struct lbr_cs_stream *stream,
					   s64 offset)
{
	p->row->cfa_offset = offset;
	stream->failed |= offset != (s32)offset;
}

static void set_cfa_register(struct program *p, u8 column)
{
	p->row->cfa_register = column;
	p->row->cfa_expression = 0;
}

/* Go past an expression, and return its offset. */
static u32 take_expression(struct program *p, struct lbr_cs_stream *stream)
{
	u32 offset = stream->next - p->table->frames;

	lbr_cs_stream_skip(stream, lbr_cs_stream_uleb(stream));
	return offset;
}

/* The instructions whose first operand is a register's number. */
static void run_on_column(struct program *p, struct lbr_cs_stream *stream, u8 opcode, u8 column)
{
	bool is_signed = opcode == DW_CFA_offset_extended_sf || opcode == DW_CFA_val_offset_sf;
	u64 factor = p->fde->data_factor;

	switch (opcode) {
	case DW_CFA_GNU_negative_offset_extended:
		factor = -factor;
		fallthrough;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		set_column(p, column, LBR_CS_AT_OFFSET,
			   lbr_cs_stream_leb(stream, is_signed) * factor);
		break;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		set_column(p, column, LBR_CS_IS_OFFSET,
			   lbr_cs_stream_leb(stream, is_signed) * factor);
		break;
	case DW_CFA_restore_extended:
		restore_column(p, column);
		break;
	case DW_CFA_undefined:
		set_column(p, column, LBR_CS_UNDEFINED, 0);
		break;
	case DW_CFA_same_value:
		p->row->changed &= ~BIT(column);
		break;
	case DW_CFA_register:
		set_column(p, column, LBR_CS_IN_REGISTER,
			   lbr_cs_column(lbr_cs_stream_uleb(stream)));
		break;
	case DW_CFA_expression:
		set_column(p, column, LBR_CS_AT_EXPRESSION, take_expression(p, stream));
		break;
	case DW_CFA_val_expression:
		set_column(p, column, LBR_CS_IS_EXPRESSION, take_expression(p, stream));
		break;
	case DW_CFA_def_cfa:
		set_cfa_register(p, column);
		set_cfa_offset(p, stream, lbr_cs_stream_uleb(stream));
		break;
	case DW_CFA_def_cfa_sf:
		set_cfa_register(p, column);
		set_cfa_offset(p, stream, lbr_cs_stream_sleb(stream) * factor);
		break;
	case DW_CFA_def_cfa_register:
		set_cfa_register(p, column);
		break;
	default:
		stream->failed = true;
	}
}

/* The instructions that compilers emit seldom. */
static noinline void run_rare(struct program *p, struct lbr_cs_stream *stream, u8 opcode)
{
	switch (opcode) {
	case DW_CFA_set_loc:
		p->location = lbr_cs_stream_pointer(stream, p->fde->encoding,
						    frames_bias(p->table));
		break;
	case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
		p->location += p->fde->code_factor *
			       lbr_cs_stream_fixed(stream, 1 << (opcode - DW_CFA_advance_loc1));
		break;
	case DW_CFA_remember_state:
		if (p->nr_remembered < MAX_REMEMBERED)
			p->remembered[p->nr_remembered++ % MAX_REMEMBERED] = *p->row;
		else
			stream->failed = true;
		break;
	case DW_CFA_restore_state:
		if (p->nr_remembered)
			*p->row = p->remembered[--p->nr_remembered % MAX_REMEMBERED];
		else
			stream->failed = true;
		break;
	case DW_CFA_def_cfa_offset_sf:
		set_cfa_offset(p, stream, lbr_cs_stream_sleb(stream) * p->fde->data_factor);
		break;
	case DW_CFA_def_cfa_expression:
		p->row->cfa_expression = take_expression(p, stream);
		break;
	case DW_CFA_GNU_args_size:
		lbr_cs_stream_uleb(stream);
		break;
	default:
		run_on_column(p, stream, opcode, lbr_cs_column(lbr_cs_stream_uleb(stream)));
	}
}

/*
 * Run up to the row that holds at @address, but begin no instruction after @max_bytes.
 * Return where the last row starts.
 */
static u64 run(struct program *p, struct lbr_cs_stream *instructions, u64 address, u64 max_bytes)
{
	/* This copy stays in registers. */
	struct lbr_cs_stream stream = *instructions;
	const u8 *stop = stream.next + min_t(u64, stream.end - stream.next, max_bytes);
	u64 row_start = p->location;

	while (p->location <= address && !stream.failed) {
		u8 opcode = *stream.next, operand = opcode & 0x3f;

		row_start = p->location;
		if (stream.next >= stop)
			break;
		lbr_cs_stream_byte(&stream);
		if (opcode - operand == DW_CFA_advance_loc) {
			p->location += operand * p->fde->code_factor;
		} else if (opcode == DW_CFA_def_cfa_offset) {
			set_cfa_offset(p, &stream, lbr_cs_stream_uleb(&stream));
		} else if (opcode - operand == DW_CFA_offset) {
			set_column(p, lbr_cs_column(operand), LBR_CS_AT_OFFSET,
				   lbr_cs_stream_uleb(&stream) * p->fde->data_factor);
		} else if (opcode - operand == DW_CFA_restore) {
			restore_column(p, lbr_cs_column(operand));
		} else if (opcode != DW_CFA_nop) {
			struct lbr_cs_stream rest = stream;

			run_rare(p, &rest, opcode);
			stream = rest;
		}
	}
	*instructions = stream;
	return row_start;
}

/* The same, as far as @budget allows. If that is not far enough, @instructions fail. */
static __always_inline u64 run_within(struct program *p, struct lbr_cs_stream *instructions,
				      u64 address, int *budget)
{
	const u8 *start = instructions->next;
	u64 affordable = max_t(int, *budget, 0) / BYTE_COST;
	u64 row_start = run(p, instructions, address, affordable);

	*budget -= min_t(u64, instructions->next - start, affordable) * BYTE_COST;
	instructions->failed |= p->location <= address && instructions->next != instructions->end;
	return row_start;
}

/* Run @fde's CIE, so that @p stands at the function's start with its result in @row. */
static __always_inline void begin(struct program *p, const struct lbr_cs_table *table,
				  struct lbr_cs_fde *fde, struct lbr_cs_row *row, int *budget)
{
	/* An initializer would clear all the rows, which takes too long. */
	p->table = table;
	p->fde = fde;
	p->row = row;
	p->location = 0;
	p->ever_changed = 0;
	p->nr_remembered = 0;
	p->initial.changed = 0;
	row->changed = 0;
	if (fde->has_usual_cie) {
		row->cfa_offset = 8;
		set_cfa_register(p, LBR_CS_SP);
		set_column(p, LBR_CS_RETURN_COLUMN, LBR_CS_AT_OFFSET, -8);
		p->initial.changed = row->changed;
		p->initial.recovery[LBR_CS_RETURN_COLUMN] = LBR_CS_AT_OFFSET;
		p->initial.operand[LBR_CS_RETURN_COLUMN] = -8;
	} else {
		row->cfa_offset = 0;
		set_cfa_register(p, LBR_CS_NO_COLUMN);
		run_within(p, &fde->initial, ~0ULL, budget);
		p->initial = *row;
	}
	p->location = fde->start;
}

static void add_checkpoints(struct lbr_cs_table *table, struct lbr_cs_fde *fde)
{
	struct lbr_cs_stream *instructions = &fde->instructions;
	int budget = CHECKPOINT_BYTES * BYTE_COST;
	struct lbr_cs_row row;
	struct program p;

	begin(&p, table, fde, &row, &budget);
	while (instructions->end - instructions->next > CHECKPOINT_BYTES) {
		struct lbr_cs_checkpoint *checkpoint = &table->checkpoints[table->nr_checkpoints];

		run(&p, instructions, ~0ULL, CHECKPOINT_BYTES);
		if (fde->initial.failed || instructions->failed)
			return;
		cond_resched();
		if (p.nr_remembered > 1)
			continue;
		*checkpoint = (struct lbr_cs_checkpoint){
			p.location, instructions->next - table->frames, p.ever_changed,
			p.nr_remembered, row, p.nr_remembered ? p.remembered[0] : row,
		};
		table->nr_checkpoints++;
	}
}

/* Return how many checkpoints the FDEs may need, and add them if there is room. */
static size_t visit_long_fdes(struct lbr_cs_table *table)
{
	struct lbr_cs_stream records = lbr_cs_table_stream(table, 0);
	unsigned int visited = 0;
	size_t count = 0;

	while (!records.failed) {
		u64 offset = records.next - table->frames;
		u32 length = lbr_cs_stream_fixed(&records, 4);
		struct lbr_cs_fde fde;

		lbr_cs_stream_skip(&records, length);
		if (++visited % 4096 == 0)
			cond_resched();
		if (length <= CHECKPOINT_BYTES || !lbr_cs_open_fde(table, offset, &fde))
			continue;
		count += (fde.instructions.end - fde.instructions.next) / CHECKPOINT_BYTES;
		if (table->checkpoints)
			add_checkpoints(table, &fde);
	}
	return count;
}

bool lbr_cs_make_checkpoints(struct lbr_cs_file *file, struct lbr_cs_table *table)
{
	size_t count = visit_long_fdes(table);

	if (!count)
		return true;
	table->checkpoints = lbr_cs_alloc_table_part(file, count * sizeof(*table->checkpoints));
	return table->checkpoints && visit_long_fdes(table);
}

/* Move @p on to the last checkpoint within @instructions that is not past @address, if any. */
static noinline void resume(struct program *p, struct lbr_cs_stream *instructions, u64 address)
{
	const struct lbr_cs_checkpoint *checkpoint = p->table->checkpoints;
	u32 first = instructions->next - p->table->frames;
	u32 end = instructions->end - p->table->frames;
	size_t count, half;

	/* Whichever way its branches are predicted, this stays within the array. */
	for (count = p->table->nr_checkpoints; (half = count / 2); count -= half)
		if (checkpoint[half].position <= first ||
		    (checkpoint[half].position <= end && checkpoint[half].location <= address))
			checkpoint += half;
	if (checkpoint->position <= first || checkpoint->position > end ||
	    checkpoint->location > address)
		return;
	lbr_cs_stream_skip(instructions, checkpoint->position - first);
	p->location = checkpoint->location;
	p->ever_changed = checkpoint->ever_changed;
	p->nr_remembered = checkpoint->has_remembered;
	p->remembered[0] = checkpoint->remembered;
	*p->row = checkpoint->row;
}

static bool linked_address(const struct lbr_cs_table *table, u64 offset, u64 *address)
{
	const struct lbr_cs_segment *code;

	for (code = table->code; code < table->code + LBR_CS_MAX_CODE_SEGMENTS; code++) {
		*address = code->address + offset - code->offset;
		if (offset - code->offset < code->size)
			return true;
	}
	return false;
}

/* The offset of the only FDE that can cover @address. */
static u64 search_index(const struct lbr_cs_table *table, u64 address)
{
	const struct lbr_cs_index_entry *entry = table->index;
	s64 start = address - table->index_address;
	size_t count, half;

	/* Whichever way its branches are predicted, this stays within the index. */
	for (count = table->count; (half = count / 2); count -= half)
		if (entry[half].start <= start)
			entry += half;
	return table->index_address + entry->fde - table->frames_address;
}

bool lbr_cs_find_row(const struct lbr_cs_table *table, u64 offset, int *budget,
		     struct lbr_cs_found_row *found)
{
	const u32 handler_data = BIT(LBR_CS_AX) | BIT(LBR_CS_DX);
	struct lbr_cs_fde fde;
	struct program p;
	u64 address;

	*budget -= LOOKUP_COST;
	if (!linked_address(table, offset, &address) ||
	    !lbr_cs_open_fde(table, search_index(table, address), &fde) ||
	    address - fde.start >= fde.size)
		return false;

	begin(&p, table, &fde, &found->row, budget);
	if (fde.instructions.end - fde.instructions.next > CHECKPOINT_BYTES &&
	    table->nr_checkpoints)
		resume(&p, &fde.instructions, address);
	found->before = address - run_within(&p, &fde.instructions, address, budget);
	found->from_start = address - fde.start;
	found->after = fde.start + fde.size - address;
	if (p.location > address)
		found->after = min_t(u64, found->after, p.location - address);
	found->rewrites_frame = (p.ever_changed & handler_data) == handler_data;
	found->row.changed &= ~BIT(LBR_CS_NO_COLUMN);
	return !fde.initial.failed && !fde.instructions.failed;
}
