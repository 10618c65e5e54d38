// SPDX-License-Identifier: GPL-2.0
/*
 * The benchmark's workloads. Each prints "NAME UNITS ACCESSES XSTATE INSTRUCTIONS":
 * how many switches, calls or runs it made, and what the whole CPU did meanwhile.
 * They need the lab's guest, with one CPU and --icount.
 */
#define _GNU_SOURCE
#include <cpuid.h>
#include <err.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <x86intrin.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define noinline		__attribute__((noipa))

#define ACCESS_COUNTER	0x4c425200
#define XSTATE_MSR	0xffffffff
#define WARM_UP		20
#define ROUNDS		2000
#define THREAD_SWITCHES	3000
#define THREAD_STACK	(64 * 1024)
#define FORKS		20
#define SPINS		4000000
#define QUIET_TRIES	20

static const struct { uint32_t first, last; } lbr_msrs[] = {
	{ 0x1c8, 0x1c9 },	/* SELECT, TOS */
	{ 0x1d9, 0x1d9 },	/* DEBUGCTL */
	{ 0x680, 0x6df },	/* FROM, TO */
	{ 0xdc0, 0xddf },	/* INFO */
	{ 0x1200, 0x121f },	/* Architectural INFO */
	{ 0x14ce, 0x14cf },	/* CTL, DEPTH */
	{ 0x1500, 0x161f },	/* Architectural FROM, TO */
};

static struct counts {
	uint64_t switches, instructions;
	uint32_t accesses, xstate;
} start;

static uint32_t accesses(uint32_t first, uint32_t last)
{
	uint32_t reads = ACCESS_COUNTER, writes;

	asm volatile("cpuid" : "+a" (reads), "=b" (writes), "+c" (first), "+d" (last));
	return reads + writes;
}

static uint32_t lbr_accesses(void)
{
	uint32_t total = 0;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(lbr_msrs); i++)
		total += accesses(lbr_msrs[i].first, lbr_msrs[i].last);
	return total;
}

static uint64_t switches(void)
{
	FILE *stat = fopen("/proc/stat", "r");
	unsigned long count;
	char word[32];

	while (stat && fscanf(stat, "%31s", word) == 1) {
		if (!strcmp(word, "ctxt") && fscanf(stat, "%lu", &count) == 1) {
			fclose(stat);
			return count;
		}
	}
	errx(1, "/proc/stat has no ctxt line");
}

/* With --icount the TSC advances by one for each instruction. */
static void begin(void)
{
	start.switches = switches();
	start.accesses = lbr_accesses();
	start.xstate = accesses(XSTATE_MSR, XSTATE_MSR);
	start.instructions = __rdtsc();
}

static struct counts since_begin(void)
{
	struct counts counts;

	counts.instructions = __rdtsc() - start.instructions;
	counts.accesses = lbr_accesses() - start.accesses;
	counts.xstate = accesses(XSTATE_MSR, XSTATE_MSR) - start.xstate;
	counts.switches = switches() - start.switches;
	return counts;
}

/* Without @units, the unit is a context switch. */
static void report(const char *name, uint64_t units, struct counts counts)
{
	printf("%s %lu %u %u %lu\n", name, units ?: counts.switches, counts.accesses,
	       counts.xstate, counts.instructions);
	fflush(stdout);
}

static void end(const char *name, uint64_t units)
{
	report(name, units, since_begin());
}

static void reap(pid_t child)
{
	int status;

	if (child < 0 || waitpid(child, &status, 0) < 0 || status)
		errx(1, "a child failed");
}

struct player {
	int in, out;
};

/* Make @rounds trades, @depth calls below the caller. */
static noinline void trade(const struct player *player, int depth, int rounds)
{
	char token = 0;

	if (depth > 1)
		trade(player, depth - 1, rounds);
	for (; depth == 1 && rounds; rounds--)
		if (read(player->in, &token, 1) != 1 || write(player->out, &token, 1) != 1)
			err(1, "pipe");
	/* Keeps the recursion from becoming a jump. */
	asm volatile("");
}

static void play(const struct player *player, int depth, bool returns, int rounds)
{
	if (!returns)
		trade(player, depth, rounds);
	while (returns && rounds--)
		trade(player, depth, 1);
}

static void run_pipe(const char *name, int depth, bool returns)
{
	int there[2], back[2];
	struct player player;
	pid_t child;

	if (pipe(there) || pipe(back) || write(back[1], "", 1) != 1)
		err(1, "pipe");
	child = fork();
	player.in = child ? back[0] : there[0];
	player.out = child ? there[1] : back[1];
	play(&player, depth, returns, WARM_UP);
	if (child)
		begin();
	play(&player, depth, returns, ROUNDS);
	if (child)
		end(name, 0);
	play(&player, depth, returns, 1);
	if (!child)
		_exit(0);
	reap(child);
}

static void run_pipe_loop(const char *name, int depth)
{
	run_pipe(name, depth, false);
}

static void run_pipe_return(const char *name, int depth)
{
	run_pipe(name, depth, true);
}

static int *turns, nr_threads;
static pthread_t *threads;

static void wait_for_turn(int thread)
{
	while (!__atomic_exchange_n(&turns[thread], 0, __ATOMIC_ACQUIRE))
		syscall(SYS_futex, &turns[thread], FUTEX_WAIT_PRIVATE, 0, NULL);
}

static void pass_turn(int thread)
{
	int *turn = &turns[(thread + 1) % nr_threads];

	__atomic_store_n(turn, 1, __ATOMIC_RELEASE);
	syscall(SYS_futex, turn, FUTEX_WAKE_PRIVATE, 1);
}

static void *relay(void *thread)
{
	for (;;) {
		wait_for_turn((long)thread);
		pass_turn((long)thread);
	}
	return NULL;
}

static void go_round(int laps)
{
	while (laps--) {
		pass_turn(0);
		wait_for_turn(0);
	}
}

static void start_threads(int count)
{
	pthread_attr_t attr;
	long i;

	nr_threads = count;
	turns = calloc(count, sizeof(*turns));
	threads = calloc(count, sizeof(*threads));
	threads[0] = pthread_self();
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, THREAD_STACK);
	for (i = 1; i < count; i++)
		if (pthread_create(&threads[i], &attr, relay, (void *)i))
			errx(1, "cannot start thread %ld", i);
	go_round(2);
}

/*
 * The fair scheduler's work among many threads varies from run to run by more than the module
 * adds to a switch. Real-time threads switch exactly once for each turn, and always alike.
 */
static void run_threads(const char *name, int count)
{
	const struct sched_param lowest = { .sched_priority = 1 };
	int i;

	start_threads(count);
	for (i = 0; i < count; i++)
		if (pthread_setschedparam(threads[i], SCHED_FIFO, &lowest))
			errx(1, "cannot make thread %d real-time", i);
	go_round(1);
	begin();
	go_round(THREAD_SWITCHES / count);
	end(name, 0);
}

/* One busy thread beside @count - 1 that sleep. */
static void run_spin(const char *name, int count)
{
	int i;

	start_threads(count);
	begin();
	for (i = 0; i < SPINS; i++)
		asm volatile("");
	end(name, 1);
}

/* A run that another task interrupts would count the switches' accesses, so it is repeated. */
static void run_syscalls(const char *name, int count)
{
	struct counts counts;
	int i, tries = 0;

	do {
		if (++tries > QUIET_TRIES)
			errx(1, "other tasks interrupted all %d runs of %s", QUIET_TRIES, name);
		/* A fresh time slice follows a sleep. */
		usleep(100000);
		begin();
		for (i = 0; i < count; i++)
			getppid();
		counts = since_begin();
	} while (counts.switches);
	report(name, count, counts);
}

static void run_program(const char * const *argv)
{
	pid_t child = fork();

	if (!child) {
		if (!freopen("/dev/null", "w", stdout))
			err(1, "/dev/null");
		execvp(argv[0], (char **)argv);
		err(1, "%s", argv[0]);
	}
	reap(child);
}

static void run_forks(const char *name, int count)
{
	static const char * const argv[] = { "/bin/true", NULL };
	int i;

	run_program(argv);
	begin();
	for (i = 0; i < count; i++)
		run_program(argv);
	end(name, count);
}

static const struct workload {
	const char *name;
	void (*run)(const char *name, int size);
	int size;
} workloads[] = {
	{ "loop-2", run_pipe_loop, 2 },
	{ "loop-12", run_pipe_loop, 12 },
	{ "loop-40", run_pipe_loop, 40 },
	{ "return-2", run_pipe_return, 2 },
	{ "return-12", run_pipe_return, 12 },
	{ "return-40", run_pipe_return, 40 },
	{ "threads-100", run_threads, 100 },
	{ "threads-1000", run_threads, 1000 },
	{ "spin-100", run_spin, 100 },
	{ "spin-1000", run_spin, 1000 },
	{ "syscall", run_syscalls, 1000 },
	{ "fork-exec", run_forks, FORKS },
};

static void run_named(const char *name)
{
	const struct workload *workload;
	pid_t child;

	for (workload = workloads; strcmp(workload->name, name);)
		if (++workload == workloads + ARRAY_SIZE(workloads))
			errx(2, "there is no workload '%s'", name);
	child = fork();
	if (!child) {
		workload->run(name, workload->size);
		_exit(0);
	}
	reap(child);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: workload NAME... | workload --program NAME COMMAND...");
	if (argc > 3 && !strcmp(argv[1], "--program")) {
		begin();
		run_program((const char **)argv + 3);
		end(argv[2], 1);
		return 0;
	}
	while (*++argv)
		run_named(*argv);
	return 0;
}
