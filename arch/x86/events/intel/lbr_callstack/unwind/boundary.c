// SPDX-License-Identifier: GPL-2.0
#include "unwind/boundary.h"
#include "unwind/frame/check.h"
#include "unwind/x86/callsite.h"

#define NR_EXIT		60
#define EXIT_INSNS	6

/* Offsets in the kernel's struct ucontext, in words. */
#define UC_REGISTERS	5
#define UC_IP		(UC_REGISTERS + LBR_CS_NR_REGS)
#define UC_SEGMENTS	(UC_IP + 2)
#define USER_CS		0x33

/* mov $__NR_rt_sigreturn, %rax or %eax; syscall */
#define SIGRETURN_LONG	"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
#define SIGRETURN_SHORT	"\xb8\x0f\x00\x00\x00\x0f\x05"

bool lbr_cs_is_sigreturn(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_matches(code, address, SIGRETURN_LONG) ||
	       lbr_cs_matches(code, address, SIGRETURN_SHORT);
}

/* A sample can also find the stub at its system call, or inside that. */
static bool is_within_sigreturn(struct lbr_cs_code *code, u64 ip)
{
	u64 end = lbr_cs_matches(code, ip, "\x0f\x05") ? ip + 2 : ip;

	return lbr_cs_matches(code, end - (sizeof(SIGRETURN_LONG) - 1), SIGRETURN_LONG) ||
	       lbr_cs_matches(code, end - (sizeof(SIGRETURN_SHORT) - 1), SIGRETURN_SHORT);
}

/* glibc's __start_context: mov %rbx, %rsp; mov (%rsp), %rdi */
static bool is_context_start(struct lbr_cs_code *code, u64 address)
{
	if (lbr_cs_matches(code, address, "\xf3\x0f\x1e\xfa"))
		address += 4;
	return lbr_cs_matches(code, address, "\x48\x89\xdc\x48\x8b\x3c\x24");
}

/* The second byte of Go's goexit: padding; nop; call; nop */
static bool is_goroutine_start(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_matches(code, address - 2, "\xcc\x90\xe8") &&
	       lbr_cs_matches(code, address + 5, "\x90");
}

/* Return addresses that the kernel or a runtime puts on a stack, without a call. */
bool lbr_cs_is_planted_return(struct lbr_cs_code *code, u64 address)
{
	return is_goroutine_start(code, address) || lbr_cs_is_sigreturn(code, address) ||
	       is_context_start(code, address);
}

/* clone() calls the thread's function through a register, and then exits. */
static bool is_thread_start(struct lbr_cs_code *code, u64 address)
{
	struct lbr_cs_insn insn;
	struct lbr_cs_call call;
	bool exits = false;
	int i;

	if (lbr_cs_call_before(code->memory, address, &call) != LBR_CS_INDIRECT_CALL)
		return false;
	for (i = 0; i < EXIT_INSNS && lbr_cs_fetch(code, address, &insn); i++) {
		if (insn.op >= LBR_CS_OP_SYSCALL)
			return exits && insn.op == LBR_CS_OP_SYSCALL;
		if (insn.clobbers & BIT(LBR_CS_AX))
			exits = insn.imm == NR_EXIT;
		address += insn.length;
	}
	return false;
}

static bool is_outermost(struct lbr_cs_code *code, const struct lbr_cs_frame *frame)
{
	if (is_goroutine_start(code, frame->ip) || is_context_start(code, frame->ip))
		return true;
	/* _start has a hlt behind its call. */
	return !frame->interrupted &&
	       (lbr_cs_matches(code, frame->ip, "\xf4") || is_thread_start(code, frame->ip));
}

bool lbr_cs_landmark_rule(struct lbr_cs_scratch *s, struct lbr_cs_rule *rule)
{
	const struct lbr_cs_frame *frame = s->frame;

	*rule = (struct lbr_cs_rule){ .flags = LBR_CS_RULE_SURE };
	if ((frame->interrupted && is_within_sigreturn(&s->code, frame->ip)) ||
	    lbr_cs_is_sigreturn(&s->code, frame->ip))
		rule->kind = LBR_CS_RULE_SIGNAL;
	else if (is_outermost(&s->code, frame))
		rule->kind = LBR_CS_RULE_OUTERMOST;
	return rule->kind != LBR_CS_RULE_NONE;
}

/* Make s->caller the frame that a signal interrupted, on whichever stack. */
bool lbr_cs_hop_over_signal(struct lbr_cs_scratch *s)
{
	static const u8 order[LBR_CS_NR_REGS] = {
		LBR_CS_R8, LBR_CS_R9, LBR_CS_R10, LBR_CS_R11, LBR_CS_R12, LBR_CS_R13, LBR_CS_R14,
		LBR_CS_R15, LBR_CS_DI, LBR_CS_SI, LBR_CS_BP, LBR_CS_BX, LBR_CS_DX, LBR_CS_AX,
		LBR_CS_CX, LBR_CS_SP,
	};
	u64 context[UC_SEGMENTS + 1];
	int i;

	if (!lbr_cs_read(s->code.memory, s->frame->sp, context, sizeof(context)) ||
	    (u16)context[UC_SEGMENTS] != USER_CS || !lbr_cs_is_user_address(context[UC_IP]))
		return false;
	for (i = 0; i < LBR_CS_NR_REGS; i++)
		s->signal_regs[order[i]] = context[UC_REGISTERS + i];
	lbr_cs_set_interrupted(s, s->caller, context[UC_IP], s->signal_regs);
	return s->caller->sp > s->frame->sp || s->stack_switches < LBR_CS_MAX_STACK_SWITCHES;
}
