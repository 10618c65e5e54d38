// SPDX-License-Identifier: GPL-2.0
/* What the model adds to translated code. This is part of tcg/translate.c. */
#include "pmu.h"

/*
 * Charge the block to the budget, or leave before it starts. This is emitted
 * last, when the length is known, around QEMU's own test for leaving.
 */
static void lab_gen_charge(DisasContextBase *block)
{
	const intptr_t budget = offsetof(CPUX86State, lab.budget);
	TCGOp *op = QTAILQ_FIRST(&tcg_ctx->ops);
	TCGv_i64 left = tcg_temp_new_i64();

	tcg_ctx->emit_before_op = op;
	tcg_gen_ld_i64(left, tcg_env, budget);
	tcg_gen_subi_i64(left, left, block->num_insns);
	if (tcg_ctx->exitreq_label)
		tcg_gen_brcondi_i64(TCG_COND_LT, left, 0, tcg_ctx->exitreq_label);

	while (op->opc != INDEX_op_insn_start)
		op = QTAILQ_NEXT(op, link);
	tcg_ctx->emit_before_op = op;
	tcg_gen_st_i64(left, tcg_env, budget);
	tcg_ctx->emit_before_op = NULL;
}

/* Skip to the label that this returns unless the model wants branches of @kind. */
static TCGLabel *lab_gen_filter(enum lab_branch kind)
{
	TCGv_i32 wanted = tcg_temp_new_i32();
	TCGLabel *skip = gen_new_label();

	tcg_gen_ld_i32(wanted, tcg_env, offsetof(CPUX86State, lab.branches));
	tcg_gen_brcondi_i32(TCG_COND_TSTEQ, wanted, BIT(kind), skip);
	return skip;
}

static void lab_gen_direct(DisasContext *s, enum lab_branch kind, target_long displacement)
{
	TCGLabel *skip = lab_gen_filter(kind);
	TCGv to = tcg_temp_new();

	tcg_gen_addi_tl(to, eip_next_tl(s), displacement);
	if (!CODE64(s))
		tcg_gen_ext32u_tl(to, to);
	gen_helper_lab_near_branch(tcg_env, tcg_constant_i32(kind), eip_cur_tl(s), to);
	gen_set_label(skip);
}

static void lab_gen_computed(enum lab_branch kind, TCGv from, TCGv to)
{
	TCGLabel *skip = lab_gen_filter(kind);

	gen_helper_lab_near_branch(tcg_env, tcg_constant_i32(kind), from, to);
	gen_set_label(skip);
}

static void gen_XSAVES(DisasContext *s, X86DecodedInsn *decode)
{
	gen_helper_lab_xsaves(tcg_env, s->A0);
	s->base.is_jmp = DISAS_TOO_MANY;
}

static void gen_XRSTORS(DisasContext *s, X86DecodedInsn *decode)
{
	gen_helper_lab_xrstors(tcg_env, s->A0);
	s->base.is_jmp = DISAS_TOO_MANY;
}
