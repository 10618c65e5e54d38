// SPDX-License-Identifier: GPL-2.0
/* Prefixes, opcode, ModRM and immediate, in the order in which they come. */
#include <linux/bits.h>
#include <linux/string.h>

#include "unwind/x86/decode.h"
#include "unwind/x86/opcodes.h"

#define REX		0x40
#define REX_W		0x08
#define REX_R		0x04
#define REX_X		0x02
#define REX_B		0x01

#define PREFIX_OPERAND	0x01	/* 0x66 */
#define PREFIX_F3	0x02
#define PREFIX_F2	0x04
#define PREFIX_ADDRESS	0x08	/* 0x67 */
#define PREFIX_SEGMENT	0x10	/* fs or gs */

struct decoder {
	const u8 *next;
	u32 form;		/* the table's entry */
	u32 map;
	u32 rex;
	u32 prefixes;
	u32 vvvv;		/* the bit of VEX's extra register */
};

static void take_prefix(struct decoder *d, u8 byte)
{
	static const u8 meaning[256] = {
		[0x64] = PREFIX_SEGMENT, PREFIX_SEGMENT, PREFIX_OPERAND, PREFIX_ADDRESS,
		[0xf2] = PREFIX_F2, PREFIX_F3,
	};

	/* REX counts only as the last prefix. */
	d->rex = (byte & 0xf0) == REX ? byte : 0;
	d->prefixes |= meaning[byte];
}

/* Returns the number of the map that a VEX or EVEX prefix selects. */
static u8 take_vector_prefix(struct decoder *d, u8 escape)
{
	static const u8 implied[] = { 0, PREFIX_OPERAND, PREFIX_F3, PREFIX_F2 };
	u8 first = *d->next++, second = first, map = LBR_CS_MAP_0F;

	d->rex = REX | ((u8)~first >> 5 & REX_R);
	if (escape != 0xc5) {
		second = *d->next++;
		d->rex |= (u8)~first >> 5 | (second >> 4 & REX_W);
		map = first & (escape == 0x62 ? 0x07 : 0x1f);
	}
	if (escape == 0x62)
		d->next++;
	d->vvvv = BIT((u8)~second >> 3 & 15);
	d->prefixes |= implied[second & 3];
	return map;
}

static u8 take_escaped_opcode(struct decoder *d, u8 escape)
{
	/* Half-precision maps 5 and 6 are shaped like maps 1 and 2. */
	static const u8 vector_maps[32] = {
		[1] = LBR_CS_MAP_VECTOR_0F, LBR_CS_MAP_0F38, LBR_CS_MAP_0F3A,
		[5] = LBR_CS_MAP_VECTOR_0F, LBR_CS_MAP_0F38,
	};
	u8 opcode;

	if (escape != 0x0f)
		d->map = vector_maps[take_vector_prefix(d, escape)];
	else if (*d->next == 0x38 || *d->next == 0x3a)
		d->map = *d->next++ == 0x38 ? LBR_CS_MAP_0F38 : LBR_CS_MAP_0F3A;
	else
		d->map = LBR_CS_MAP_0F;

	opcode = *d->next++;
	d->form = lbr_cs_opcodes[d->map][opcode] | lbr_cs_map_forms[d->map];
	if (d->map == LBR_CS_MAP_PLAIN)
		d->form = OPC_OP(STOP);
	else if (d->map == LBR_CS_MAP_VECTOR_0F && opcode == 0x77)	/* vzeroupper */
		d->form = 0;
	return opcode;
}

static __always_inline s64 take_number(struct decoder *d, unsigned int size)
{
	unsigned int unused = 64 - 8 * size;
	u64 bytes;

	memcpy(&bytes, d->next, sizeof(bytes));
	d->next += size;
	return (s64)(bytes << unused) >> unused;
}

static void take_modrm(struct decoder *d, struct lbr_cs_insn *insn)
{
	u8 modrm = *d->next++, mod = modrm >> 6, base = modrm & 7;
	bool plain = !(d->prefixes & (PREFIX_ADDRESS | PREFIX_SEGMENT));

	insn->reg = (modrm >> 3 & 7) | (d->rex & REX_R) << 1;
	insn->rm = base | (d->rex & REX_B) << 3;
	if (mod == 3)
		return;

	insn->memory = true;
	if (base == 4) {
		u8 sib = *d->next++;

		base = sib & 7;
		insn->rm = base | (d->rex & REX_B) << 3;
		if ((sib & 0x38) != 0x20 || (d->rex & REX_X) || (mod == 0 && base == 5))
			plain = false;
	} else if (mod == 0 && base == 5) {
		insn->rm = LBR_CS_BASE_IP;
	}
	if (mod == 1)
		insn->disp = take_number(d, 1);
	else if (mod == 2 || base == 5)
		insn->disp = take_number(d, 4);
	if (!plain)
		insn->rm = LBR_CS_BASE_OTHER;
}

static u32 irregular_plain(const struct decoder *d, struct lbr_cs_insn *insn)
{
	u8 extension = insn->reg & 7;
	u32 form = d->form;

	switch (insn->opcode) {
	case 0x80 ... 0x83:
		if (extension == 7)				/* cmp */
			return form & ~OPC_WRITES_RM;
		if (insn->opcode != 0x80 && (extension == 0 || extension == 5))
			return form | OPC_WIDE | OPC_OP(ADD);
		return form;
	case 0x8f:
		return form | (extension ? OPC_OP(STOP) : OPC_OP(POP));
	case 0x90:
		if (d->rex & REX_B)
			return form;
		return d->prefixes & PREFIX_F3 ? 0 : OPC_OP(NOP);
	case 0xb8 ... 0xbf:
	case 0xc6 ... 0xc7:
		if (extension)					/* xabort, xbegin */
			return (form & ~OPC_WRITES_RM) | BIT(LBR_CS_AX);
		if (insn->memory || (form & OPC_BYTE) || (d->prefixes & PREFIX_OPERAND))
			return form;
		insn->reg = insn->rm;
		return form | OPC_OP(CONSTANT);
	case 0xf6:
		return extension < 2 ? form | OPC_IMM_8 : form | lbr_cs_unary_group[extension];
	case 0xf7:
		return form | lbr_cs_unary_group[extension];
	case 0xfe:
		return form | (extension < 2 ? OPC_WRITES_RM : OPC_OP(STOP));
	default:
		return form | lbr_cs_transfer_group[extension];
	}
}

static u32 irregular_escaped(const struct decoder *d, const struct lbr_cs_insn *insn)
{
	bool f3 = d->prefixes & PREFIX_F3, f2 = d->prefixes & PREFIX_F2;
	u8 extension = insn->reg & 7;

	switch (insn->opcode) {
	case 0x00:						/* sldt, str */
		return extension < 2 ? OPC_WRITES_RM : 0;
	case 0x01:						/* smsw */
		return extension == 4 ? OPC_WRITES_RM : 0;
	case 0x1e:						/* endbr64, rdssp */
		if (f3 && extension == 7 && !insn->memory)
			return OPC_OP(ENDBR);
		return f3 && extension == 1 ? OPC_WRITES_RM : 0;
	case 0x7e:						/* movd, movq */
		return f3 ? 0 : OPC_WRITES_RM;
	case 0xae:						/* rdfsbase, rdgsbase */
		return f3 && extension < 2 ? OPC_WRITES_RM : 0;
	case 0xba:						/* all but bt */
		return extension == 4 ? 0 : OPC_WRITES_RM;
	case 0xf6:						/* all but wrss */
		return f3 || f2 || (d->prefixes & PREFIX_OPERAND) ? OPC_WRITES_REG : 0;
	default:						/* scalar conversions, crc32 */
		return f3 || f2 ? OPC_WRITES_REG : 0;
	}
}

static unsigned int immediate_size(const struct decoder *d)
{
	unsigned int operand = (d->prefixes & PREFIX_OPERAND) && !(d->rex & REX_W) ? 2 : 4;

	switch (d->form & OPC_IMM) {
	case OPC_IMM_OPERAND:
		return operand;
	case OPC_IMM_FULL:
		return d->rex & REX_W ? 8 : operand;
	case OPC_IMM_ADDRESS:
		return d->prefixes & PREFIX_ADDRESS ? 4 : 8;
	default:
		return (d->form & OPC_IMM) / OPC_IMM_8;
	}
}

static u16 outputs(const struct decoder *d, const struct lbr_cs_insn *insn)
{
	u32 registers = 0;

	if (d->form & OPC_WRITES_REG)
		registers = BIT(insn->reg);
	if ((d->form & OPC_WRITES_RM) && !insn->memory)
		registers |= BIT(insn->rm);
	if (unlikely(d->form & (OPC_BYTE | OPC_WRITES_VVVV))) {
		if (d->form & OPC_WRITES_VVVV)
			registers |= d->vvvv;
		else if (!d->rex)
			registers = (registers | registers >> 4) & 15;
	}
	return registers | (d->form & OPC_IMPLIED);
}

void lbr_cs_decode(const u8 *bytes, struct lbr_cs_insn *insn)
{
	struct decoder d = { .next = bytes };
	u8 opcode;

	if ((*d.next & 0xf0) == REX)
		d.rex = *d.next++;
	for (;;) {
		opcode = *d.next++;
		d.form = lbr_cs_opcodes[LBR_CS_MAP_PLAIN][opcode];
		if (likely(!(d.form & OPC_PREFIX)))
			break;
		if (d.next == bytes + LBR_CS_MAX_INSN)
			goto too_long;
		take_prefix(&d, opcode);
	}
	if (d.form & OPC_ESCAPE)
		opcode = take_escaped_opcode(&d, opcode);

	*insn = (struct lbr_cs_insn){ .opcode = opcode, .rm = LBR_CS_BASE_OTHER };
	if (d.form & OPC_MODRM)
		take_modrm(&d, insn);
	else if (d.form & OPC_REG_IN_OPCODE)
		insn->rm = (opcode & 7) | (d.rex & REX_B) << 3;

	if (d.form & OPC_IRREGULAR)
		d.form = d.map ? d.form | irregular_escaped(&d, insn) : irregular_plain(&d, insn);
	if (d.form & OPC_IMM)
		insn->imm = take_number(&d, immediate_size(&d));
	if (d.next > bytes + LBR_CS_MAX_INSN)
		goto too_long;

	insn->length = d.next - bytes;
	insn->clobbers = outputs(&d, insn);
	if (!(d.form & OPC_WIDE) || (d.rex & REX_W))
		insn->op = d.form >> OPC_OP_SHIFT;
	if (insn->op == LBR_CS_OP_ADD && (insn->reg & 7))	/* sub */
		insn->imm = -insn->imm;
	return;

too_long:
	*insn = (struct lbr_cs_insn){ .length = 1, .op = LBR_CS_OP_STOP };
}
