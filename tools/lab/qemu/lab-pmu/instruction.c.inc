// SPDX-License-Identifier: GPL-2.0
/* Tell branches from other instructions. This is part of tcg/translate.c. */

static bool lab_is_far(X86GenFunc gen)
{
	return gen == gen_SYSCALL || gen == gen_SYSRET || gen == gen_SYSENTER ||
	       gen == gen_SYSEXIT || gen == gen_IRET || gen == gen_RETF || gen == gen_CALLF ||
	       gen == gen_CALLF_m || gen == gen_JMPF || gen == gen_JMPF_m || gen == gen_RSM;
}

static bool lab_loads_stack_pointer(DisasContext *s, X86DecodedInsn *decode)
{
	X86DecodedOp *target = &decode->op[0];
	X86GenFunc gen = decode->e.gen;

	return (gen == gen_MOV || (gen == gen_LEA && decode->mem.base != R_ESP)) &&
	       target->unit == X86_OP_INT && !target->has_ea && target->n == R_ESP &&
	       target->ot == MO_64;
}

static bool lab_sets_frame_pointer(X86DecodedInsn *decode)
{
	X86DecodedOp *target = &decode->op[0], *source = &decode->op[1];

	return decode->e.gen == gen_MOV && target->unit == X86_OP_INT && !target->has_ea &&
	       target->n == R_EBP && target->ot == MO_64 && source->unit == X86_OP_INT &&
	       !source->has_ea && source->n == R_ESP;
}

/* What the shadow stack needs besides branches. The instruction's result is still in T0. */
static void lab_gen_stack_use(DisasContext *s, X86DecodedInsn *decode)
{
	TCGv_ptr pmu;

	if (lab_loads_stack_pointer(s, decode)) {
		lab_gen_computed(LAB_STACK_LOAD, cpu_regs[R_ESP], s->T0);
	} else if (lab_sets_frame_pointer(decode)) {
		lab_gen_computed(LAB_FRAME_LINK, cpu_regs[R_EBP], s->T0);
	} else if (decode->e.gen == gen_POP && decode->op[0].has_ea) {
		lab_gen_computed(LAB_POP_TO_MEMORY, cpu_regs[R_ESP], s->A0);
	} else if (decode->e.gen == gen_PUSH) {
		pmu = tcg_temp_new_ptr();
		tcg_gen_ld_ptr(pmu, tcg_env, offsetof(CPUX86State, lab.pmu));
		tcg_gen_st_tl(cpu_regs[R_ESP], pmu, offsetof(struct lab_pmu, shadow.pushed_at));
	}
}

/* A branch is reported once it can no longer fault. */
static void lab_gen_instruction(DisasContext *s, X86DecodedInsn *decode)
{
	X86GenFunc gen = decode->e.gen;
	TCGv from;

	if (s->base.pc_next == qatomic_read(&lab_tripwire_address))
		gen_helper_lab_tripwire(tcg_env);

	if (gen == gen_CALL) {
		gen_push_v(s, eip_next_tl(s));
		lab_gen_direct(s, decode->immediate ? LAB_DIRECT_CALL : LAB_ZERO_LENGTH_CALL,
			       decode->immediate);
		gen_JMP(s, decode);
	} else if (gen == gen_JMP) {
		lab_gen_direct(s, LAB_DIRECT_JUMP, decode->immediate);
		gen(s, decode);
	} else if (gen == gen_CALL_m || gen == gen_JMP_m || gen == gen_RET) {
		from = eip_cur_tl(s);
		gen(s, decode);
		lab_gen_computed(gen == gen_RET ? LAB_RETURN :
				 gen == gen_JMP_m ? LAB_INDIRECT_JUMP : LAB_INDIRECT_CALL,
				 from, cpu_eip);
	} else if (lab_is_far(gen)) {
		TCGv old_sp = tcg_temp_new();

		from = eip_cur_tl(s);
		tcg_gen_mov_tl(old_sp, cpu_regs[R_ESP]);
		gen(s, decode);
		if (gen == gen_IRET && lab_config.truth && CPL(s) == 3)
			lab_gen_computed(LAB_STACK_LOAD, old_sp, cpu_regs[R_ESP]);
		gen_helper_lab_far_branch(tcg_env, from);
	} else {
		gen(s, decode);
		if (lab_config.truth && CPL(s) == 3)
			lab_gen_stack_use(s, decode);
	}
}
