// SPDX-License-Identifier: GPL-2.0
/* Programs from other compilers, languages and runtimes. */
#include "lib/harness.h"

#define MIN_JIT_SAMPLES	200
#define MIN_JIT_FRAMES	4
/* Longer than an emulated CPU takes to spend a budget: a timer that is due at once gets none. */
#define JIT_CLOCK_PERIOD 5000011

static bool is_built(const char *name)
{
	return exists(beside_program(name));
}

static struct profile *run(struct perf_event_attr attr, const char *name)
{
	return profile_run(attr, workload_create_program(name));
}

CALL_GRAPH_FIXTURE(language)

TEST_F(language, frame_pointers)
{
	EXPECT_TRUE(chains_are_exact(run(self->attr, "program_frame_pointers"), 3));
}

TEST_F(language, clang_lto)
{
	SKIP_UNLESS(is_built("program_clang_lto"), "built without clang with lld");
	EXPECT_TRUE(chains_are_exact(run(self->attr, "program_clang_lto"), 3));
}

TEST_F(language, static_musl)
{
	SKIP_UNLESS(is_built("program_musl"), "built without musl-gcc");
	EXPECT_TRUE(chains_are_exact(run(self->attr, "program_musl"), 1));
}

TEST_F(language, cxx_exceptions)
{
	SKIP_UNLESS(is_built("program_exceptions"), "built without g++");
	EXPECT_TRUE(chains_are_exact(run(self->attr, "program_exceptions"), 3));
}

TEST_F(language, rust)
{
	SKIP_UNLESS(is_built("program_rust"), "built without rustc");
	EXPECT_TRUE(chains_are_exact(run(self->attr, "program_rust"), 2));
}

TEST_F(language, go)
{
	SKIP_UNLESS(is_built("program_go"), "built without go");
	EXPECT_TRUE(chains_are_exact(run(self->attr, "program_go"), 3));
}

/*
 * Follow the frame pointers through the sample's copy of the stack, as the stock
 * kernel would. Returns how many frames that gave, or -1 if the chain lacks one.
 */
static int frame_pointer_frames_kept(const struct sample *sample)
{
	unsigned int words = sample->stack_size / sizeof(*sample->stack);
	uint64_t slot = (sample->bp - sample->sp) / sizeof(*sample->stack);
	unsigned int at = 0;
	int kept = 0;

	while (slot + 1 < words) {
		uint64_t outer = (sample->stack[slot] - sample->sp) / sizeof(*sample->stack);

		do {
			if (++at >= sample->nr_frames)
				return -1;
		} while (sample->frames[at] != sample->stack[slot + 1]);
		kept++;
		if (outer <= slot)
			break;
		slot = outer;
	}
	return kept;
}

SWITCH_FIXTURE(jit, true)

/* Nothing knows the true chain here, but V8 keeps frame pointers. */
static void expect_no_lost_frame(struct __test_metadata *_metadata, char *option)
{
	char *const argv[] = { "node", option, beside_program("jit.js"), NULL };
	struct perf_event_attr attr = with_user_stack(in_user_mode(cycles()));
	unsigned int deep = 0;
	struct profile *profile;
	pid_t pid;

	SKIP_UNLESS(shell("command -v node >/dev/null"), "node is not installed");
	pid = workload_create_command(argv);
	workload_resume(pid);
	workload_wait_for_stop(pid);
	attr.inherit = 0;
	if (!has_pmu())
		attr.sample_period = JIT_CLOCK_PERIOD;
	profile = profile_run(attr, pid);

	/* Until the code of the outer frames is mapped in and known, chains may be cut. */
	for (int round = 0; round < 2; round++) {
		profile_forget(profile);
		ASSERT_TRUE(eventually((profile_read(profile),
					profile->nr_samples >= MIN_JIT_SAMPLES)));
	}
	for (unsigned int i = 0; i < profile->nr_samples; i++) {
		int kept = frame_pointer_frames_kept(&profile->samples[i]);

		ASSERT_GE(kept, 0)
			print_sample("lacks a frame", &profile->samples[i]);
		deep += kept >= MIN_JIT_FRAMES;
	}
	EXPECT_GT(deep, profile->nr_samples / 2);
}

TEST_F(jit, node_loses_no_frame)
{
	expect_no_lost_frame(_metadata, "--opt");
}

/* Baseline code has no frame until its first call returns. */
TEST_F(jit, node_baseline_loses_no_frame)
{
	expect_no_lost_frame(_metadata, "--no-opt");
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
