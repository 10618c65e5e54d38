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

static void trace_system_calls(pid_t pid)
{
	if (write_number(INSTANCE "/set_event_pid", pid))
		die("cannot choose the process to trace");
	must_write(INSTANCE "/options/userstacktrace", "1");
	must_write(INSTANCE "/events/syscalls/sys_enter_getppid/enable", "1");
}

/* It has no frames if the trace has no user stack. */
static struct sample first_traced_stack(void)
{
	static uint64_t frames[FTRACE_FRAMES];
	FILE *trace = fopen(INSTANCE "/trace", "re");
	struct sample sample = { .frames = frames };
	char line[256];

	if (!trace)
		die("cannot read the trace");
	while (sample.nr_frames < FTRACE_FRAMES && fgets(line, sizeof(line), trace)) {
		if (sscanf(line, " => <%" SCNx64, &frames[sample.nr_frames]) == 1)
			sample.nr_frames++;
		else if (sample.nr_frames)
			break;
	}
	fclose(trace);
	return sample;
}

static struct sample next_trace(pid_t pid)
{
	struct sample sample;

	if (!shell(": >" INSTANCE "/trace"))
		die("cannot clear the trace");
	hit(pid);
	sample = first_traced_stack();
	if (!sample.nr_frames)
		die("ftrace took no user stack");
	return sample;
}

TEST_F(ftrace, has_seven_frames_and_the_marker)
{
	pid_t pid = workload_run_to_stop(calls_once_and_stops);
	struct sample sample;

	trace_system_calls(pid);
	ASSERT_TRUE(eventually((sample = next_trace(pid)).nr_frames == FTRACE_FRAMES));
	ASSERT_NE(truth_at(sample.frames[0]), NULL);
	EXPECT_EQ(judge(&sample, truth_at(sample.frames[0])), CUT)
		print_sample("traced", &sample);
}

TEST_F(ftrace, frame_pointers_follow_the_marker)
{
	pid_t pid = workload_create(calls_from_opaque_code);
	struct sample sample;

	/* A full buffer then keeps its first entries, and does not change under the reader. */
	must_write(INSTANCE "/options/overwrite", "0");
	trace_system_calls(pid);
	workload_resume(pid);
	ASSERT_TRUE(eventually((sample = first_traced_stack()).nr_frames));
	EXPECT_TRUE(is_opaque_chain(&sample));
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

TEST_F(build_ids, frames_behind_the_marker_are_plain_addresses)
{
	pid_t pid = workload_create(calls_from_opaque_code);
	struct bpf_probe *probe = bpf_probe_attach_for_build_ids(pid);
	const struct bpf_stack_build_id *frames = (const void *)probe->result.data;
	uint64_t ips[4];

	workload_resume(pid);
	ASSERT_TRUE(eventually((bpf_probe_read(probe), probe->result.value)));
	kill(pid, SIGSTOP);
	workload_wait_for_stop(pid);
	bpf_probe_read(probe);
	ASSERT_EQ(probe->result.value, ARRAY_SIZE(ips) * sizeof(*frames));
	for (unsigned int i = 0; i < ARRAY_SIZE(ips); i++) {
		EXPECT_EQ(frames[i].status, BPF_STACK_BUILD_ID_IP);
		ips[i] = frames[i].ip;
	}
	EXPECT_TRUE(is_opaque_chain(&(struct sample){ .frames = ips, .nr_frames = 4 }));
}

int main(int argc, char **argv)
{
	prepare_any_machine();
	return test_harness_run(argc, argv);
}
