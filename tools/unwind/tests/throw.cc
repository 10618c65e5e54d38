// SPDX-License-Identifier: GPL-2.0
// Exceptions through frames with destructors, to be single-stepped.
#include <csignal>

static volatile int sink;

static __attribute__((noinline)) void work()
{
	sink = sink + 1;
}

struct guard {
	~guard() { work(); }
};

template <int depth> static __attribute__((noinline)) void descend()
{
	guard cleanup;
	volatile char locals[24 * depth + 1];

	locals[0] = 0;
	if constexpr (depth > 0)
		descend<depth - 1>();
	else if (sink)
		throw 1;
	sink = sink + locals[0];
}

int main()
{
	work();
	raise(SIGSTOP);
	try {
		descend<3>();
	} catch (int) {
		work();
	}
	return 0;
}
