// SPDX-License-Identifier: GPL-2.0
/* Zydis as the reference for lengths, control flow and written registers. */
#include <stdio.h>
#include <Zydis/Zydis.h>

#include "unwind/x86/decode.h"
#include "zydis.h"

#define FRAME_REGISTERS	(BIT(LBR_CS_SP) | BIT(LBR_CS_BP) | BIT(LBR_CS_BX))

static u16 written_registers(const ZydisDecodedInstruction *insn,
			     const ZydisDecodedOperand *operands)
{
	u16 written = 0;

	for (int i = 0; i < insn->operand_count; i++) {
		ZydisRegister reg;

		if (operands[i].type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
						       operands[i].reg.value);
		if (reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15)
			written |= BIT(reg - ZYDIS_REGISTER_RAX);
	}
	return written;
}

/* The decoder's own operations move rsp, and write r11, without saying so. */
static u16 implied_by(u8 op)
{
	if (op == LBR_CS_OP_SYSCALL)
		return BIT(LBR_CS_R11);
	return op >= LBR_CS_OP_PUSH ? BIT(LBR_CS_SP) : 0;
}

static bool same_flow(const ZydisDecodedInstruction *theirs, u8 op)
{
	switch (theirs->meta.category) {
	case ZYDIS_CATEGORY_CALL:
		return op == LBR_CS_OP_CALL || op == LBR_CS_OP_CALL_INDIRECT;
	case ZYDIS_CATEGORY_RET:
		return op == LBR_CS_OP_RETURN;
	default:
		break;
	}
	if (theirs->mnemonic == ZYDIS_MNEMONIC_JMP)
		return op == LBR_CS_OP_JUMP || op == LBR_CS_OP_JUMP_INDIRECT;
	if (theirs->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE &&
	    theirs->mnemonic != ZYDIS_MNEMONIC_XBEGIN)
		return op == LBR_CS_OP_BRANCH;
	return op < LBR_CS_OP_CALL;
}

/* What programs do not use, or only on CPUs that have no such ring. */
static bool is_exotic(const ZydisDecodedInstruction *insn)
{
	return (insn->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) ||
	       insn->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	       insn->encoding == ZYDIS_INSTRUCTION_ENCODING_XOP ||
	       insn->encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX ||
	       insn->meta.category == ZYDIS_CATEGORY_IO ||
	       insn->meta.category == ZYDIS_CATEGORY_IOSTRINGOP ||
	       insn->meta.category == ZYDIS_CATEGORY_PADLOCK ||
	       insn->meta.category == ZYDIS_CATEGORY_SGX ||
	       insn->meta.category == ZYDIS_CATEGORY_UINTR ||
	       insn->meta.category == ZYDIS_CATEGORY_VTX ||
	       insn->meta.isa_ext == ZYDIS_ISA_EXT_SSE4A ||
	       (insn->meta.isa_ext >= ZYDIS_ISA_EXT_KNC &&
		insn->meta.isa_ext <= ZYDIS_ISA_EXT_KNCV);
}

static bool may_stop(const ZydisDecodedInstruction *insn)
{
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_UD0 ... ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_INT1 ... ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_IRET ... ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_GETSEC:
	case ZYDIS_MNEMONIC_RSM:
	case ZYDIS_MNEMONIC_SYSENTER:
		return true;
	default:
		return false;
	}
}

enum zydis_verdict compare_with_zydis(const u8 *bytes, unsigned int *length)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction theirs;
	struct lbr_cs_insn ours;
	ZydisDecoder decoder;
	u16 written, claimed;
	ZyanStatus status;

	*length = 1;
	lbr_cs_decode(bytes, &ours);
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	status = ZydisDecoderDecodeFull(&decoder, bytes, LBR_CS_MAX_INSN, &theirs, operands);
	if (ZYAN_FAILED(status))
		return ZYDIS_SKIPPED;
	*length = theirs.length;
	if (is_exotic(&theirs))
		return ZYDIS_SKIPPED;

	/* Claiming too much loses nothing, unless it is a register that frames rest on. */
	written = written_registers(&theirs, operands);
	claimed = ours.clobbers | implied_by(ours.op);
	if (ours.length == theirs.length &&
	    (ours.op == LBR_CS_OP_STOP ? may_stop(&theirs) :
	     same_flow(&theirs, ours.op) && !(written & ~claimed) &&
	     !(ours.clobbers & ~written & FRAME_REGISTERS)))
		return ZYDIS_SAME;

	printf("# %s:", ZydisMnemonicGetString(theirs.mnemonic));
	for (int i = 0; i < theirs.length; i++)
		printf(" %02x", bytes[i]);
	printf(": length %d, operation %d, writes %#x for %#x\n", ours.length, ours.op, claimed,
	       written);
	return ZYDIS_DIFFERENT;
}
