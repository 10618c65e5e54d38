// SPDX-License-Identifier: GPL-2.0
/* Where chains are cut, the marker that says so, and the counters. */
#include "lib/harness.h"

#define DEFAULT_MAX_STACK	127
#define HITS			20
#define LOW_ADDRESS		0x800

static const char * const reasons[] = {
	"cut_too_deep", "cut_no_rule", "cut_missing_page", "cut_bad_stack",
	"cut_low_address", "cut_budget", "cut_no_context",
};

static unsigned int depth;

/* The sysctl is busy while any event takes chains, and an earlier test's may linger. */
static void set_max_stack(long frames)
{
	if (!eventually(!write_number(MAX_STACK, frames)))
		die("cannot set %s while another program takes call chains", MAX_STACK);
}

static FRAME void stop_then_hit(void)
{
	NOTE_CHAIN();
	map_in_code();
	while (in_phase(0)) {
		signal_self(SIGSTOP);
		for (int i = 0; i < HITS; i++)
			inline_syscall(SYS_getppid, 0, 0, 0);
	}
}

static void hits_at_depth(void)
{
	recurse(depth, stop_then_hit);
}

static void works_at_depth(void)
{
	recurse(depth, busy_leaf);
}

static struct profile *sample_hits(pid_t pid, unsigned int max_stack)
{
	struct perf_event_attr attr = tracepoint("syscalls/sys_enter_getppid");
	struct profile *profile;

	attr.exclude_callchain_kernel = 1;
	attr.sample_max_stack = max_stack;
	profile = profile_run(attr, pid);
	workload_wait_for_stop(pid);
	profile_read(profile);
	profile_close(profile);
	return profile;
}

/* Outer frames may need the module's worker, and so are proved only after a while. */
static pid_t start_and_warm_up(void)
{
	pid_t pid = workload_run_to_stop(hits_at_depth);

	if (!eventually(!has_marker(sample_hits(pid, 0)->samples)))
		die("the chain never becomes whole");
	return pid;
}

/* The frames of the one chain that has been noted, with the sampled address. */
static unsigned int true_length(void)
{
	const struct truth *truths;

	workload_truths(&truths);
	return truths[0].nr + 1;
}

static bool all_are(const struct profile *profile, enum verdict verdict, unsigned int nr_frames)
{
	for (unsigned int i = 0; i < profile->nr_samples; i++) {
		const struct sample *sample = &profile->samples[i];

		if (sample->nr_frames != nr_frames ||
		    judge(sample, truth_at(sample->frames[0])) != verdict) {
			print_sample("unexpected", sample);
			return false;
		}
	}
	return profile->nr_samples == HITS;
}

struct counts {
	long whole;
	long cut;
	long by_reason[ARRAY_SIZE(reasons)];
};

static struct counts read_counts(void)
{
	struct counts counts = { counter("chains_whole"), counter("chains_cut") };

	for (int i = 0; i < ARRAY_SIZE(reasons); i++)
		counts.by_reason[i] = counter(reasons[i]);
	return counts;
}

/* Since @before, HITS chains were cut for @reason, or whole if that is NULL. */
static bool counted_as(const struct counts *before, const char *reason)
{
	bool right = counter("chains_whole") - before->whole == (reason ? 0 : HITS) &&
		     counter("chains_cut") - before->cut == (reason ? HITS : 0);

	for (int i = 0; i < ARRAY_SIZE(reasons); i++) {
		long count = counter(reasons[i]) - before->by_reason[i];

		if (count != (reason && !strcmp(reason, reasons[i]) ? HITS : 0)) {
			printf("# %s grew by %ld\n", reasons[i], count);
			right = false;
		}
	}
	return right;
}

FIXTURE(limit) {};

FIXTURE_SETUP(limit)
{
	set_max_stack(DEFAULT_MAX_STACK);
	set_switch(true);
}

FIXTURE_TEARDOWN(limit) {}

TEST_F(limit, chain_that_just_fits_is_whole)
{
	pid_t pid = start_and_warm_up();
	struct counts before = read_counts();

	EXPECT_TRUE(all_are(sample_hits(pid, true_length()), EXACT, true_length()));
	EXPECT_TRUE(counted_as(&before, NULL));
}

TEST_F(limit, one_frame_more_is_cut)
{
	pid_t pid = start_and_warm_up();
	struct counts before = read_counts();

	EXPECT_TRUE(all_are(sample_hits(pid, true_length() - 1), CUT, true_length() - 1));
	EXPECT_TRUE(counted_as(&before, "cut_too_deep"));
}

TEST_F(limit, max_stack_cuts)
{
	struct counts before = read_counts();
	pid_t pid;

	depth = 200;
	pid = workload_run_to_stop(hits_at_depth);
	EXPECT_TRUE(all_are(sample_hits(pid, 0), CUT, DEFAULT_MAX_STACK));
	EXPECT_TRUE(counted_as(&before, "cut_too_deep"));
}

TEST_F(limit, raised_max_stack_gives_1000_frames)
{
	pid_t pid;

	depth = 1000;
	set_max_stack(1024);
	pid = start_and_warm_up();
	EXPECT_TRUE(all_are(sample_hits(pid, 0), EXACT, true_length()));
}

TEST_F(limit, kernel_frames_take_their_share)
{
	struct perf_event_attr attr = tracepoint("sched/sched_switch");
	struct profile *profile;
	const struct sample *sample;
	struct tally tally;

	depth = 200;
	profile = profile_run(attr, workload_run_to_stop(hits_at_depth));
	tally = collect(profile, 0, 1);
	ASSERT_EQ(tally.verdicts[CUT], tally.judged);
	sample = tally.examples[CUT];
	EXPECT_GT(sample->nr_kernel_frames, 0);
	EXPECT_EQ(sample->nr_kernel_frames + sample->nr_frames, DEFAULT_MAX_STACK);
}

/* The judge holds every branch stack to its length and marker. These reach the edge. */
TEST_F(limit, records_end_at_the_depth_of_the_ring)
{
	struct profile *profile;
	struct tally tally;
	long too_deep;

	SKIP_WITHOUT_RING();
	depth = ring_depth();
	too_deep = counter("cut_too_deep");
	profile = profile_run(with_lbr(cycles()), workload_create(works_at_depth));
	ASSERT_TRUE(chains_are_exact(profile, 1));
	tally = tally_of(profile);
	EXPECT_EQ(tally.examples[EXACT]->nr_records, depth);
	EXPECT_EQ(tally.examples[EXACT]->records[depth - 1].from, LBR_CALLSTACK_CUT);
	EXPECT_GE(counter("cut_too_deep") - too_deep, tally.verdicts[EXACT]);
}

/* Add frames until the chain has as many callers as the ring has entries. */
static FRAME void fill_the_ring(void)
{
	struct truth own;

	truth_trace(&own);
	relay(32, depth - own.nr - 1, busy_leaf);
	NO_TAIL_CALL();
}

TEST_F(limit, records_that_just_fit_are_whole)
{
	struct profile *profile;
	const struct sample *sample;

	SKIP_WITHOUT_RING();
	depth = ring_depth();
	profile = profile_run(with_lbr(cycles()), workload_create(fill_the_ring));
	ASSERT_TRUE(chains_are_exact(profile, 1));
	sample = tally_of(profile).examples[EXACT];
	ASSERT_EQ(sample->nr_frames, depth + 1);
	EXPECT_NE(sample->records[depth - 1].from, LBR_CALLSTACK_CUT);
}

static void is_called_from_a_low_address(void)
{
	/* sub $8, %rsp; call *%rdi; add $8, %rsp; ret */
	static const char code[] = "\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\xc3";
	char *page = mmap(NULL, PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	void (*caller)(void (*function)(void));

	if (page == MAP_FAILED)
		die("cannot map the first page");
	caller = memcpy(page + LOW_ADDRESS, code, sizeof(code));
	caller(stop_then_hit);
}

TEST_F(limit, low_address_cuts)
{
	struct counts before = read_counts();
	pid_t pid;

	SKIP_UNLESS(!exists("/sys/fs/selinux/enforce"), "SELinux keeps the first page unmapped");
	pid = workload_run_to_stop(is_called_from_a_low_address);
	EXPECT_TRUE(all_are(sample_hits(pid, 0), CUT, 2));
	EXPECT_TRUE(counted_as(&before, "cut_low_address"));
}

static FRAME void hit_without_a_stack(void)
{
	NOTE_CHAIN();
	map_in_code();
	signal_self(SIGSTOP);
	for (int i = 0; i < HITS; i++) {
		long nr = SYS_getppid;

		/* Half of the address space is far from any mapping. */
		__asm__ volatile("btc $46, %%rsp; mov %%rsp, %%rbp; syscall; btc $46, %%rsp"
				 : "+a" (nr) : : "rcx", "r11", "rbp", "memory");
	}
	signal_self(SIGSTOP);
}

TEST_F(limit, unmapped_stack_cuts)
{
	struct counts before = read_counts();

	EXPECT_TRUE(all_are(sample_hits(workload_run_to_stop(hit_without_a_stack), 0), CUT, 2));
	EXPECT_TRUE(counted_as(&before, "cut_bad_stack"));
}

/* The stack's page that holds the return address is not in memory. */
static FRAME void hit_below_an_absent_page(void)
{
	volatile char room[3 * PAGE_SIZE];
	uintptr_t page = ((uintptr_t)__builtin_dwarf_cfa() - 8) & -PAGE_SIZE;

	room[0] = 0;
	NOTE_CHAIN();
	map_in_code();
	inline_syscall(SYS_madvise, page, PAGE_SIZE, MADV_DONTNEED);
	for (;;) {
		signal_self(SIGSTOP);
		for (int i = 0; i < HITS; i++)
			inline_syscall(SYS_getppid, room[0], 0, 0);
	}
}

/* As if it were swapped out. The table's row leads there, once the table is read. */
TEST_F(limit, absent_outer_stack_cuts)
{
	pid_t pid = workload_run_to_stop(hit_below_an_absent_page);
	struct counts before;

	ASSERT_TRUE(eventually((before = read_counts(), sample_hits(pid, 0),
				counter("cut_bad_stack") - before.by_reason[3] == HITS)));
	EXPECT_TRUE(counted_as(&before, "cut_bad_stack"));
}

TEST_F(limit, frame_pointers_follow_the_marker)
{
	struct profile *profile = profile_run(with_any_lbr(cycles()),
					      workload_create(calls_from_opaque_code));
	const struct sample *sample;

	ASSERT_TRUE(eventually((read_samples(profile, profile->nr_samples + 1),
				sample = &profile->samples[profile->nr_samples - 1],
				sample->frames[0] % PAGE_SIZE == OPAQUE_CALL_END)));
	ASSERT_TRUE(is_opaque_chain(sample));
	if (!sample->records)
		return;
	ASSERT_EQ(sample->nr_records, 3);
	EXPECT_EQ(sample->records[0].to, sample->frames[0]);
	EXPECT_EQ(sample->records[0].from, LBR_CALLSTACK_CUT);
	EXPECT_LE(sample->frames[2] - sample->records[1].from, 3);
	EXPECT_EQ(sample->records[2].from, LBR_CALLSTACK_CUT);
}

int main(int argc, char **argv)
{
	prepare_machine();
	preserve(MAX_STACK);
	return test_harness_run(argc, argv);
}
