// SPDX-License-Identifier: GPL-2.0
/* The C library, as in glibc 2.41 and musl 1.2.5: where stacks begin, and signals return. */
#include "unwind/runtimes/runtimes.h"
#include "unwind/x86/callsite.h"
#include "unwind/x86/idioms.h"

#define NR_EXIT		60
#define EXIT_INSNS	6

/* makecontext() pushes __start_context: mov %rbx, %rsp; mov (%rsp), %rdi */
static bool is_context_start(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_matches(code, lbr_cs_skip_endbr(code, address),
			      "\x48\x89\xdc\x48\x8b\x3c\x24");
}

/* clone(): call *%rax; mov %rax, %rdi; mov $__NR_exit, %eax; syscall */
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

/* _start: call *__libc_start_main; hlt. A JIT may put hlt behind any call that never returns. */
static bool is_process_start(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_matches(code, address, "\xf4") && !lbr_cs_is_generated(code, address);
}

static bool propose(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	bool is_root = frame->arrival == LBR_CS_CALLED ?
			       is_process_start(&u->code, frame->ip) ||
				       is_thread_start(&u->code, frame->ip) :
			       is_context_start(&u->code, frame->ip);

	return is_root && lbr_cs_propose_root(u, frame, LBR_CS_PATTERN);
}

static bool is_pushed_return(struct lbr_cs_code *code, u64 address)
{
	return lbr_cs_is_sigreturn(code, address) || is_context_start(code, address);
}

const struct lbr_cs_runtime lbr_cs_libc = {
	.propose = propose,
	.is_pushed_return = is_pushed_return,
};
