// SPDX-License-Identifier: GPL-2.0
/* The kernel's other takers of user stacks: ftrace, and BPF's stacks of build IDs. */
#include <inttypes.h>
#include <sys/stat.h>

#include "lib/bpf.h"
#include "lib/harness.h"

#define INSTANCE	"/sys/kernel/tracing/instances/lbr_callstack_test"
#define FTRACE_FRAMES	8

static unsigned int depth;

static void calls_at_depth(void)
{
	recurse(depth, calls_once_and_stops);
}

static void hit(pid_t pid)
{
	workload_resume(pid);
	workload_wait_for_stop(pid);
}

FIXTURE(ftrace) {};

FIXTURE_SETUP(ftrace)
{
	set_switch(true);
	ASSERT_EQ(mkdir(INSTANCE, 0700), 0);
}

FIXTURE_TEARDOWN(ftrace)
{
	rmdir(INSTANCE);
}

static struct sample next_trace(pid_t pid)
{
	static uint64_t frames[FTRACE_FRAMES];
	struct sample sample = { .frames = frames };
	char line[256];
	FILE *trace;

	if (!shell(": >" INSTANCE "/trace"))
		die("cannot clear the trace");
	hit(pid);
	trace = fopen(INSTANCE "/trace", "re");
	while (trace && sample.nr_frames < FTRACE_FRAMES && fgets(line, sizeof(line), trace))
		sample.nr_frames += sscanf(line, " => <%" SCNx64, &frames[sample.nr_frames]) == 1;
	if (!sample.nr_frames)
		die("ftrace took no user stack");
	fclose(trace);
	return sample;
}

TEST_F(ftrace, has_seven_frames_and_the_marker)
{
	pid_t pid = workload_run_to_stop(calls_once_and_stops);
	struct sample sample;

	ASSERT_EQ(write_number(INSTANCE "/set_event_pid", pid), 0);
	must_write(INSTANCE "/options/userstacktrace", "1");
	must_write(INSTANCE "/events/syscalls/sys_enter_getppid/enable", "1");
	ASSERT_TRUE(eventually((sample = next_trace(pid)).nr_frames == FTRACE_FRAMES));
	ASSERT_NE(truth_at(sample.frames[0]), NULL);
	EXPECT_EQ(judge(&sample, truth_at(sample.frames[0])), CUT)
		print_sample("traced", &sample);
}

#define TRACED(pattern)	shell("grep -q '" pattern "' " INSTANCE "/trace")

/* Each caller is reported with its source, and then the chain with its end. */
TEST_F(ftrace, tracepoints_explain_a_chain)
{
	pid_t pid = workload_run_to_stop(calls_once_and_stops);

	ASSERT_EQ(write_number(INSTANCE "/set_event_pid", pid), 0);
	profile_open(getppid_calls(), pid);
	must_write(INSTANCE "/events/lbr_callstack/enable", "1");
	EXPECT_TRUE(eventually((hit(pid), TRACED("established=[1-9].* end=whole"))));
	EXPECT_TRUE(eventually((hit(pid), TRACED("index=1 .* method=table evidence=table"))));
}

SWITCH_FIXTURE(build_ids, true)

static unsigned int next_stack(struct bpf_probe *probe, pid_t pid)
{
	hit(pid);
	bpf_probe_read(probe);
	return probe->result.value / sizeof(struct bpf_stack_build_id);
}

TEST_F(build_ids, marker_is_a_plain_address)
{
	const struct bpf_stack_build_id *frames;
	struct bpf_probe *probe;
	unsigned int room;
	pid_t pid;

	depth = 40;
	pid = workload_run_to_stop(calls_at_depth);
	probe = bpf_probe_attach_for_build_ids(pid);
	frames = (const void *)probe->result.data;
	room = sizeof(probe->result.data) / (sizeof(*frames));

	/* While another has the mmap lock, every frame is a plain address. */
	ASSERT_TRUE(eventually(next_stack(probe, pid) == room &&
			       frames[0].status == BPF_STACK_BUILD_ID_VALID));
	for (unsigned int i = 0; i < room - 1; i++)
		EXPECT_EQ(frames[i].status, BPF_STACK_BUILD_ID_VALID);
	EXPECT_EQ(frames[room - 1].status, BPF_STACK_BUILD_ID_IP);
	EXPECT_EQ(frames[room - 1].ip, LBR_CALLSTACK_CUT);
}

int main(int argc, char **argv)
{
	prepare_any_machine();
	return test_harness_run(argc, argv);
}
