// SPDX-License-Identifier: GPL-2.0
/* Branch records beyond the ring's depth, of precise samples, and where no call can be read. */
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "lib/files.h"
#include "lib/harness.h"
#include "tabled.h"
#include "trap.h"

#define DEEP_RECORDS	"/sys/module/lbr_callstack/parameters/deep_records"
#define LIBRARY		"files/library.so"
#define SAMPLES		2000
/* Twice a prime, and one less than a prime: PEBS may add one. No loop keeps in step with it. */
#define UNEVEN_PERIOD	20122
#define MAX_CALL_SIZE	7
#define CALL		0xe8
#define RET		0xc3

static unsigned int depth;

static void works_at_depth(void)
{
	recurse(depth, busy_leaf);
}

/* On the records alone, which perf shows as the chain. */
static enum verdict judge_records(const struct sample *sample, const struct truth *truth)
{
	bool cut = sample->records[sample->nr_records - 1].from == LBR_CALLSTACK_CUT;
	unsigned int nr = 0;

	while (nr < sample->nr_records && sample->records[nr].from != LBR_CALLSTACK_CUT)
		nr++;
	if (nr > truth->nr || (!cut && nr < truth->nr))
		return WRONG;
	for (unsigned int i = 0; i < nr; i++)
		if (truth->callers[i] - sample->records[i].from > MAX_CALL_SIZE)
			return WRONG;
	return cut ? CUT : EXACT;
}

/* Read until a sample in a noted function has @nr records, or all if that is 0. */
static bool gets_records(struct profile *profile, unsigned int nr)
{
	double deadline = seconds() + PATIENCE_SECONDS;

	while (seconds() < deadline) {
		profile_forget(profile);
		read_samples(profile, 1);
		for (unsigned int i = 0; i < profile->nr_samples; i++) {
			const struct sample *sample = &profile->samples[i];
			const struct truth *truth = truth_at(sample->records[0].to);
			enum verdict verdict = truth ? judge_records(sample, truth) : NR_VERDICTS;

			if (verdict == WRONG || (truth && nr && sample->nr_records > nr)) {
				print_sample("wrong", sample);
				return false;
			}
			if (nr ? verdict == CUT && sample->nr_records == nr : verdict == EXACT)
				return true;
		}
	}
	return false;
}

static struct profile *profile_at_depth(unsigned int calls, struct perf_event_attr attr)
{
	depth = calls;
	attr.sample_period *= 20;
	return profile_run(with_lbr(in_user_mode(attr)), workload_create(works_at_depth));
}

FIXTURE(deep) {
	bool was_on;
};

FIXTURE_SETUP(deep)
{
	SKIP_WITHOUT_RING();
	set_switch(true);
	self->was_on = shell("grep -q Y " DEEP_RECORDS);
}

FIXTURE_TEARDOWN(deep)
{
	write_number(DEEP_RECORDS, self->was_on);
}

TEST_F(deep, follows_the_parameter_at_once)
{
	struct profile *profile;

	must_write(DEEP_RECORDS, "0");
	profile = profile_at_depth(80, cycles());
	EXPECT_TRUE(gets_records(profile, ring_depth()));
	must_write(DEEP_RECORDS, "1");
	EXPECT_TRUE(gets_records(profile, 0));
	EXPECT_EQ(write_text(DEEP_RECORDS, "maybe"), EINVAL);
	must_write(DEEP_RECORDS, "N\n");
	EXPECT_TRUE(gets_records(profile, ring_depth()));
}

TEST_F(deep, ends_where_the_chain_does)
{
	struct perf_event_attr attr = cycles();

	must_write(DEEP_RECORDS, "1");
	attr.sample_max_stack = 60;
	EXPECT_TRUE(gets_records(profile_at_depth(80, attr), attr.sample_max_stack - 1));
}

static FRAME void works_unnoted(void)
{
	for (;;)
		spin(10000);
}

static void works_far_down(void)
{
	recurse(3000, works_unnoted);
}

/* 2,048 frames twice over would be 65,536 bytes, and perf would warn and wrap the size. */
TEST_F(deep, fits_into_a_sample)
{
	struct perf_event_attr attr = with_lbr(in_user_mode(cycles()));
	unsigned int most = 0;
	struct profile *profile;

	must_write(DEEP_RECORDS, "1");
	ASSERT_TRUE(eventually(!write_number(MAX_STACK, 4000)));
	attr.sample_period *= 200;
	attr.wakeup_events = 1;
	profile = profile_run(attr, workload_create(works_far_down));
	read_samples(profile, 20);
	for (unsigned int i = 0; i < profile->nr_samples; i++) {
		const struct sample *sample = &profile->samples[i];

		most = MAX(most, sample->nr_records);
		EXPECT_LT(sample->nr_frames * sizeof(*sample->frames) +
			  sample->nr_records * sizeof(*sample->records), UINT16_MAX - 100);
	}
	printf("# at most %u records\n", most);
	EXPECT_GT(most, 1000);
	profile_close(profile);
}

FIXTURE(precise) {
	struct profile profile;
};

FIXTURE_SETUP(precise)
{
	SKIP_WITHOUT_RING();
	self->profile.attr = with_lbr(in_user_mode(cycles()));
	self->profile.attr.precise_ip = 2;
	self->profile.attr.sample_period = UNEVEN_PERIOD;
}

FIXTURE_TEARDOWN(precise) {}

#define OPEN_OR_SKIP(profile, pid) do {					\
	int error = profile_try_open(profile, pid);			\
									\
	SKIP_UNLESS(error != EOPNOTSUPP, "the CPU has no PEBS");	\
	ASSERT_EQ(error, 0);						\
} while (0)

/*
 * The share of samples whose innermost records are the callers of the precise instruction.
 * Calls and returns are left out, since Linux's driver shows the ring as they left it.
 */
static double share_precise(struct profile *profile)
{
	unsigned int seen = 0, right = 0;

	collect(profile, SHORT_CALLS_PLACES, SAMPLES);
	for (unsigned int i = 0; i < profile->nr_samples; i++) {
		const struct sample *sample = &profile->samples[i];
		const struct truth *truth = truth_at(sample->ip);

		if (!truth || *(uint8_t *)sample->ip == RET || *(uint8_t *)sample->ip == CALL)
			continue;
		seen++;
		/* A relay's call goes to a stub. */
		right += sample->nr_records > 1 &&
			 (truth_at(sample->records[0].to) == truth ||
			  is_relay(sample->records[0].from)) &&
			 truth->callers[0] - sample->records[0].from <= MAX_CALL_SIZE &&
			 truth->callers[1] - sample->records[1].from <= MAX_CALL_SIZE;
	}
	return (double)right / seen;
}

TEST_F(precise, no_less_than_mainline_and_true)
{
	struct profile ours = self->profile;
	pid_t pid = workload_create(makes_short_calls);
	unsigned int verdicts[NR_VERDICTS] = {};
	double theirs;

	set_switch(false);
	ASSERT_TRUE(eventually(!counter("adopted_events")));
	OPEN_OR_SKIP(&self->profile, pid);
	workload_resume(pid);
	theirs = share_precise(&self->profile);
	profile_close(&self->profile);

	set_switch(true);
	ASSERT_EQ(profile_try_open(&ours, pid), 0);
	ASSERT_TRUE(chains_are_exact(&ours, SHORT_CALLS_PLACES));
	profile_forget(&ours);
	printf("# precise: %.1f%% from Linux's driver, %.1f%% from the module\n", 100 * theirs,
	       100 * share_precise(&ours));
	/* Without adaptive PEBS both are a matter of chance. */
	EXPECT_TRUE(share_precise(&ours) >= theirs - (theirs > 0.95 ? 0.005 : 0.1));

	for (unsigned int i = 0; i < ours.nr_samples; i++) {
		const struct sample *sample = &ours.samples[i];
		const struct truth *truth = truth_at(sample->records[0].to);

		if (truth && !verdicts[judge_records(sample, truth)]++ && verdicts[WRONG] == 1)
			print_sample("wrong", sample);
	}
	printf("# %u exact, %u cut\n", verdicts[EXACT], verdicts[CUT]);
	EXPECT_EQ(verdicts[WRONG], 0);
	/* A ring of 16 is too short for these chains. */
	EXPECT_TRUE(ring_depth() < 32 || verdicts[CUT] * 100 <= verdicts[EXACT]);
}

/* Placeholders are small numbers, at which Linux's driver would look for an instruction. */
TEST_F(precise, takes_no_page_fault)
{
	struct perf_event_attr attr = tracepoint("exceptions/page_fault_kernel");
	pid_t pid = workload_create(takes_naps);
	uint64_t count;
	int faults;

	set_switch(true);
	attr.sample_period = 0;
	faults = syscall(SYS_perf_event_open, &attr, pid, -1, -1, 0);
	ASSERT_GE(faults, 0);
	ASSERT_EQ(ioctl(faults, PERF_EVENT_IOC_SET_FILTER, "address < 4096"), 0);
	OPEN_OR_SKIP(&self->profile, pid);
	workload_resume(pid);
	EXPECT_TRUE(ring_is_kept(&self->profile, 1));
	ASSERT_EQ(read(faults, &count, sizeof(count)), sizeof(count));
	EXPECT_EQ(count, 0);
}

/* Read until a chain in a noted function is @whole, or cut. Return NULL if one is wrong. */
static const struct sample *first_sample(struct profile *profile, bool whole)
{
	double deadline = seconds() + PATIENCE_SECONDS;

	while (seconds() < deadline) {
		struct tally tally = collect(profile, 0, 1);
		const struct sample *sample = tally.examples[EXACT] ?: tally.examples[CUT];

		if (tally.verdicts[WRONG]) {
			print_sample("wrong", tally.examples[WRONG]);
			break;
		}
		if (has_marker(sample) != whole)
			return sample;
		profile_forget(profile);
	}
	return NULL;
}

RING_FIXTURE(interrupted, true)

static FRAME void handles_for_ever(int signal)
{
	NOTE_CHAIN_WITH(TRUTH_WITHOUT_CALL);
	for (;;)
		spin(3000);
}

static FRAME void traps(void)
{
	signal(SIGILL, handles_for_ever);
	traps_at_once();
	NO_TAIL_CALL();
}

/* The handler returns to the signal's trampoline, and that to the interrupted function. */
TEST_F(interrupted, is_not_named_after_the_call_before_it)
{
	const struct sample *sample =
		first_sample(profile_run(with_lbr(cycles()), workload_create(traps)), true);

	ASSERT_NE(sample, NULL);
	EXPECT_EQ(sample->records[1].from, (uintptr_t)traps_at_once);
}

FIXTURE(evicted) {};

FIXTURE_SETUP(evicted)
{
	SKIP_WITHOUT_RING();
	SKIP_WITHOUT_DISK();
	set_switch(true);
	enter_scratch_dir();
	ASSERT_EQ(mkdir("files", 0755), 0);
	disk_mount("files");
	install(&small_frames, LIBRARY);
	drop_from_page_cache(LIBRARY);
}

FIXTURE_TEARDOWN(evicted) {}

/* The event comes after the library's call, so that is neither in the ring nor in memory. */
static const struct sample *sample_below_evicted_call(pid_t pid, bool whole)
{
	struct profile *profile = profile_open(with_lbr(cycles()), pid);

	if (!loader_comes_to_rest())
		die("the loader stays busy");
	drop_from_page_cache(LIBRARY);
	workload_resume(pid);
	return first_sample(profile, whole);
}

TEST_F(evicted, call_is_given_by_its_last_byte)
{
	const struct sample *sample =
		sample_below_evicted_call(tabled_start(&small_frames, LIBRARY, "evicts"), true);

	ASSERT_NE(sample, NULL);
	EXPECT_EQ(sample->records[0].from, sample->frames[1] - 1);
	EXPECT_EQ(judge_records(sample, truth_at(sample->frames[0])), EXACT);
}

/* Without the library's table, nothing shows that a call lies before the return address. */
TEST_F(evicted, last_frame_of_a_cut_chain_has_no_record)
{
	pid_t pid = tabled_start(&small_frames, LIBRARY, "evicts");
	const struct sample *sample;

	ASSERT_EQ(truncate(LIBRARY, find_segment(contents_of(&small_frames), PT_GNU_EH_FRAME,
						 0)->p_offset), 0);
	sample = sample_below_evicted_call(pid, false);
	ASSERT_NE(sample, NULL);
	EXPECT_EQ(sample->nr_frames, 3);
	EXPECT_EQ(sample->nr_records, 1);
}

int main(int argc, char **argv)
{
	prepare_any_machine();
	preserve(MAX_STACK);
	return test_harness_run(argc, argv);
}
