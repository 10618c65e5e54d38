/* SPDX-License-Identifier: GPL-2.0 */
/* The ring as a witness. It can confirm a hop or object to one, but proves none. */
#ifndef LBR_CS_UNWIND_WITNESS_H
#define LBR_CS_UNWIND_WITNESS_H

#include "unwind/frame/frame.h"

#define LBR_CS_SHORTEST_CALL	2
#define LBR_CS_LONGEST_CALL	9
#define LBR_CS_THUNK_REACH	24

static inline bool lbr_cs_returns_to(const struct lbr_cs_call *call, u64 address)
{
	return address - call->from - LBR_CS_SHORTEST_CALL <=
	       LBR_CS_LONGEST_CALL - LBR_CS_SHORTEST_CALL;
}

/* A zero-length call and a retpoline's call make no frame. */
static inline bool lbr_cs_witness_is_frame(const struct lbr_cs_call *call)
{
	return call->to - call->from > LBR_CS_THUNK_REACH;
}

/* The entry that should have made the current frame, or NULL. */
static inline const struct lbr_cs_call *lbr_cs_witness_expected(const struct lbr_cs_witness *ring)
{
	return ring->in_step && ring->next < ring->end ? ring->next : NULL;
}

const struct lbr_cs_call *lbr_cs_witness_find(const struct lbr_cs_witness *ring, u64 address);
bool lbr_cs_witness_confirms(struct lbr_cs_scratch *s);
bool lbr_cs_witness_disagrees(struct lbr_cs_scratch *s);
bool lbr_cs_witness_objects(struct lbr_cs_scratch *s);
void lbr_cs_witness_advance(struct lbr_cs_scratch *s);

#endif
