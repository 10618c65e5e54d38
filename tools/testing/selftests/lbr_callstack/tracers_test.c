// SPDX-License-Identifier: GPL-2.0
/* Other users of ftrace on the functions that the module hooks, whichever comes first. */
#include "lib/harness.h"

#define TRACING		"/sys/kernel/tracing"
#define IN_TRACING	"cd " TRACING " && "
#define HOOKED		SCRATCH_DIR "/hooked"
#define TRACED		"grep -o '^[a-z0-9_]*' " TRACING "/enabled_functions | sort"
#define FTRACE_ENABLED	"/proc/sys/kernel/ftrace_enabled"
#define PATCH		"/sys/kernel/livepatch/lbr_livepatch"

#define ADD_PROBES(kind)								\
	IN_TRACING "sed 's,.*," kind ":hooked/& &,' " HOOKED " >>kprobe_events && "	\
	"echo 1 >events/hooked/enable"
#define REMOVE_PROBES									\
	IN_TRACING "echo 0 >events/hooked/enable && sed 's,^,-:hooked/,' " HOOKED " >>kprobe_events"

#define START_TRACER(name)								\
	IN_TRACING "cat " HOOKED " >set_ftrace_filter && echo " name " >current_tracer"
#define STOP_TRACER	IN_TRACING "echo nop >current_tracer && echo >set_ftrace_filter"

/* Whether the kernel has logged @pattern since the fixture's setup. */
#define LOGGED(pattern)	shell("dmesg | grep -vxFf log_before | grep -q '" pattern "'")

/* Other users of ftrace, such as systemd's BPF programs, are there before and after. */
static bool note_state_before(void)
{
	enter_scratch_dir();
	set_switch(false);
	return eventually(!shell(TRACED " | grep -q perf_callchain_user")) &&
	       shell(TRACED " >traced_before && dmesg >log_before");
}

/* One function that the module replaces, and one that it watches for the ring's sake. */
static bool saw_the_hooks(void)
{
	return shell("cat " TRACING "/trace >trace && echo >" TRACING "/trace") &&
	       shell("grep -q perf_callchain_user trace") &&
	       (!has_ring() || shell("grep -q perf_event_overflow trace"));
}

FIXTURE(tracer) {};

FIXTURE_VARIANT(tracer) {
	const char *start;
	const char *stop;
};

FIXTURE_VARIANT_ADD(tracer, kprobe) { ADD_PROBES("p"), REMOVE_PROBES };
FIXTURE_VARIANT_ADD(tracer, kretprobe) { ADD_PROBES("r"), REMOVE_PROBES };
FIXTURE_VARIANT_ADD(tracer, function) { START_TRACER("function"), STOP_TRACER };
FIXTURE_VARIANT_ADD(tracer, function_graph) { START_TRACER("function_graph"), STOP_TRACER };

FIXTURE_SETUP(tracer)
{
	ASSERT_TRUE(note_state_before());
	set_switch(true);
	ASSERT_TRUE(shell(TRACED " | comm -13 traced_before - >" HOOKED));
}

FIXTURE_TEARDOWN(tracer)
{
	EXPECT_TRUE(shell(variant->stop));
	EXPECT_TRUE(module_works());
}

TEST_F(tracer, comes_second)
{
	ASSERT_TRUE(shell(variant->start));
	EXPECT_TRUE(module_works());
	EXPECT_TRUE(saw_the_hooks());
}

/* Loading places kprobes of its own, to find the functions. */
TEST_F(tracer, comes_first)
{
	ASSERT_TRUE(eventually(!unload_module()));
	ASSERT_TRUE(shell(variant->start));
	ASSERT_TRUE(shell("modprobe lbr_callstack enable=1"));
	EXPECT_TRUE(module_works());
	EXPECT_TRUE(saw_the_hooks());
}

FIXTURE(livepatch) {};

FIXTURE_SETUP(livepatch)
{
	SKIP_UNLESS(shell("modinfo lbr_livepatch >/dev/null 2>&1"),
		    "test_modules/lbr_livepatch.ko is not installed");
	ASSERT_TRUE(note_state_before());
}

FIXTURE_TEARDOWN(livepatch)
{
	if (exists(PATCH)) {
		must_write(PATCH "/enabled", "0");
		EXPECT_TRUE(eventually(!exists(PATCH) && shell("rmmod lbr_livepatch")));
	}
	set_switch(true);
	EXPECT_TRUE(module_works());
}

static bool patch(const char *function)
{
	char command[128];

	snprintf(command, sizeof(command), "modprobe -q lbr_livepatch function=%s", function);
	return shell(command) && eventually(!read_number(PATCH "/transition"));
}

static bool both_work(void)
{
	long calls = read_number("/sys/module/lbr_livepatch/parameters/calls");

	return module_works() && read_number("/sys/module/lbr_livepatch/parameters/calls") > calls;
}

TEST_F(livepatch, of_watched_function_comes_first)
{
	ASSERT_TRUE(patch("security_perf_event_free"));
	set_switch(true);
	EXPECT_TRUE(both_work());
	EXPECT_TRUE(eventually(!counter("adopted_events")));
}

TEST_F(livepatch, of_watched_function_comes_second)
{
	set_switch(true);
	ASSERT_TRUE(patch("security_perf_event_free"));
	EXPECT_TRUE(both_work());
	EXPECT_TRUE(eventually(!counter("adopted_events")));
}

TEST_F(livepatch, of_replaced_function_keeps_the_switch_off)
{
	ASSERT_TRUE(patch("perf_callchain_user"));
	EXPECT_EQ(write_number(switch_path(), 1), EBUSY);
	EXPECT_EQ(read_number(switch_path()), 0);
	EXPECT_TRUE(LOGGED("lbr_callstack: .*livepatch"));
	EXPECT_TRUE(shell("test $(" TRACED " | comm -13 traced_before - | wc -l) = 1"));
}

TEST_F(livepatch, of_replaced_function_is_refused)
{
	set_switch(true);
	EXPECT_FALSE(patch("perf_callchain_user"));
	EXPECT_TRUE(LOGGED("livepatch: .*ftrace handler.*perf_callchain_user"));
	EXPECT_TRUE(module_works());
}

SWITCH_FIXTURE(sysctl, true)

TEST_F(sysctl, ftrace_cannot_be_disabled_under_the_module)
{
	EXPECT_EQ(write_number(FTRACE_ENABLED, 0), EBUSY);
	EXPECT_TRUE(module_works());
}

TEST_F(sysctl, disabled_ftrace_keeps_the_switch_off)
{
	ASSERT_TRUE(note_state_before());
	SKIP_UNLESS(!write_number(FTRACE_ENABLED, 0), "another user keeps ftrace enabled");
	EXPECT_EQ(write_number(switch_path(), 1), EBUSY);
	EXPECT_EQ(write_number(FTRACE_ENABLED, 1), 0);
	EXPECT_TRUE(LOGGED("lbr_callstack: .*ftrace_enabled"));
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
