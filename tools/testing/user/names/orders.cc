// SPDX-License-Identifier: GPL-2.0
// Nearly all the time goes to a function that the compiler inlines.
#include <ctime>

namespace store {
volatile unsigned long rounds = 200000, result;

template <typename Number> static inline Number guilty_digest(Number count)
{
	Number digest = 1;
	for (Number i = 0; i < count; i++) digest = (digest * 33 + i) % 999983; // HOT
	return digest;
}

struct Order {
	__attribute__((noinline)) void settle() { result = guilty_digest<unsigned long>(rounds); } // CALL
};
}

int main()
{
	while (std::clock() < CLOCKS_PER_SEC / 10)
		store::Order().settle();
}
