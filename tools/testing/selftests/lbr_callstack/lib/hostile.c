// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/const.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "hostile.h"
#include "interrupts.h"
#include "machine.h"
#include "memory.h"
#include "profile.h"
#include "sites.h"
#include "stand.h"
#include "workload.h"

#define STACK_WORDS		4096
#define CODE_SIZE		(64 * PAGE_SIZE)
#define VANDAL_NAP_MICROSECONDS	500
#define TASKS_AT_A_TIME		10
#define THREAD_FLAGS		(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)
#define FRAMES			128

/* Each region has page tables of its own, and is within a jump of the next. */
#define FIRST_REGION		_BITULL(44)
#define REGION_STRIDE		_BITULL(30)
#define NR_REGIONS		256
#define REGIONS_PER_PATH	128
#define NR_MAPPINGS		2000
#define NR_DATA_MAPPINGS	30000

/* Where they are without KASLR, and the page of the first CPU's entry stack. */
#define KERNEL_TEXT		0xffffffff81000000
#define DIRECT_MAP		0xffff888001000000
#define ENTRY_STACK		0xfffffe0000002f00
#define NON_CANONICAL		0x8000000000000000
#define VIDEO_MEMORY		0xa0000

#define CLEAR_EAX		"\x31\xc0"
#define USER_CS			0x33
#define SIGRETURN		"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"

static uint64_t unused_peak;
uint64_t *hostile_peak = &unused_peak;
int hostile_meter = -1;
int hostile_call = SYS_getppid;

static uintptr_t stack[STACK_WORDS] __attribute__((aligned(PAGE_SIZE)));
static char *code;
static size_t nr_sites, site_size;
static void (*vandal)(void);

static void *repeat_vandal(void *unused)
{
	for (;;) {
		vandal();
		usleep(VANDAL_NAP_MICROSECONDS);
	}
	return NULL;
}

/* Run @function again and again, in a thread that is free to use any CPU. */
static void start_vandal(void (*function)(void))
{
	pthread_t thread;
	cpu_set_t all;

	vandal = function;
	vandal();
	memset(&all, 0xff, sizeof(all));
	if (pthread_create(&thread, NULL, repeat_vandal, NULL) ||
	    pthread_setaffinity_np(thread, sizeof(all), &all))
		die("cannot start a thread");
}

static _Noreturn void stand_on_stack(void)
{
	stand_on_sp((uintptr_t)&stack[1], (uintptr_t)&stack[8]);
}

static void fill_stack(const char *return_address)
{
	for (int i = 0; i < STACK_WORDS; i++)
		stack[i] = (uintptr_t)return_address;
}

/* An address in random code, which follows a call. */
static uintptr_t random_return_address(void)
{
	return (uintptr_t)emit(code + random() % (CODE_SIZE - 2), CALL_RAX);
}

static uintptr_t random_word(void)
{
	switch (random() % 8) {
	case 0:
		return (uintptr_t)random() << 33 ^ random();
	case 1:
		return KERNEL_TEXT + random() % CODE_SIZE;
	case 2:
		return (uintptr_t)&stack[random() % STACK_WORDS];
	default:
		return random_return_address();
	}
}

static void scramble_top_of_stack(void)
{
	for (int i = 0; i < 64; i++)
		stack[i] = random_word();
}

void random_stack(void)
{
	code = map_code(0, CODE_SIZE);
	for (size_t i = 0; i < CODE_SIZE; i++)
		code[i] = random();
	for (int i = 0; i < STACK_WORDS; i++)
		stack[i] = random_word();
	start_vandal(scramble_top_of_stack);
	stand_on_stack();
}

void cyclic_frame_pointers(void)
{
	char *after_call = emit(map_code(0, PAGE_SIZE), CALL_RAX);

	emit(after_call, "\xc9\xc3");			/* leave; ret */
	fill_stack(after_call);
	stack[8] = (uintptr_t)&stack[16];
	stack[16] = (uintptr_t)&stack[8];
	stand_on_bp((uintptr_t)stack, (uintptr_t)&stack[8]);
}

static _Noreturn void stand_on_signal_frame(uintptr_t ip, uintptr_t sp)
{
	ucontext_t *context = (void *)&stack[2];
	char *restorer = map_code(0, PAGE_SIZE) + 64;

	emit(restorer, SIGRETURN);
	stack[1] = (uintptr_t)restorer;
	context->uc_mcontext.gregs[REG_RIP] = ip;
	context->uc_mcontext.gregs[REG_RSP] = sp;
	context->uc_mcontext.gregs[REG_CSGSFS] = USER_CS;
	stand_on_stack();
}

/* A signal frame may lead down the stack, so only a count can end this one. */
void cyclic_signal_frames(void)
{
	code = map_code(0, PAGE_SIZE);
	emit(code + 128, "\xc3");
	stand_on_signal_frame((uintptr_t)code + 128, (uintptr_t)&stack[1]);
}

void unmapped_stack(void)
{
	char *hole = map_code(0, 2 * PAGE_SIZE);

	/* The return address straddles the edge. */
	hole[0] = 1;
	munmap(hole + PAGE_SIZE, PAGE_SIZE);
	stand_on_sp((uintptr_t)hole + PAGE_SIZE - 4, (uintptr_t)hole + PAGE_SIZE);
}

void stack_in_kernel_text(void)
{
	stand_on_sp(KERNEL_TEXT, DIRECT_MAP);
}

/* Not rbp too: in the entry code, Linux's own frame-pointer unwinder would follow it and warn. */
void stack_in_entry_area(void)
{
	stand_on_bp(ENTRY_STACK, DIRECT_MAP);
}

void non_canonical_stack(void)
{
	stand_on_sp(NON_CANONICAL, -4UL);
}

/* Signal frames hand the unwinder an IP, which it has no call to check against. */
void signal_frame_into_kernel(void)
{
	stand_on_signal_frame(KERNEL_TEXT, DIRECT_MAP);
}

static char *map_device_memory(void)
{
	return mmap(NULL, PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
		    open("/dev/mem", O_RDWR | O_SYNC), VIDEO_MEMORY);
}

bool can_map_device_memory(void)
{
	return map_device_memory() != MAP_FAILED;
}

void stack_in_device_memory(void)
{
	char *device = map_device_memory();

	if (device == MAP_FAILED)
		die("cannot map /dev/mem");
	stand_on_sp((uintptr_t)device + 8, (uintptr_t)device + 64);
}

/* A function with a frame of @words, its return address included. Returns where its call ends. */
static char *emit_function(char *start, int words)
{
	char *after_call = emit(start, CALL_RAX);
	char *end = emit(after_call, "\x48\x83\xc4");	/* add $n, %rsp */

	*end++ = (words - 1) * sizeof(*stack);
	emit(end, "\xc3");
	return after_call;
}

static void rewrite_code(void)
{
	fill_stack(emit_function(code + 64, 2 + random() % 7 * 2));
}

void changing_code(void)
{
	code = map_code(0, PAGE_SIZE);
	start_vandal(rewrite_code);
	stand_on_stack();
}

/* Alone in its part of the address space, so its page tables are freed with it. */
static void replace_code(void)
{
	code = (char *)(1UL << 45);
	munmap(code, PAGE_SIZE);
	map_code((uintptr_t)code, PAGE_SIZE);
	emit_function(code + 64, 2);
}

void vanishing_code(void)
{
	replace_code();
	rewrite_code();
	start_vandal(replace_code);
	stand_on_stack();
}

static void pick_place_in_maze(void)
{
	stack[1] = (uintptr_t)code + random() % (CODE_SIZE / 16) * 16 + 2;
}

/* Each 16 bytes hold a call, two branches and a jump, and none leads to a return. */
void endless_branches(void)
{
	code = map_code(0, CODE_SIZE);
	for (char *cell = code; cell < code + CODE_SIZE; cell += 16) {
		int32_t near = random() % (CODE_SIZE / 16) * 16 - (cell + 8 - code);
		int32_t far = random() % (CODE_SIZE / 16) * 16 - (cell + 16 - code);

		memcpy(emit(cell, CALL_RAX "\x0f\x84"), &near, sizeof(near));
		memcpy(emit(cell + 8, "\x75\xf6\x90\xe9"), &far, sizeof(far));
	}
	fill_stack(code + 2);
	start_vandal(pick_place_in_maze);
	stand_on_stack();
}

static void pick_call_sites(void)
{
	for (int i = 1; i < 2 * FRAMES; i += 2)
		stack[i] = (uintptr_t)code + random() % nr_sites * site_size + 2;
}

/* A stack of functions that are picked anew all the time. Each starts with its call. */
static _Noreturn void stand_on_any_of(char *first, size_t nr, size_t distance)
{
	code = first;
	nr_sites = nr;
	site_size = distance;
	start_vandal(pick_call_sites);
	stand_on_stack();
}

static _Noreturn void stand_on_call_sites(size_t nr, size_t size, const char *filler)
{
	code = map_code(0, nr * size);
	for (char *site = code; site < code + nr * size; site += size) {
		char *end = emit(site, CALL_RAX);

		while (end + strlen(filler) < site + size - 6)
			end = mempcpy(end, filler, strlen(filler));
		emit(end, "\x58\xc3");			/* pop %rax; ret */
	}
	stand_on_any_of(code, nr, size);
}

/* More than any cache of rules holds. */
void many_call_sites(void)
{
	stand_on_call_sites(40000, 16, CLEAR_EAX);
}

/* Each frame can be found, but only by following its code a long way. */
void costly_frames(void)
{
	stand_on_call_sites(2000, 400, CLEAR_EAX);
}

void long_instructions(void)
{
	stand_on_call_sites(500, 2048,
			    "\x2e\x2e\x2e\x2e\x2e\x2e\x2e\x2e\x2e\x2e\x2e\x2e\x2e" CLEAR_EAX);
}

/* Each load is looked for among all the stores before it. */
void many_stores(void)
{
	stand_on_call_sites(500, 2048, "\x48\x89\x5c\x24\xf8"	/* mov %rbx, -8(%rsp) */
				       "\x48\x89\x5c\x24\xf0"	/* mov %rbx, -16(%rsp) */
				       "\x5b\x5b\x5b\x5b"		/* pop %rbx, four times */
				       "\x48\x83\xec\x20");	/* sub $32, %rsp */
}

void many_branches(void)
{
	stand_on_call_sites(2000, 400, "\x74\x02\x74\xfc");	/* je .+4; je .-2 */
}

static void pick_scattered_sites(void)
{
	for (int i = 1; i < 2 * FRAMES; i += 2)
		stack[i] = FIRST_REGION + random() % NR_REGIONS * REGION_STRIDE +
			   random() % (PAGE_SIZE / SITE_SIZE - 1) * SITE_SIZE + 2;
}

/*
 * Each call is followed by branches from region to region, and every branch lies
 * across two pages. So each instruction costs two walks of the page tables.
 */
void scattered_code(void)
{
	for (int i = 0; i < NR_REGIONS; i++) {
		char *region = map_code(FIRST_REGION + i * REGION_STRIDE, 2 * PAGE_SIZE);
		char *edge = region + PAGE_SIZE - 2;

		for (char *site = region; site + SITE_SIZE < edge; site += SITE_SIZE)
			emit_jump(emit(site, CALL_RAX), edge);
		if ((i + 1) % REGIONS_PER_PATH)
			emit(edge, "\x0f\x85\xfa\xff\xff\x3f"	/* jne to the next edge */
				   "\x0f\x0b");			/* ud2 */
		else
			emit(edge, "\x48\x83\xc4\x08\xc3");	/* add $8, %rsp; ret */
	}
	start_vandal(pick_scattered_sites);
	stand_on_stack();
}

/* Each frame is in another mapping of a file, and none of them has its page. */
void absent_code(void)
{
	char page[PAGE_SIZE] = CALL_RAX "\x58\xc3";
	char *first = map_code(0, NR_MAPPINGS * PAGE_SIZE);
	int file = memfd_create("code", 0);

	if (write(file, page, sizeof(page)) != sizeof(page))
		die("cannot write a file of code");
	for (char *at = first; at < first + NR_MAPPINGS * PAGE_SIZE; at += PAGE_SIZE) {
		if (mmap(at, PAGE_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file,
			 0) != at)
			die("cannot map a file of code");
	}
	stand_on_any_of(first, NR_MAPPINGS, PAGE_SIZE);
}

/* The worker has to pass all the others on its way to the code. */
void many_mappings(void)
{
	for (long i = 0; i < NR_DATA_MAPPINGS; i++) {
		if (mmap((void *)FIRST_REGION + 2 * i * PAGE_SIZE, PAGE_SIZE, PROT_NONE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
			die("cannot make a mapping");
	}
	absent_code();
}

/* See programs/sites.S. */
static _Noreturn void stand_on_tabled_sites(const char *name)
{
	char *first = dlsym(dlopen(beside_program("plugin_sites.so"), RTLD_NOW), name);

	if (!first || mlock(first, NR_TABLED_SITES * SITE_SIZE))
		die("cannot load %s", name);
	stand_on_any_of(first, NR_TABLED_SITES, SITE_SIZE);
}

void long_table_rows(void)
{
	stand_on_tabled_sites("sites_in_one_function");
}

void long_expressions(void)
{
	stand_on_tabled_sites("sites_with_long_expressions");
}

void endless_expressions(void)
{
	stand_on_tabled_sites("sites_with_endless_expressions");
}

static void (*program)(void);

/* The meter counts what the kernel does while this thread runs, interrupts included. */
static void run_metered(void)
{
	const struct sched_param lowest = { .sched_priority = 1 };

	hostile_meter = open_unbuffered(instructions(), 0);
	if (hostile_meter < 0)
		die("cannot count instructions");
	/* If it were preempted too, one round could have two switches. */
	if (hostile_call == SYS_nanosleep && sched_setscheduler(0, SCHED_FIFO, &lowest))
		die("cannot become a real-time task");
	program();
}

pid_t hostile_create(void (*hostile_program)(void))
{
	program = hostile_program;
	hostile_peak = share(sizeof(*hostile_peak));
	return workload_create(run_metered);
}

static int exit_at_once(void *unused)
{
	return 0;
}

/* Bare threads, which cost an emulator much less than pthreads do. */
void run_short_lived_tasks(unsigned int count)
{
	const int flags = THREAD_FLAGS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
	static char stacks[TASKS_AT_A_TIME][PAGE_SIZE] __attribute__((aligned(16)));
	pid_t tids[TASKS_AT_A_TIME] = {}, tid;

	for (unsigned int i = 0; i < count + TASKS_AT_A_TIME; i++) {
		unsigned int slot = i % TASKS_AT_A_TIME;

		while ((tid = __atomic_load_n(&tids[slot], __ATOMIC_ACQUIRE)))
			syscall(SYS_futex, &tids[slot], FUTEX_WAIT, tid, NULL);
		if (i < count && clone(exit_at_once, stacks[slot] + PAGE_SIZE, flags, NULL,
				       &tids[slot], NULL, &tids[slot]) < 0)
			die("cannot start a task");
	}
}

static int sleep_for_ever(void *unused)
{
	for (;;)
		inline_syscall(SYS_pause, 0, 0, 0);
	return 0;
}

void start_sleeping_tasks(unsigned int count)
{
	const size_t stack_size = 256;
	char *stacks = share(count * stack_size);

	for (unsigned int i = 1; i <= count; i++) {
		if (clone(sleep_for_ever, stacks + i * stack_size, THREAD_FLAGS, NULL) < 0)
			die("cannot start a task");
	}
}
