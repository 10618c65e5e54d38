// SPDX-License-Identifier: GPL-2.0
/* libffi moves its return address up the stack, and then RSP past the old place. */
#include <ffi.h>

#define LAST	240000

static long collatz(long n)
{
	long steps = 0;

	for (; n > 1; steps++)
		n = n % 2 ? 3 * n + 1 : n / 2;
	return steps;
}

int main(void)
{
	struct _ffi_type *types[] = { &ffi_type_slong };
	long n, steps, total = 0;
	void *values[] = { &n };
	ffi_cif cif;

	if (ffi_prep_cif(&cif, FFI_DEFAULT_ABI, 1, &ffi_type_slong, types) != FFI_OK)
		return 1;
	for (n = 1; n < LAST; n += 2) {
		ffi_call(&cif, FFI_FN(collatz), &steps, values);
		total += steps;
	}
	return !total;
}
