// SPDX-License-Identifier: GPL-2.0
/* The expected values come from the encodings in Intel's manual. */
#include <linux/prandom.h>

#include "tests/fake_kunit.h"
#include "unwind/x86/decode.h"

struct decode_case {
	const char *name;
	u8 bytes[LBR_CS_DECODE_BYTES];
	u8 length, op;
	u16 clobbers;
	s64 imm;
};

#define OP(name)	LBR_CS_OP_##name
#define R(name)		BIT(LBR_CS_##name)

static const struct decode_case decode_cases[] = {
	{ "push r15", "\x41\x57", 2, OP(PUSH) },
	{ "pop rbp", "\x5d", 1, OP(POP), R(BP) },
	{ "sub rsp, imm8", "\x48\x83\xec\x18", 4, OP(ADD), R(SP), -24 },
	{ "sub rsp, -128", "\x48\x83\xec\x80", 4, OP(ADD), R(SP), 128 },
	{ "add rsp, imm32", "\x48\x81\xc4\x00\x00\x10\x00", 7, OP(ADD), R(SP), 1 << 20 },
	{ "add esp is not wide", "\x83\xc4\x08", 3, OP(OTHER), R(SP), 8 },
	{ "cmp writes nothing", "\x48\x83\xfc\x08", 4, OP(OTHER), 0, 8 },
	{ "mov rbp, rsp", "\x48\x89\xe5", 3, OP(STORE), R(BP) },
	{ "lea rsp, [rbp - 40]", "\x48\x8d\x65\xd8", 4, OP(ADDRESS), R(SP) },
	{ "mov ah is not rsp", "\xb4\x01", 2, OP(OTHER), R(AX), 1 },
	{ "mov spl is", "\x40\xb4\x01", 3, OP(OTHER), R(SP), 1 },
	{ "movabs", "\x48\xb8\x01\x00\x00\x00\x01\x00\x00\x00", 10, OP(CONSTANT), R(AX),
	  0x100000001 },
	{ "imm16", "\x66\xc7\x00\x34\x12", 5, OP(OTHER), 0, 0x1234 },
	{ "REX.W overrides 0x66", "\x66\x48\x05\x01\x00\x00\x00", 7, OP(OTHER), R(AX), 1 },
	{ "an early REX is void", "\x48\x66\xb8\x01\x00", 5, OP(OTHER), R(AX), 1 },
	{ "SIB without a base", "\x8b\x04\x25\x28\x00\x00\x00", 7, OP(OTHER), R(AX) },
	{ "test has an immediate", "\xf7\xc1\x01\x00\x00\x00", 6, OP(OTHER), 0, 1 },
	{ "div has none", "\xf7\xf1", 2, OP(OTHER), R(AX) | R(DX) },
	{ "call", "\xe8\xfb\xff\xff\xff", 5, OP(CALL), 0, -5 },
	{ "call through rip", "\xff\x15\x00\x00\x00\x00", 6, OP(CALL_INDIRECT) },
	{ "notrack jmp", "\x3e\xff\xe0", 3, OP(JUMP_INDIRECT) },
	{ "jne rel32", "\x0f\x85\x00\x01\x00\x00", 6, OP(BRANCH), 0, 256 },
	{ "ret 16", "\xc2\x10\x00", 3, OP(RETURN), 0, 16 },
	{ "endbr64", "\xf3\x0f\x1e\xfa", 4, OP(ENDBR) },
	{ "pause is no padding", "\xf3\x90", 2, OP(OTHER) },
	{ "long nop", "\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00", 10, OP(NOP) },
	{ "ud2", "\x0f\x0b", 2, OP(STOP) },
	{ "xmm4 is not rsp", "\x0f\x28\xe5", 3, OP(OTHER) },
	{ "movq to rbp", "\x66\x48\x0f\x7e\xc5", 5, OP(OTHER), R(BP) },
	{ "palignr", "\x66\x0f\x3a\x0f\xc1\x04", 6, OP(OTHER), 0, 4 },
	{ "vzeroupper", "\xc5\xf8\x77", 3, OP(OTHER) },
	{ "vpmovmskb r8d", "\xc5\x7d\xd7\xc0", 4, OP(OTHER), R(R8) },
	{ "mulx rbx, rbp", "\xc4\xe2\xd3\xf6\xd8", 5, OP(OTHER), R(BX) | R(BP) },
	{ "vpternlogd", "\x62\xf3\x75\x48\x25\x44\x24\x01\x96", 9, OP(OTHER), 0, -106 },
	{ "15 bytes", "\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x90", 15, OP(NOP) },
	{ "16 bytes", "\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x90", 1,
	  OP(STOP) },
};

static void name_decode_case(const struct decode_case *c, char *name)
{
	strscpy(name, c->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(decode, decode_cases, name_decode_case);

static void decodes(struct kunit *test)
{
	const struct decode_case *expected = test->param_value;
	struct lbr_cs_insn insn;

	lbr_cs_decode(expected->bytes, &insn);
	KUNIT_EXPECT_EQ(test, insn.length, expected->length);
	KUNIT_EXPECT_EQ(test, insn.op, expected->op);
	KUNIT_EXPECT_EQ(test, insn.clobbers, expected->clobbers);
	KUNIT_EXPECT_EQ(test, insn.imm, expected->imm);
}

static void ignores_what_follows(struct kunit *test)
{
	struct lbr_cs_insn first, second;
	u8 bytes[LBR_CS_DECODE_BYTES];
	struct rnd_state random;
	int round;

	prandom_seed_state(&random, 1);
	for (round = 0; round < 10000; round++) {
		prandom_bytes_state(&random, bytes, sizeof(bytes));
		lbr_cs_decode(bytes, &first);
		KUNIT_ASSERT_TRUE(test, first.length >= 1 && first.length <= LBR_CS_MAX_INSN);
		if (first.op == LBR_CS_OP_STOP)
			continue;
		prandom_bytes_state(&random, bytes + first.length, sizeof(bytes) - first.length);
		lbr_cs_decode(bytes, &second);
		KUNIT_ASSERT_TRUE_MSG(test, first.length == second.length &&
				      first.op == second.op && first.imm == second.imm &&
				      first.disp == second.disp, "%*ph", first.length, bytes);
	}
}

static void finds_calls_backward(struct kunit *test)
{
	static const struct {
		u8 before[8];
		enum lbr_cs_call_kind kind;
		unsigned int length;
	} cases[] = {
		{ "\x90\x90\x90\xe8\x10\x00\x00\x00", LBR_CS_DIRECT_CALL, 5 },
		{ "\x90\x90\x90\x90\x90\x90\xff\xd0", LBR_CS_INDIRECT_CALL, 2 },
		{ "\x90\x90\x90\x90\x90\x41\xff\xd4", LBR_CS_INDIRECT_CALL, 3 },
		{ "\x90\x90\xff\x15\x10\x00\x00\x00", LBR_CS_INDIRECT_CALL, 6 },
		{ "\x41\xff\x94\x24\x10\x01\x00\x00", LBR_CS_INDIRECT_CALL, 8 },
		/* The 0xe8 belongs to "mov %r13, %rax". */
		{ "\x90\x4c\x89\xe8\x31\xf6\xff\xd0", LBR_CS_INDIRECT_CALL, 2 },
		{ "\x90\x90\x90\x90\x90\x90\xff\xe0", LBR_CS_NO_CALL, 0 },
		{ "\x90\x90\x90\xe9\x10\x00\x00\x00", LBR_CS_NO_CALL, 0 },
	};
	const u64 address = FAKE_CODE + sizeof(cases[0].before);
	struct fake *fake = test->priv;
	struct lbr_cs_call call;
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		lbr_cs_fake_exec(fake, cases[i].before, sizeof(cases[i].before));
		KUNIT_EXPECT_EQ_MSG(test, lbr_cs_call_before(&fake->memory, address, &call),
				    cases[i].kind, "%8ph", cases[i].before);
		KUNIT_EXPECT_EQ(test, call.from, address - cases[i].length);
		if (cases[i].kind == LBR_CS_DIRECT_CALL)
			KUNIT_EXPECT_EQ(test, call.to, address + 16);
		else
			KUNIT_EXPECT_EQ(test, call.to, 0);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(decodes, decode_gen_params),
	KUNIT_CASE(ignores_what_follows),
	KUNIT_CASE(finds_calls_backward),
	{}
};

static struct kunit_suite decode_suite = {
	.name = "lbr_callstack_decode",
	.init = lbr_cs_fake_init,
	.exit = lbr_cs_fake_exit,
	.test_cases = cases,
};

kunit_test_suite(decode_suite);
