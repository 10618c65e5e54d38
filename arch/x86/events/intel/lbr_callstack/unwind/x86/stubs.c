// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86/callsite.h"
#include "unwind/x86/stubs.h"

#define NR_EXIT		60
#define EXIT_INSNS	6

/* mov $__NR_rt_sigreturn, %rax or %eax; syscall */
#define SIGRETURN_LONG	"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
#define SIGRETURN_SHORT	"\xb8\x0f\x00\x00\x00\x0f\x05"

bool lbr_cs_is_sigreturn(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_matches(code, address, SIGRETURN_LONG) ||
	       lbr_cs_matches(code, address, SIGRETURN_SHORT);
}

/* A sample can also find the stub at its system call, or inside that. */
bool lbr_cs_is_within_sigreturn(struct lbr_cs_code *code, u64 ip)
{
	u64 end = lbr_cs_matches(code, ip, "\x0f\x05") ? ip + 2 : ip;

	return lbr_cs_matches(code, end - (sizeof(SIGRETURN_LONG) - 1), SIGRETURN_LONG) ||
	       lbr_cs_matches(code, end - (sizeof(SIGRETURN_SHORT) - 1), SIGRETURN_SHORT);
}

static u64 skip_endbr(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_matches(code, address, "\xf3\x0f\x1e\xfa") ? address + 4 : address;
}

/* glibc's __start_context: mov %rbx, %rsp; mov (%rsp), %rdi */
static bool is_context_start(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_matches(code, skip_endbr(code, address), "\x48\x89\xdc\x48\x8b\x3c\x24");
}

/* The second byte of Go's goexit: padding; nop; call; nop */
static bool is_goroutine_start(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_matches(code, address - 2, "\xcc\x90\xe8") &&
	       lbr_cs_matches(code, address + 5, "\x90");
}

/* Boost.Context's last resort: xor %rdi, %rdi; call _exit; hlt */
static bool is_fiber_start(struct lbr_cs_code *code, u64 address)
{
	address = skip_endbr(code, address);
	return lbr_cs_matches(code, address, "\x48\x31\xff\xe8") &&
	       lbr_cs_matches(code, address + 8, "\xf4");
}

/*
 * It takes its stack pointer back from its frame, as HotSpot's does:
 *
 *	mov -16(%rbp), %rsp
 *	mov -16(%rbp), %rcx; lea (%rbp,%rcx,8), %rsp
 */
bool lbr_cs_is_landing(struct lbr_cs_code *code, u64 address)
{
	return (lbr_cs_matches(code, address, "\x48\x8b\x65\xf0") ||
		lbr_cs_matches(code, address, "\x48\x8b\x4d\xf0\x48\x8d\x64\xcd\x00")) &&
	       lbr_cs_is_generated(code, address);
}

/* mov n(%r15), %rsp; push %rax */
bool lbr_cs_is_return_barrier(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_matches(code, address, "\x49\x8b\xa7") &&
	       lbr_cs_matches(code, address + 7, "\x50") && lbr_cs_is_generated(code, address);
}

bool lbr_cs_is_planted_root(struct lbr_cs_code *code, u64 address)
{
	return is_goroutine_start(code, address) || is_context_start(code, address) ||
	       is_fiber_start(code, address);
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

/* Go's morestack starts the scheduler's stack afresh: mov n(%rbx), %rsp; ...; call; call; ret */
static bool is_scheduler_start(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_matches(code, address, "\xe8") && lbr_cs_matches(code, address + 5, "\xc3") &&
	       (lbr_cs_matches(code, address - 13, "\x48\x8b\x63") ||
		lbr_cs_matches(code, address - 16, "\x48\x8b\x63"));
}

/* Erlang ends the chain before it schedules: sub %rbp, %rbp; xor %edi, %edi; mov; call */
static bool is_chain_end(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_is_generated(code, address) &&
	       lbr_cs_matches(code, address - 14, "\x48\x29\xed\x31\xff");
}

/* _start has a hlt behind its call. */
bool lbr_cs_is_called_root(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_matches(code, address, "\xf4") || is_thread_start(code, address) ||
	       is_scheduler_start(code, address) || is_chain_end(code, address);
}
