// SPDX-License-Identifier: GPL-2.0
/*
 * Fail in turn each allocation that has the module on its stack. That includes
 * those by which kprobes, ftrace and tracepoints install its hooks.
 *
 * FAULT_STRIDE=N tries only every Nth of loading and of switching on.
 */
#include <fcntl.h>
#include <sys/klog.h>
#include <sys/utsname.h>

#include "harness.h"

#include "leaks.h"

#define DEBUGFS		"/sys/kernel/debug"
#define MODULES_START	"0xffffffffa0000000"
#define MODULES_END	"0xffffffffff000000"
#define TEST_SECONDS	3600
#define LOG_SIZE	262144

#define SYSLOG_READ_CLEAR	4
#define SYSLOG_CONSOLE_OFF	6
#define SYSLOG_CONSOLE_ON	7

static int fail_nth = -1;
static unsigned int stride = 1;

/* The log since the last look. A plain stack dump is how the kernel reports some faults. */
static bool log_is_clean(void)
{
	static char log[LOG_SIZE];
	int size = klogctl(SYSLOG_READ_CLEAR, log, sizeof(log) - 1);

	if (size < 0)
		die("cannot read the kernel's log");
	log[size] = '\0';
	if (!strstr(log, "WARNING:") && !strstr(log, "BUG:") && !strstr(log, "UBSAN:") &&
	    !strstr(log, "unchecked MSR access"))
		return true;
	fputs(log, stdout);
	return false;
}

static void fail_allocation(unsigned int nth)
{
	if (fail_nth < 0)
		fail_nth = open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
	if (dprintf(fail_nth, "%u", nth) < 0)
		die("cannot ask for a fault");
}

/* Also disarms. */
static bool fault_came(void)
{
	char left[16] = "";

	if (pread(fail_nth, left, sizeof(left) - 1, 0) < 0)
		die("cannot ask about the fault");
	fail_allocation(0);
	return !atoi(left);
}

static bool has_hooks(void)
{
	int file = open("/sys/kernel/tracing/enabled_functions", O_RDONLY);
	char first;
	ssize_t size = read(file, &first, 1);

	if (size < 0)
		die("cannot list ftrace's functions");
	close(file);
	return size;
}

static void aim_at_modules(const char *injector)
{
	if (chdir(injector))
		die("cannot enter %s", injector);
	must_write("ignore-gfp-wait", "N");
	must_write("verbose", "0");
	must_write("require-start", MODULES_START);
	must_write("require-end", MODULES_END);
}

FIXTURE(fault) {};

FIXTURE_SETUP(fault)
{
	set_switch(false);
	ASSERT_TRUE(eventually(!has_hooks()));
	aim_at_modules(DEBUGFS "/failslab");
	aim_at_modules(DEBUGFS "/fail_page_alloc");
	must_write(DEBUGFS "/fail_page_alloc/min-order", "0");
	/* The lab takes any stack dump on the console for trouble. */
	klogctl(SYSLOG_CONSOLE_OFF, NULL, 0);
}

FIXTURE_TEARDOWN(fault)
{
	must_write(DEBUGFS "/failslab/probability", "0");
	if (!exists(switch_path()))
		EXPECT_TRUE(shell("modprobe lbr_callstack"));
	klogctl(SYSLOG_CONSOLE_ON, NULL, 0);
	EXPECT_TRUE(log_is_clean());
}

static int open_module(void)
{
	struct utsname system;
	char path[256];

	uname(&system);
	snprintf(path, sizeof(path), "/lib/modules/%s/updates/lbr_callstack.ko", system.release);
	return open(path, O_RDONLY);
}

TEST_F_TIMEOUT(fault, at_load, TEST_SECONDS)
{
	unsigned int tried = 0, refused = 0;
	int module = open_module();
	bool came = true;

	ASSERT_GE(module, 0);
	for (unsigned int nth = 1; came; nth += stride, tried += came) {
		int error;

		if (exists(MODULE_DIR))
			ASSERT_EQ(unload_module(), 0);
		fail_allocation(nth);
		error = syscall(SYS_finit_module, module, "", 0) ? errno : 0;
		came = fault_came();

		refused += !!error;
		ASSERT_TRUE(came || !error);
		EXPECT_TRUE(log_is_clean());
		/* That would tell the user that the CPU is at fault. */
		EXPECT_NE(error, ENODEV)
			TH_LOG("allocation %u", nth);
		ASSERT_EQ(exists(MODULE_DIR), !error);
		ASSERT_EQ(exists(switch_path()), !error);
		ASSERT_EQ(exists("/sys/kernel/lbr_callstack"), !error);
	}
	printf("# %u faults, of which %u refused the load\n", tried, refused);
	EXPECT_GT(refused, 0);
	EXPECT_FALSE(has_hooks());
	set_switch(true);
	EXPECT_TRUE(module_works());
}

TEST_F_TIMEOUT(fault, at_switch_on, TEST_SECONDS)
{
	unsigned int tried = 0, refused = 0;
	bool came = true;

	for (unsigned int nth = 1; came; nth += stride, tried += came) {
		int error;

		set_switch(false);
		fail_allocation(nth);
		error = write_number(switch_path(), 1);
		came = fault_came();

		refused += !!error;
		ASSERT_TRUE(came || !error);
		EXPECT_TRUE(log_is_clean());
		ASSERT_EQ(read_number(switch_path()), !error);
		ASSERT_EQ(has_hooks(), !error);
	}
	printf("# %u faults, of which %u left the switch off\n", tried, refused);
	EXPECT_GT(refused, 0);
	EXPECT_TRUE(module_works());
}

/* The task asks again with its first sample. For a CPU-wide event only a worker allocates. */
TEST_F(fault, at_open_for_a_task)
{
	unsigned int nth = 0;
	bool came = true;

	SKIP_WITHOUT_RING();
	set_switch(true);
	while (came) {
		long failures = counter("tracking_failures");
		pid_t pid = workload_create(goes_up_and_down);
		struct profile *profile;

		fail_allocation(++nth);
		profile = profile_open(with_lbr(cycles()), pid);
		came = fault_came();
		workload_resume(pid);
		EXPECT_TRUE(ring_recovers(profile));
		if (nth == 1)
			EXPECT_GT(counter("tracking_failures"), failures);
		workload_kill(pid);
		profile_close(profile);
	}
	EXPECT_GT(nth, 1);
}

/* Also in fork, in exec and in the workers. Without a ring, chains may be cut. */
TEST_F(fault, of_every_allocation_while_sampling)
{
	long failures = counter("tracking_failures");
	struct profile *profile;

	set_switch(true);
	must_write(DEBUGFS "/failslab/times", "-1");
	must_write(DEBUGFS "/failslab/probability", "100");
	profile = profile_open(with_any_lbr(cycles()), ALL_TASKS);
	workload_start(goes_up_and_down, 1);
	EXPECT_TRUE(shell("sleep 0"));
	EXPECT_TRUE(chains_are_true(profile, 1));
	EXPECT_EQ(tally_of(profile).ring_kept, 0);
	EXPECT_EQ(counter("tracked_tasks"), 0);
	EXPECT_EQ(counter("tracking_failures") > failures, has_ring());

	must_write(DEBUGFS "/failslab/probability", "0");
	EXPECT_TRUE(ring_recovers(profile));
}

SWITCH_FIXTURE(afterwards, false)

TEST_F_TIMEOUT(afterwards, nothing_has_leaked, TEST_SECONDS)
{
	kmemleak_stop_scanning();
	EXPECT_TRUE(kmemleak_is_silent());
}

int main(int argc, char **argv)
{
	const char *setting = getenv("FAULT_STRIDE");

	if (setting && (sscanf(setting, "%u", &stride) != 1 || !stride))
		ksft_exit_fail_msg("FAULT_STRIDE must be a positive number\n");
	prepare_machine();
	return test_harness_run(argc, argv);
}
