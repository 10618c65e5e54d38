// SPDX-License-Identifier: GPL-2.0
/*
 * An NMI at each instruction in turn, from a kernel symbol until the CPU is back
 * in user mode. Two tasks trade a pipe, and the lab's tripwire raises the NMIs.
 */
#include <sched.h>

#include "harness.h"

#include "common.h"

#define CPUID_TRIPWIRE	0x4c425201
/* No counter overflows by itself. */
#define ENDLESS_PERIOD	INT32_MAX
/* As many samples as fit in the buffer. */
#define SHOTS_PER_BATCH	200

struct symbol {
	uint64_t start;
	uint64_t end;
};

static int ping[2], pong[2];
static uint64_t tripwire;
static unsigned int *next_delay;

static struct symbol find_symbol(const char *wanted)
{
	struct symbol symbol = { .end = -1 };
	FILE *file = fopen("/proc/kallsyms", "re");
	uint64_t address;
	char name[256];

	while (file && !symbol.start && fscanf(file, "%lx %*c %255s%*[^\n]", &address, name) == 2)
		symbol.start = strcmp(name, wanted) ? 0 : address;
	if (!symbol.start)
		die("cannot find %s", wanted);
	if (fscanf(file, "%lx", &address) == 1 && address > symbol.start)
		symbol.end = address;
	fclose(file);
	return symbol;
}

static FRAME void ping_leaf(void)
{
	unsigned int leaf = CPUID_TRIPWIRE, passes = 0, delay = (*next_delay)++;
	uint64_t address = tripwire;
	char byte = 0;

	NOTE_CHAIN();
	__asm__ volatile("cpuid" : "+a" (leaf), "+b" (passes), "+c" (delay), "+d" (address));
	inline_syscall(SYS_write, ping[1], (long)&byte, 1);
	spin(1000);
}

static FRAME void wait_leaf(void)
{
	char byte;

	NOTE_CHAIN();
	inline_syscall(SYS_read, pong[0], (long)&byte, 1);
	spin(10000);
}

/* Each save has returns and new calls to account for, and the outer relays must last. */
static FRAME void shoot(void)
{
	while (in_phase(0)) {
		relay(8, 3, ping_leaf);
		relay(16, 5, wait_leaf);
		if (*next_delay % SHOTS_PER_BATCH == 0)
			signal_self(SIGSTOP);
	}
	for (;;)
		relay(8, 3, brief_leaf);
}

static FRAME void pong_leaf(void)
{
	char byte;

	NOTE_CHAIN();
	for (;;) {
		inline_syscall(SYS_read, ping[0], (long)&byte, 1);
		spin(10000);
		inline_syscall(SYS_write, pong[1], (long)&byte, 1);
	}
}

/* Under SCHED_FIFO every round switches at the same places. */
static void trade_a_pipe(void)
{
	const struct sched_param lowest = { .sched_priority = 1 };
	pid_t child;

	if (pipe(ping) || pipe(pong) || sched_setscheduler(0, SCHED_FIFO, &lowest))
		die("cannot prepare two tasks");
	child = fork_tied();
	map_in_code();
	if (child)
		relay(0, 4, shoot);
	else
		relay(24, 6, pong_leaf);
}

static unsigned int samples_in(const struct profile *profile, const char *name)
{
	struct symbol symbol = find_symbol(name);
	unsigned int nr = 0;

	for (unsigned int i = 0; i < profile->nr_samples; i++)
		nr += profile->samples[i].ip >= symbol.start && profile->samples[i].ip < symbol.end;
	return nr;
}

FIXTURE(sweep) {
	struct profile *profile;
	struct tally tally;
	pid_t pid;
};

FIXTURE_SETUP(sweep)
{
	set_switch(true);
	pin(0, test_cpus[1]);
	next_delay = share(sizeof(*next_delay));
}

FIXTURE_TEARDOWN(sweep) {}

static void sweep_from(FIXTURE_DATA(sweep) * self, const char *symbol)
{
	struct perf_event_attr attr = with_lbr(cycles());
	struct profile *profile;

	attr.sample_period = ENDLESS_PERIOD;
	tripwire = find_symbol(symbol).start;
	self->pid = workload_create(trade_a_pipe);
	profile = profile_open(attr, ALL_TASKS);
	if (!eventually(counter("tracked_tasks")))
		die("no task is tracked");
	/* The first round only notes the chains. */
	*next_delay = -1;
	do {
		workload_resume(self->pid);
		workload_wait_for_stop(self->pid);
		read_samples(profile, *next_delay);
	} while (!*next_delay || profile->samples[profile->nr_samples - 1].in_kernel);

	self->profile = profile;
	self->tally = tally_of(profile);
	printf("# %u NMIs: %u exact chains, %u cut, %u wrong\n", profile->nr_samples,
	       self->tally.verdicts[EXACT], self->tally.verdicts[CUT], self->tally.verdicts[WRONG]);
	if (self->tally.verdicts[WRONG])
		print_sample("wrong", self->tally.examples[WRONG]);
}

/* The rest have nothing but the marker. */
static unsigned int with_an_address(const struct profile *profile)
{
	unsigned int nr = 0;

	for (unsigned int i = 0; i < profile->nr_samples; i++)
		nr += profile->samples[i].nr_frames > has_marker(&profile->samples[i]);
	return nr;
}

TEST_F(sweep, save_and_restore)
{
	sweep_from(self, "on_switch");
	EXPECT_EQ(self->tally.verdicts[WRONG], 0);
	EXPECT_EQ(self->tally.judged, with_an_address(self->profile));
	EXPECT_GT(self->tally.verdicts[EXACT], self->profile->nr_samples / 2);
	EXPECT_GT(samples_in(self->profile, "lbr_cs_ring_save"), 0);
	EXPECT_GT(samples_in(self->profile, "lbr_cs_ring_restore"), 0);

	/* No NMI has spoilt the saved calls. */
	workload_advance();
	EXPECT_TRUE(ring_is_kept(profile_run(with_lbr(cycles()), self->pid), 1));
}

/* The last entry was from wait_leaf(), whose registers would unwind just as well. */
TEST_F(sweep, system_call)
{
	const struct truth *ping_truth;

	sweep_from(self, "entry_SYSCALL_64");
	EXPECT_EQ(self->tally.verdicts[WRONG], 0);
	EXPECT_EQ(self->tally.judged, with_an_address(self->profile));
	EXPECT_GT(self->tally.verdicts[EXACT], self->profile->nr_samples / 2);

	ping_truth = truth_at((uintptr_t)ping_leaf);
	for (unsigned int i = 0; self->profile->samples[i].in_kernel; i++) {
		const struct truth *truth = truth_at(self->profile->samples[i].frames[0]);

		EXPECT_TRUE(!truth || truth == ping_truth)
			TH_LOG("%u instructions in, the chain is another function's", i);
	}
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
