// SPDX-License-Identifier: GPL-2.0
/*
 * One CPU patches a function that the other is running, as the kernel does to its static keys.
 * Once the runner has heard of a patch and has serialized, it must not run older code.
 */
#include <errno.h>
#include <error.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>

#include "probe.h"

#define SECONDS		4
#define PAUSE_ROUNDS	5000
#define OPCODE_NOP	0x90
#define OPCODE_MOV_EAX	0xb8
#define OPCODE_RET	0xc3

/* The neighbour is never patched, so the emulator always knows that the page holds code. */
struct code {
	uint8_t function[4];
	uint32_t result;
	uint8_t ret;
	uint8_t neighbour;
};

static volatile struct code *code;
static atomic_uint announced;
static atomic_bool done;

static void *patch(void *unused)
{
	time_t end = time(NULL) + SECONDS;

	move_to_cpu(1);
	while (time(NULL) < end) {
		announced = ++code->result;
		/* The next patch would drop the stale code before the runner could notice it. */
		for (volatile int i = 0; i < PAUSE_ROUNDS; i++)
			;
	}
	done = true;
	return NULL;
}

static uint32_t run(volatile uint8_t *function)
{
	return ((uint32_t (*)(void))function)();
}

void probe_patching(void)
{
	pthread_t patcher;
	int stale = 0;

	code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
		    -1, 0);
	if (code == MAP_FAILED)
		error(1, errno, "cannot map code");
	*code = (struct code){
		.function = { OPCODE_NOP, OPCODE_NOP, OPCODE_NOP, OPCODE_MOV_EAX },
		.ret = OPCODE_RET,
		.neighbour = OPCODE_RET,
	};
	run(&code->neighbour);

	move_to_cpu(0);
	errno = pthread_create(&patcher, NULL, patch, NULL);
	if (errno)
		error(1, errno, "cannot start a thread");
	while (!done) {
		uint32_t heard = announced;

		cpuid(0, 0, 0, 0);
		stale += run(code->function) < heard;
	}
	pthread_join(patcher, NULL);
	found("patched", "%s", run(code->function) > 1 ? "yes" : "no");
	found("stale-runs", "%d", stale);
}
