// SPDX-License-Identifier: GPL-2.0
/*
 * Single-step a program's first thread, and unwind at its instructions in five
 * ways. For each way, print how many chains were exact, cut and false.
 */
#include <errno.h>
#include <error.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/kernel.h>

#include "../../testing/selftests/lbr_callstack/lib/verdict.h"
#include "truth.h"

#define USAGE	"usage: step [-e EVERY] [-n STEPS] [-s] [-v] PROGRAM [ARGUMENT...]\n" \
		"  -e  unwind at one step of EVERY    -n  stop after STEPS\n" \
		"  -s  start at the program's SIGSTOP -v  print the chains that are not exact"

/* A cold way has an empty cache each time. Only the first two have unwind tables. */
struct way {
	const char *name;
	bool tables, warm, ring;
	struct lbr_cs_cache *cache;
	unsigned long verdicts[NR_VERDICTS];
};

static struct way ways[] = {
	{ "table-ring", true, true, true },
	{ "table", true, true, false },
	{ "warm", false, true, false },
	{ "cold-ring", false, false, true },
	{ "cold", false, false, false },
};

static struct lbr_cs_memory *memory;
static struct lbr_cs_unwinder *unwinder;
static struct truth *truth;
static bool verbose;

static void print_chain(const char *title, const u64 *ips, unsigned int nr)
{
	printf("#   %s:", title);
	for (unsigned int i = 0; i < nr; i++)
		process_print_address(memory, ips[i]);
	printf("\n");
}

static void judge(struct way *way, const struct lbr_cs_chain *chain)
{
	static u64 expected[LBR_CS_MAX_FRAMES];
	bool in_coroutine, whole = chain->end == LBR_CS_WHOLE;
	unsigned int nr = truth_chain(truth, chain->ip[0], expected, &in_coroutine), same = 0;
	enum verdict verdict;

	while (same < nr && same < chain->nr && chain->ip[same] == expected[same])
		same++;
	/* A coroutine's stack may end in the address that its library planted. */
	verdict = verdict_on(chain->ip, chain->nr - (in_coroutine && chain->nr == nr + 1), !whole,
			     expected, nr);
	way->verdicts[verdict]++;
	if (verbose && verdict != EXACT) {
		unsigned int from = same ? same - 1 : 0;

		printf("# %s %s, end %d, frame %u at", way->name,
		       verdict == WRONG ? "FALSE" : "cut", chain->end, from);
		process_print_address(memory, expected[from]);
		printf("\n");
		print_chain("found", chain->ip, min(chain->nr, same + 3));
		print_chain("truth", expected, min(nr, same + 3));
	}
}

static void unwind_all_ways(struct lbr_cs_sample sample, u64 serial)
{
	static u64 ips[LBR_CS_MAX_FRAMES];
	struct lbr_cs_call calls[RING_DEPTH];

	for (struct way *way = ways; way < ways + ARRAY_SIZE(ways); way++) {
		struct lbr_cs_chain chain = { ips, LBR_CS_MAX_FRAMES };
		int budget;

		process_offer(memory, way->tables, calls, way->ring ? truth_ring(truth, calls) : 0);
		sample.allowance = LBR_CS_FULL_ALLOWANCE;
		sample.budget = &budget;
		sample.space = way->warm ? 1 : serial;
		lbr_cs_unwind(way->cache, unwinder, memory, &sample, &chain);
		judge(way, &chain);
	}
}

static void read_registers(pid_t pid, struct lbr_cs_sample *sample)
{
	struct user_regs_struct r;

	if (ptrace(PTRACE_GETREGS, pid, NULL, &r))
		error(2, errno, "cannot read registers");

	u64 regs[] = { r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi,
		       r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15 };

	sample->ip = r.rip;
	memcpy(sample->regs, regs, sizeof(regs));
}

/* The signal that stopped the child, or 0 when it has exited well. */
static int wait_for_stop(pid_t pid)
{
	int status;

	if (waitpid(pid, &status, 0) < 0)
		error(2, errno, "cannot wait");
	if (!WIFSTOPPED(status) && status)
		error(2, 0, "the program failed with wait status %#x", status);
	return status ? WSTOPSIG(status) : 0;
}

static pid_t start(char **command)
{
	pid_t pid = fork();

	if (pid < 0)
		error(2, errno, "cannot fork");
	if (!pid) {
		dup2(STDERR_FILENO, STDOUT_FILENO);
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(command[0], command);
		error(2, errno, "%s", command[0]);
	}
	wait_for_stop(pid);
	ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_EXITKILL);
	return pid;
}

static void trace(pid_t pid, unsigned long every, unsigned long steps, bool started)
{
	struct lbr_cs_sample now = { .min_address = 1 << 16 }, before;
	int pending = 0, stop;

	now.start_stack = process_start_stack(memory);
	read_registers(pid, &now);
	for (unsigned long step = 1; step <= steps; step++) {
		ptrace(PTRACE_SINGLESTEP, pid, NULL, pending);
		stop = wait_for_stop(pid);
		if (!stop)
			return;
		before = now;
		read_registers(pid, &now);
		if (pending && now.regs[LBR_CS_SP] != before.regs[LBR_CS_SP])
			truth_signal(truth, &before, &now);
		else if (now.ip != before.ip)
			truth_step(truth, &before, &now);

		started |= stop == SIGSTOP;
		pending = stop == SIGUSR1 ? stop : 0;
		if (started && step % every == 0)
			unwind_all_ways(now, step);
	}
}

static unsigned long parse_count(const char *text)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (*end || value <= 0)
		error(2, 0, "'%s' is not a positive number", text);
	return value;
}

int main(int argc, char **argv)
{
	unsigned long every = 1, steps = ~0UL;
	bool started = true;
	int option;
	pid_t pid;

	while ((option = getopt(argc, argv, "+e:n:sv")) != -1) {
		if (option == 'e')
			every = parse_count(optarg);
		else if (option == 'n')
			steps = parse_count(optarg);
		else if (option == 's')
			started = false;
		else if (option == 'v')
			verbose = true;
		else
			error(2, 0, USAGE);
	}
	if (optind == argc)
		error(2, 0, USAGE);

	unwinder = calloc(1, lbr_cs_unwinder_size);
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		ways[i].cache = calloc(1, lbr_cs_cache_size);
		if (!unwinder || !ways[i].cache)
			error(2, errno, "cannot allocate");
	}
	pid = start(argv + optind);
	memory = process_open(pid);
	truth = truth_new(memory);
	trace(pid, every, steps, started);

	for (struct way *way = ways; way < ways + ARRAY_SIZE(ways); way++)
		printf("%-10s exact %7lu cut %6lu false %4lu\n", way->name, way->verdicts[EXACT],
		       way->verdicts[CUT], way->verdicts[WRONG]);
	return 0;
}
