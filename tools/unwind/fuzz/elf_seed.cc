// SPDX-License-Identifier: GPL-2.0
// Becomes the first input of the ELF fuzzer: a small file with varied unwind tables.
void use(void *memory);

struct guard {
	~guard();
};

extern "C" void entry(int size)
{
	guard cleanup;

	use(__builtin_alloca(size));
}

int realigned(int size, long, long, long, long, long, long on_stack)
{
	alignas(64) char bytes[64];

	use(bytes);
	use(__builtin_alloca(size));
	return on_stack;
}
