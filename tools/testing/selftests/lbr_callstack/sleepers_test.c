// SPDX-License-Identifier: GPL-2.0
/* /proc/lbr_callstack_stack gives the chain of a thread that sleeps, and leaves it asleep. */
#include <fcntl.h>
#include <sys/stat.h>

#include "lib/files.h"
#include "lib/harness.h"
#include "tabled.h"

#define STACK_FILE	"/proc/lbr_callstack_stack"
#define LIBRARY		"files/library.so"
#define MAX_FRAMES	256
#define RACES		2000

/* Return 0 or an errno. @sample's frames last until the next call. */
static int ask(int file, pid_t thread, struct sample *sample)
{
	static uint64_t frames[MAX_FRAMES];
	char text[MAX_FRAMES * 20] = {}, *next = text;

	if (write(file, text, sprintf(text, "%d\n", thread)) < 0)
		return errno;
	memset(text, 0, sizeof(text));
	if (pread(file, text, sizeof(text) - 1, 0) <= 0)
		die("cannot read " STACK_FILE);
	*sample = (struct sample){ .frames = frames };
	for (; *next && sample->nr_frames < MAX_FRAMES; next++)
		frames[sample->nr_frames++] = strtoull(next, &next, 16);
	sample->ip = frames[0];
	return 0;
}

static enum verdict verdict_when_asleep(int file, pid_t thread)
{
	struct sample sample;
	enum verdict verdict;

	if (!eventually(ask(file, thread, &sample) != EAGAIN) || ask(file, thread, &sample))
		die("thread %d has no chain", thread);
	verdict = truth_at(sample.ip) ? judge(&sample, truth_at(sample.ip)) : WRONG;
	if (verdict != EXACT)
		print_sample("not exact", &sample);
	return verdict;
}

static long status_of(pid_t pid, const char *field)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	return read_field(path, field);
}

FIXTURE(sleeper) { int file; };

/* The module starts with no table and no list of mappings. */
FIXTURE_SETUP(sleeper)
{
	set_switch(false);
	set_switch(true);
	enter_scratch_dir();
	ASSERT_EQ(mkdir("files", 0755), 0);
	self->file = open(STACK_FILE, O_RDWR);
	ASSERT_GE(self->file, 0);
}

FIXTURE_TEARDOWN(sleeper) {}

/* Its chain needs a table that has never been read, and its callers' pages are not mapped. */
TEST_F(sleeper, is_exact_at_once_and_stays_asleep)
{
	struct sample sample;
	long switches;
	pid_t pid;

	install(&small_frames, LIBRARY);
	pid = tabled_start(&small_frames, LIBRARY, "drops");
	usleep(100000);
	switches = status_of(pid, "voluntary_ctxt_switches:");
	ASSERT_EQ(ask(self->file, pid, &sample), 0);
	EXPECT_EQ(judge(&sample, truth_at(sample.ip)), EXACT);
	EXPECT_EQ(status_of(pid, "voluntary_ctxt_switches:"), switches);
}

static FRAME void reads_from_fuse(void)
{
	int file = open("fuse/file", O_RDONLY);
	char byte;

	NOTE_CHAIN();
	signal_self(SIGSTOP);
	inline_syscall(SYS_read, file, (long)&byte, 1);
	NO_TAIL_CALL();
}

TEST_F(sleeper, that_waits_for_a_stalled_file_system)
{
	pid_t server, pid;

	SKIP_WITHOUT_FUSE();
	ASSERT_EQ(mkdir("fuse", 0755), 0);
	write_file("files/file", "text", 4);
	server = fuse_mirror("files", "fuse");
	pid = workload_run_to_stop(reads_from_fuse);
	kill(server, SIGSTOP);
	workload_wait_for_stop(server);
	workload_resume(pid);
	EXPECT_EQ(verdict_when_asleep(self->file, pid), EXACT);
	workload_kill(server);
}

/* Some naps end within a look at the thread, however fast the machine is. */
static FRAME void nap_briefly(void)
{
	static unsigned int naps;
	const struct timespec nap = { .tv_nsec = 10000 << naps++ % 10 };

	NOTE_CHAIN();
	inline_syscall(SYS_nanosleep, (long)&nap, 0, 0);
	NO_TAIL_CALL();
}

/* Between its naps, it fills the same stack with other frames. */
static void naps_and_works(void)
{
	for (;;) {
		recurse(20, nap_briefly);
		relay(0, 4, brief_leaf);
	}
}

TEST_F(sleeper, that_wakes_meanwhile_has_no_false_chain)
{
	pid_t pid = workload_start(naps_and_works, 2);
	unsigned int exact = 0, refused = 0;
	struct sample sample;

	pin(0, test_cpus[1]);
	for (int race = 0; race < RACES || !exact || !refused; race++) {
		int err = ask(self->file, pid, &sample);

		ASSERT_TRUE(!err || err == EAGAIN);
		refused += !!err;
		if (err || !truth_at(sample.ip))
			continue;
		ASSERT_EQ(judge(&sample, truth_at(sample.ip)), EXACT);
		exact++;
	}
	printf("# %u exact, and %u refused\n", exact, refused);
}

TEST_F(sleeper, is_refused_with_a_reason)
{
	pid_t stopped = workload_create(stays_down), ended = workload_create(stays_down);
	struct sample sample;
	char byte;

	workload_kill(ended);
	EXPECT_EQ(ask(self->file, ended, &sample), ESRCH);
	EXPECT_EQ(ask(self->file, -1, &sample), ESRCH);
	EXPECT_EQ(ask(self->file, getpid(), &sample), EAGAIN);
	EXPECT_EQ(write_text(STACK_FILE, "one"), EINVAL);
	ASSERT_TRUE(eventually(!ask(self->file, stopped, &sample)));
	set_switch(false);
	EXPECT_EQ(ask(self->file, stopped, &sample), ENODEV);
	EXPECT_EQ(pread(self->file, &byte, 1, 0), 0);
}

static void is_denied(void)
{
	become_nobody();
	_exit(open(STACK_FILE, O_RDONLY) >= 0 || errno != EACCES);
}

TEST_F(sleeper, is_for_root_alone)
{
	pid_t pid = workload_create(is_denied);

	workload_resume(pid);
	EXPECT_TRUE(succeeds(pid));
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
