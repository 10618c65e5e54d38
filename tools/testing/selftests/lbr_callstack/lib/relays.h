/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Frames that show whether the ring works. Each relay makes an indirect call to
 * a stub, which jumps on. The stub's address is left nowhere but in the ring,
 * so a branch record can have it only if the ring kept that call.
 */
#ifndef RELAYS_H
#define RELAYS_H

#define NR_RELAYS		256
#define RELAY_SIZE		32
#define RELAY_CALL_OFFSET	11
#define RELAY_STUB_OFFSET	18

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>

extern const char relays[NR_RELAYS * RELAY_SIZE];

/* Call @function below @depth frames: those of relay @first and the next ones. */
static inline __attribute__((always_inline))
void relay(unsigned int first, unsigned int depth, void (*function)(void))
{
	void (*enter)(unsigned int depth, void (*function)(void));

	enter = (void *)&relays[first * RELAY_SIZE];
	enter(depth, function);
}

static inline bool is_relay(uint64_t address)
{
	return address - (uintptr_t)relays < sizeof(relays);
}

/* Where the call at @from went. */
static inline uint64_t relay_stub(uint64_t from)
{
	return from - RELAY_CALL_OFFSET + RELAY_STUB_OFFSET;
}
#endif

#endif
