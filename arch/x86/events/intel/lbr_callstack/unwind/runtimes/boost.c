// SPDX-License-Identifier: GPL-2.0
/* Boost.Context 1.83. */
#include "unwind/runtimes/runtimes.h"
#include "unwind/x86/idioms.h"

/* What a fiber's function would return to: xor %rdi, %rdi; call _exit; hlt */
static bool is_fiber_start(struct lbr_cs_code *code, u64 address)
{
	address = lbr_cs_skip_endbr(code, address);
	return lbr_cs_matches(code, address, "\x48\x31\xff\xe8") &&
	       lbr_cs_matches(code, address + 8, "\xf4");
}

static bool propose(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	return frame->arrival != LBR_CS_CALLED && is_fiber_start(&u->code, frame->ip) &&
	       lbr_cs_propose_root(u, frame, LBR_CS_PATTERN);
}

const struct lbr_cs_runtime lbr_cs_boost = {
	.propose = propose,
	.is_pushed_return = is_fiber_start,
};
