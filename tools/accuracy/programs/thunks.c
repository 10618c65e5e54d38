// SPDX-License-Identifier: GPL-2.0
/* Built so that each return and each indirect call goes through a thunk. */

static long fibonacci(long n);

static long (*volatile next)(long) = fibonacci;

static long fibonacci(long n)
{
	return n < 2 ? n : next(n - 1) + next(n - 2);
}

int main(void)
{
	return !next(31);
}
