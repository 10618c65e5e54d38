// SPDX-License-Identifier: GPL-2.0
/* Other users of the ring get what they get without the module, and our chains stay true. */
#include <sys/ioctl.h>

#include "lib/bpf.h"
#include "lib/harness.h"

#define USERS		"/sys/module/lbr_users/parameters/"
#define BRANCH_SAMPLES	200
#define SNAPSHOTS	10
/* This gives about three samples in all, in different parts of the workload's loop. */
#define SNAPSHOT_PERIOD	10007
#define LOOKS		20

/*
 * If XSAVES stops the ring, the in-tree driver leaves it stopped from any event's interrupt until
 * the next context switch, with or without the module. So the workload is switched out about once
 * for each sample, and no event samples the kernel, where the ring is still empty after a switch.
 */
static FRAME void rested_leaf(void)
{
	const struct timespec nap = { .tv_nsec = 300000 };

	NOTE_CHAIN();
	inline_syscall(SYS_nanosleep, (long)&nap, 0, 0);
	spin(30000);
}

static void naps_between_spins(void)
{
	while (in_phase(0))
		relay(4, 4, rested_leaf);
}

/* As "perf record -j cond,u". Spinning fills such a ring with one branch. */
static struct perf_event_attr branches(void)
{
	struct perf_event_attr attr = in_user_mode(cycles());

	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_BRANCH_STACK;
	attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_COND;
	return attr;
}

static bool is_full_of_spinning(const struct sample *sample, const struct truth *leaf)
{
	for (unsigned int i = 0; i < sample->nr_records; i++) {
		if (sample->records[i].from < leaf->start || sample->records[i].from >= leaf->end)
			return false;
	}
	return sample->nr_records == ring_depth();
}

/* A few samples come just after a call or a context switch. */
static bool has_its_branches(struct profile *profile)
{
	unsigned int seen = 0, full = 0, next = 0;

	profile_forget(profile);
	while (seen < BRANCH_SAMPLES) {
		if (!eventually((profile_read(profile), next < profile->nr_samples)))
			die("no samples with branches");
		for (; next < profile->nr_samples; next++) {
			const struct sample *sample = &profile->samples[next];
			const struct truth *leaf = truth_at(sample->ip);

			seen += !!leaf;
			full += leaf && is_full_of_spinning(sample, leaf);
		}
	}
	printf("# %u of %u branch stacks are full of the loop's branches\n", full, seen);
	return full * 100 >= seen * 95;
}

FIXTURE(branch_event) {};

FIXTURE_VARIANT(branch_event) {
	bool all_tasks;
};

FIXTURE_VARIANT_ADD(branch_event, task) { .all_tasks = false };
FIXTURE_VARIANT_ADD(branch_event, all) { .all_tasks = true };

FIXTURE_SETUP(branch_event)
{
	SKIP_WITHOUT_RING();
	set_switch(false);
	ASSERT_TRUE(eventually(!counter("adopted_events")));
}

FIXTURE_TEARDOWN(branch_event) {}

TEST_F(branch_event, comes_second)
{
	long yields = counter("ring_yields");
	pid_t pid = workload_start(naps_between_spins, 1);
	struct profile *ours, *theirs;

	set_switch(true);
	ours = profile_open(with_lbr(in_user_mode(cycles())), pid);
	ASSERT_TRUE(ring_recovers(ours));

	theirs = profile_open(branches(), variant->all_tasks ? ALL_TASKS : pid);
	EXPECT_TRUE(has_its_branches(theirs));
	EXPECT_TRUE(chains_are_true(ours, 1));
	EXPECT_GT(counter("ring_yields"), yields);
	EXPECT_TRUE(eventually(counter("ring_busy_cpus")));

	profile_close(theirs);
	EXPECT_TRUE(ring_recovers(ours));
	EXPECT_EQ(counter("ring_busy_cpus"), 0);
}

TEST_F(branch_event, comes_first)
{
	pid_t pid = workload_start(naps_between_spins, 1);
	struct profile *theirs = profile_open(branches(), variant->all_tasks ? ALL_TASKS : pid);
	struct profile *ours;

	ASSERT_TRUE(has_its_branches(theirs));
	set_switch(true);
	ours = profile_open(with_lbr(in_user_mode(cycles())), pid);
	EXPECT_TRUE(chains_are_true(ours, 1));
	EXPECT_TRUE(has_its_branches(theirs));

	profile_close(theirs);
	EXPECT_TRUE(ring_recovers(ours));
}

TEST_F(branch_event, stays_when_we_leave)
{
	pid_t pid = workload_start(naps_between_spins, 1);
	struct profile *ours, *theirs;

	set_switch(true);
	ours = profile_open(in_user_mode(cycles()), pid);
	theirs = profile_open(branches(), variant->all_tasks ? ALL_TASKS : pid);
	EXPECT_TRUE(chains_are_true(ours, 1));
	profile_close(ours);
	set_switch(false);
	EXPECT_TRUE(has_its_branches(theirs));
}

RING_FIXTURE(neighbour, false)

/*
 * Sampling starts once the workload is down. If XSAVES stops the ring, the in-tree
 * driver misses every return from a sample until the next context switch.
 */
static struct profile *profile_naps_by_mainline(void)
{
	struct perf_event_attr attr = with_lbr(cycles());
	uint64_t period = attr.sample_period;
	const struct truth *truths;
	struct profile *profile;

	attr.sample_period = INT64_MAX;
	profile = profile_run(attr, workload_create(takes_naps));
	if (!eventually(workload_truths(&truths)))
		die("the workload did not note its chain");
	for (int i = 0; i < NR_TEST_CPUS; i++) {
		if (ioctl(profile->fds[i], PERF_EVENT_IOC_PERIOD, &period))
			die("cannot set an event's period");
	}
	return profile;
}

/* The in-tree driver skips its restore if the ring looks untouched. */
TEST_F(neighbour, mainline_call_stacks_on_the_same_cpu)
{
	struct profile *theirs, *ours;

	ASSERT_TRUE(eventually(!counter("adopted_events")));
	theirs = profile_naps_by_mainline();
	ASSERT_TRUE(records_are_mainline(theirs));
	set_switch(true);
	ours = profile_run(with_lbr(cycles()), workload_create(goes_up_and_down));
	EXPECT_TRUE(ring_recovers(ours));
	profile_forget(theirs);
	EXPECT_TRUE(records_are_mainline(theirs));
}

RING_FIXTURE(snapshot, true)

/* No event samples the kernel, for the reason that is given at rested_leaf(). */
TEST_F(snapshot, has_the_branches_of_its_event)
{
	pid_t pid = workload_run_to_stop(calls_once_and_stops);
	struct bpf_probe *probe = bpf_probe_attach(BPF_FUNC_get_branch_snapshot, pid);
	const struct truth *leaf;
	unsigned int full = 0;

	workload_truths(&leaf);
	profile_open(in_user_mode(cycles_every(SNAPSHOT_PERIOD)), ALL_TASKS);
	profile_open(branches(), ALL_TASKS);
	for (int i = 0; i < SNAPSHOTS; i++) {
		struct sample sample;

		workload_resume(pid);
		workload_wait_for_stop(pid);
		sample = bpf_probe_read(probe);
		full += is_full_of_spinning(&sample, leaf);
	}
	/* One may be preempted just before its call. */
	EXPECT_GE(full, SNAPSHOTS - 1);
}

static void calls_up_and_down(void)
{
	while (in_phase(0)) {
		relay(32, 4, brief_leaf);
		inline_syscall(SYS_getppid, 0, 0, 0);
	}
}

/* With no event of its own, a snapshot leaves the ring stopped. */
TEST_F(snapshot, stops_the_ring)
{
	pid_t pid = workload_create(calls_up_and_down);
	struct bpf_probe *probe = bpf_probe_attach(BPF_FUNC_get_branch_snapshot, pid);
	long stops = counter("ring_stops");
	struct profile *ours = profile_run(with_lbr(cycles()), pid);

	EXPECT_TRUE(chains_are_true(ours, 1));
	EXPECT_GT(counter("ring_stops"), stops);
	bpf_probe_detach(probe);
	EXPECT_TRUE(ring_recovers(ours));
}

#define SKIP_WITHOUT_TEST_MODULE()						\
	SKIP_UNLESS(exists(USERS) || shell("modprobe -q lbr_users"),		\
		    "test_modules/lbr_users.ko is not installed")

FIXTURE(tracer) {};

FIXTURE_VARIANT(tracer) {
	const char *claim;
};

FIXTURE_VARIANT_ADD(tracer, pt) { .claim = USERS "pt" };
FIXTURE_VARIANT_ADD(tracer, bts) { .claim = USERS "bts" };

FIXTURE_SETUP(tracer)
{
	SKIP_WITHOUT_RING();
	/* On the workload's CPU, this process would only ever see the ring paused. */
	pin(0, test_cpus[1]);
	set_switch(false);
	ASSERT_TRUE(eventually(!counter("adopted_events")));
}

FIXTURE_TEARDOWN(tracer)
{
	write_number(variant->claim, 0);
}

#define SKIP_WITHOUT_CLAIMS() do {						\
	SKIP_WITHOUT_TEST_MODULE();						\
	SKIP_UNLESS(write_number(variant->claim, 0) != EOPNOTSUPP,		\
		    "indirect branch tracking keeps the test module from claiming"); \
} while (0)

/* From Goldmont and Ice Lake on, Linux lets PT and LBR run together. */
static bool excludes_lbr(pid_t pid)
{
	struct profile profile = { .attr = branches() };
	int error = profile_try_open(&profile, pid);

	if (!error)
		profile_close(&profile);
	return error == EBUSY;
}

static bool ring_records(void)
{
	return read_number(USERS "recording_cpus");
}

/* One look shows nothing: the ring also pauses whenever the workload is off its CPU. */
static bool rings_stay_stopped(void)
{
	for (int look = 0; look < LOOKS; look++) {
		if (ring_records())
			return false;
		usleep(10000);
	}
	return true;
}

static bool rings_are(bool recording)
{
	return recording ? eventually(ring_records()) : rings_stay_stopped();
}

static void spins_in_generated_code(void)
{
	char *code = map_code(0, PAGE_SIZE);

	/* jmp . */
	(void)emit(code, "\xeb\xfe");
	((void (*)(void))code)();
}

/* An event for branch records would keep PT and BTS out, so this task wants hints instead. */
static void keep_a_task_tracked(void)
{
	profile_run(cycles(), workload_create(spins_in_generated_code));
	if (!eventually(counter("tracked_tasks")))
		die("generated code did not get its task tracked");
}

TEST_F(tracer, comes_second)
{
	struct profile *ours;
	bool excluded;
	long yields;
	pid_t pid;

	SKIP_WITHOUT_CLAIMS();
	pid = workload_start(goes_up_and_down, 1);
	ASSERT_EQ(write_number(variant->claim, 1), 0);
	excluded = excludes_lbr(pid);
	ASSERT_EQ(write_number(variant->claim, 0), 0);

	set_switch(true);
	keep_a_task_tracked();
	ours = profile_open(cycles(), pid);
	ASSERT_TRUE(rings_are(true));
	yields = counter("ring_yields");

	ASSERT_EQ(write_number(variant->claim, 1), 0);
	EXPECT_TRUE(rings_are(!excluded));
	profile_forget(ours);
	EXPECT_TRUE(chains_are_true(ours, 1));
	EXPECT_TRUE(rings_are(!excluded));
	EXPECT_EQ(counter("ring_yields") > yields, excluded);

	ASSERT_EQ(write_number(variant->claim, 0), 0);
	EXPECT_TRUE(rings_are(true));
	EXPECT_TRUE(ring_recovers(profile_open(with_lbr(cycles()), pid)));
}

TEST_F(tracer, comes_first)
{
	bool excluded;
	pid_t pid;

	SKIP_WITHOUT_CLAIMS();
	pid = workload_start(goes_up_and_down, 1);
	ASSERT_EQ(write_number(variant->claim, 1), 0);
	excluded = excludes_lbr(pid);

	set_switch(true);
	keep_a_task_tracked();
	EXPECT_TRUE(chains_are_true(profile_open(cycles(), pid), 1));
	EXPECT_TRUE(rings_are(!excluded));

	ASSERT_EQ(write_number(variant->claim, 0), 0);
	EXPECT_TRUE(rings_are(true));
	EXPECT_TRUE(ring_recovers(profile_open(with_lbr(cycles()), pid)));
}

RING_FIXTURE(kvm, true)

/* This test's process is the vCPU thread, and is itself profiled. */
static struct profile *profile_beside_vcpu(void)
{
	struct profile *profile;

	pin(0, test_cpus[0]);
	workload_start(goes_up_and_down, 1);
	profile = profile_open(with_lbr(cycles()), ALL_TASKS);
	if (!ring_recovers(profile))
		die("the ring does not work even without a guest");
	return profile;
}

TEST_F(kvm, guest_is_not_recorded)
{
	struct profile *ours;

	SKIP_WITHOUT_TEST_MODULE();
	SKIP_UNLESS(exists(USERS "vcpu"), "the kernel has no KVM");
	ours = profile_beside_vcpu();
	EXPECT_EQ(write_number(USERS "vcpu", 1), 0);
	EXPECT_TRUE(chains_are_true(ours, 1));
	profile_forget(ours);
	EXPECT_TRUE(ring_recovers(ours));
	EXPECT_TRUE(rings_are(true));
}

TEST_F(kvm, guest_gets_the_ring)
{
	long yields = counter("ring_yields");
	struct profile *ours;

	SKIP_WITHOUT_TEST_MODULE();
	SKIP_UNLESS(!has_arch_lbr(), "KVM gives guests no Architectural LBR");
	ours = profile_beside_vcpu();
	EXPECT_EQ(write_number(USERS "guest_lbr", 1), 0);
	EXPECT_GT(counter("ring_yields"), yields);
	EXPECT_TRUE(chains_are_true(ours, 1));
	profile_forget(ours);
	EXPECT_TRUE(ring_recovers(ours));
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
