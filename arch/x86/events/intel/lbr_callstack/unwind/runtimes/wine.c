// SPDX-License-Identifier: GPL-2.0
/* Wine 10. */
#include "unwind/runtimes/runtimes.h"

/* RtlUserThreadStart: mov %rcx, %rdx; xor %rcx, %rcx; mov n(%rip), %r9; call *%r9; int3 */
static bool propose(struct lbr_cs_unwinder *u, const struct lbr_cs_frame *frame)
{
	return lbr_cs_matches(&u->code, frame->ip - 3, "\x41\xff\xd1\xcc") &&
	       lbr_cs_matches(&u->code, frame->ip - 16, "\x48\x89\xca\x48\x31\xc9\x4c\x8b\x0d") &&
	       lbr_cs_propose_root(u, frame, LBR_CS_PATTERN);
}

const struct lbr_cs_runtime lbr_cs_wine = {
	.propose = propose,
};
