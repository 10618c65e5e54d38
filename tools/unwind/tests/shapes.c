// SPDX-License-Identifier: GPL-2.0
/* Calls of many shapes, to be single-stepped. It stops itself once it is loaded. */
#define _GNU_SOURCE
#include <alloca.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP		__attribute__((noinline))
#define STACK_SIZE	(64 << 10)

static volatile int sink;
static void (*volatile indirect)(void);
static jmp_buf escape;

static inline __attribute__((always_inline)) void use(void *pointer)
{
	asm volatile("" : : "r"(pointer) : "memory");
}

static KEEP void leaf(void)
{
	sink++;
}

static KEEP void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	leaf();
	sink++;
}

static KEEP void tail_call(void)
{
	sink++;
	indirect();
}

static KEEP void with_alloca(void)
{
	use(alloca(100 + (sink & 64)));
	leaf();
	sink++;
}

static KEEP void realigned(int size, long b, long c, long d, long e, long f, long on_stack)
{
	char aligned[64] __attribute__((aligned(64))), variable[size];

	use(aligned);
	use(variable);
	leaf();
	sink += on_stack + b + c + d + e + f;
}

static KEEP void large_frame(void)
{
	char bytes[1 << 20];

	use(bytes);
	leaf();
	use(bytes);
}

static KEEP void switch_table(int choice)
{
	switch (choice) {
	case 0:
		recurse(1);
		break;
	case 1:
		sink += 3;
		break;
	case 2:
		leaf();
		break;
	case 3:
		tail_call();
		break;
	case 4:
		with_alloca();
		break;
	case 5:
		abort();
	}
	sink++;
}

static KEEP void jump_out(int depth)
{
	if (depth)
		jump_out(depth - 1);
	else if (sink)
		longjmp(escape, 1);
	sink++;
}

static KEEP void jumps(void)
{
	if (!setjmp(escape))
		jump_out(5);
	recurse(2);
	sink++;
}

static int compare(const void *a, const void *b)
{
	leaf();
	return *(const char *)a - *(const char *)b;
}

static KEEP void libraries(void)
{
	char text[] = "sorted";
	struct timespec now;

	qsort(text, strlen(text), 1, compare);
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

/* The guard keeps it apart from other mappings. */
static void *new_mapping(int protection)
{
	char *start = mmap(NULL, STACK_SIZE + 2 * 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	if (start == MAP_FAILED || mprotect(start + 4096, STACK_SIZE, protection))
		exit(1);
	return start + 4096;
}

static void handler(int number)
{
	recurse(2);
	sink++;
}

static KEEP void signals(int flags)
{
	stack_t stack = { .ss_sp = new_mapping(PROT_READ | PROT_WRITE), .ss_size = STACK_SIZE };
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags };

	if (sigaltstack(&stack, NULL) || sigaction(SIGUSR1, &action, NULL))
		exit(1);
	kill(getpid(), SIGUSR1);
	sink++;
}

#ifdef __GLIBC__
static ucontext_t outer, inner;

static void coroutine(void)
{
	recurse(2);
	swapcontext(&inner, &outer);
	recurse(2);
	swapcontext(&inner, &outer);
}

static KEEP void coroutines(void)
{
	getcontext(&inner);
	inner.uc_stack.ss_sp = new_mapping(PROT_READ | PROT_WRITE);
	inner.uc_stack.ss_size = STACK_SIZE;
	makecontext(&inner, coroutine, 0);
	swapcontext(&outer, &inner);
	swapcontext(&outer, &inner);
	sink++;
}
#else
static void coroutines(void) {}
#endif

/* No unwind tables: odd frames, a zero-length call, and pushed addresses. */
void by_hand(void (*callee)(void)) asm("by_hand");
asm(".text\n"
"by_hand:\n"
"	push %rbx; mov %rdi, %rbx; sub $32, %rsp\n"
"	call 1f\n"
"1:	pop %rax; call *%rbx\n"
"	lea 2f(%rip), %rax; push %rax; jmp 4f\n"
"2:	lea 3f(%rip), %rax; push %rax; ret\n"
"3:	add $32, %rsp; pop %rbx; ret\n"
"4:	push %rbp; xor %ebp, %ebp; call *%rbx; pop %rbp; ret\n"
".org by_hand + 64, 0xcc\n");

static KEEP void generated(void)
{
	void (*copy)(void (*)(void)) = new_mapping(PROT_READ | PROT_WRITE | PROT_EXEC);
	const char *volatile start = (const char *)by_hand;

	memcpy(copy, start, 64);
	copy(with_alloca);
	sink++;
}

static KEEP __attribute__((noreturn)) void never_returns(void)
{
	recurse(40);
	exit(0);
}

int main(void)
{
	raise(SIGSTOP);
	indirect = leaf;
	for (int choice = 0; choice < 5; choice++)
		switch_table(choice);
	realigned(sink & 15 ?: 1, sink, sink, sink, sink, sink, sink);
	large_frame();
	jumps();
	libraries();
	signals(0);
	signals(SA_ONSTACK);
	coroutines();
	by_hand(with_alloca);
	generated();
	never_returns();
}
