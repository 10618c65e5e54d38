// SPDX-License-Identifier: GPL-2.0
// Exceptions leave dead calls in the ring, and resume functions at their landing pads.

extern "C" {
#include "../lib/truth.h"
}

namespace {

FRAME void clean_up()
{
	NOTE_CHAIN();
	spin(10000);
}

struct guard {
	__attribute__((always_inline)) ~guard() { clean_up(); }
};

FRAME void thrower(int depth)
{
	if (!depth)
		throw depth;
	thrower(depth - 1);
	NO_TAIL_CALL();
}

FRAME void guarded()
{
	guard on_unwinding;

	thrower(3);
}

FRAME void in_handler()
{
	NOTE_CHAIN();
	spin(10000);
}

FRAME void after_handler()
{
	NOTE_CHAIN();
	spin(10000);
}

FRAME void catcher()
{
	try {
		guarded();
	} catch (int) {
		in_handler();
	}
}

} // namespace

int main()
{
	for (;;) {
		catcher();
		after_handler();
	}
}
