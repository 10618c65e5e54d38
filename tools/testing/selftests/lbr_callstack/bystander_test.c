// SPDX-License-Identifier: GPL-2.0
/* The module holds nothing past a program's end, changes no file, and costs only the profiled. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "lib/files.h"
#include "lib/harness.h"
#include "tabled.h"

#define LIBRARY		"files/library.so"
#define PROGRAM		"./program"
#define ROUNDS		8
#define MANY_MAPPINGS	30000
#define IDLE_FILES	10000
#define DELAY_MS	200
#define SETTLE_US	200000
/* Of a fork, an exec and an exit. */
#define MAX_PERCENT	2

static void prepare_files(void)
{
	set_switch(true);
	enter_scratch_dir();
	if (mkdir("files", 0755))
		die("cannot make a directory");
}

static void map_as_code(const char *path)
{
	int file = open(path, O_RDONLY);

	if (mmap(NULL, PAGE_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0) == MAP_FAILED)
		die("cannot map %s", path);
	close(file);
}

static void make_mappings(unsigned int count)
{
	char *pages = mmap(NULL, count * PAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (unsigned int i = 0; i < count; i += 2) {
		if (mprotect(pages + i * PAGE_SIZE, PAGE_SIZE, PROT_READ))
			die("cannot make %u mappings", count);
	}
}

/* That disk counts whole seconds, and a file that may still change in this one is not read. */
static void install_on_disk(void)
{
	disk_mount("files");
	install(&huge_library, LIBRARY);
	sleep(1);
}

/* This takes no sample, but counts as profiling. */
static struct profile *profile_silently(pid_t target)
{
	return profile_open(event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, 1), target);
}

FIXTURE(ended) {};

FIXTURE_SETUP(ended)
{
	prepare_files();
}

FIXTURE_TEARDOWN(ended) {}

/* The workloads inherit it. On one CPU, a worker then runs only while they all sleep. */
static void outrank_workers(void)
{
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		die("cannot become a real-time task");
}

/* It stops, and is then profiled and killed while the loader looks at its many mappings. */
TEST_F(ended, program_can_be_written_at_once)
{
	char *const argv[] = { PROGRAM, "--idle", NULL };

	ASSERT_EQ(setenv("from", beside_program("bystander_test"), 1), 0);
	ASSERT_TRUE(shell("cp \"$from\" " PROGRAM));
	outrank_workers();
	for (int round = 0; round < ROUNDS; round++) {
		pid_t pid = workload_create_command(argv);
		struct profile *profile;
		int file;

		workload_resume(pid);
		workload_wait_for_stop(pid);
		profile = profile_silently(pid);
		usleep(20 << round);
		workload_kill(pid);
		file = open(PROGRAM, O_WRONLY);
		ASSERT_GE(file, 0);
		close(file);
		profile_close(profile);
	}
}

static void maps_the_library(void)
{
	map_as_code(LIBRARY);
}

/* The slow disk keeps the read going well past the program's end. */
TEST_F(ended, disk_can_be_unmounted_at_once)
{
	pid_t pid;

	SKIP_WITHOUT_DISK();
	install_on_disk();
	drop_from_page_cache(LIBRARY);
	disk_delay_reads(DELAY_MS / 4);
	pid = workload_create(maps_the_library);
	profile_silently(pid);
	ASSERT_TRUE(loader_comes_to_rest());
	workload_resume(pid);
	ASSERT_TRUE(succeeds(pid));

	ASSERT_GT(counter("table_reads_pending"), 0);
	ASSERT_EQ(umount("files"), 0);
	EXPECT_TRUE(disk_is_free());
}

FIXTURE(reading) {};

FIXTURE_SETUP(reading)
{
	prepare_files();
}

FIXTURE_TEARDOWN(reading) {}

static bool reads_as_zeroes(int file, off_t offset, size_t size)
{
	static const char zeroes[PAGE_SIZE];
	char page[PAGE_SIZE];

	for (; size; size -= PAGE_SIZE, offset += PAGE_SIZE) {
		if (pread(file, page, PAGE_SIZE, offset) != PAGE_SIZE ||
		    memcmp(page, zeroes, PAGE_SIZE))
			return false;
	}
	return true;
}

/*
 * The reader waits for the first page of a range when a hole is punched there. The punch waits
 * for that page too, gets it first for its priority, and then waits for the file's last page
 * before it frees the blocks. A reader that took no lock would bring the page back meanwhile.
 */
TEST_F(reading, brings_no_data_back_into_a_hole)
{
	struct contents library = contents_of(&huge_library);
	off_t hole = (find_segment(library, PT_GNU_EH_FRAME, 0)->p_offset & PAGE_MASK) +
		     64 * PAGE_SIZE;
	off_t last_page = library.size & PAGE_MASK;
	int file;

	SKIP_WITHOUT_DISK();
	install_on_disk();
	file = open(LIBRARY, O_RDWR);
	ASSERT_EQ(fsync(file), 0);
	ASSERT_EQ(posix_fadvise(file, hole, PAGE_SIZE, POSIX_FADV_DONTNEED), 0);
	ASSERT_EQ(posix_fadvise(file, last_page, 0, POSIX_FADV_DONTNEED), 0);
	disk_delay_reads(DELAY_MS);
	profile_silently(getpid());
	ASSERT_TRUE(loader_comes_to_rest());
	outrank_workers();

	map_as_code(LIBRARY);
	usleep(DELAY_MS / 2 * 1000);
	ASSERT_GT(counter("table_reads_pending"), 0);
	ASSERT_EQ(fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, hole,
			    library.size - hole - 100), 0);
	ASSERT_TRUE(loader_comes_to_rest());
	EXPECT_TRUE(reads_as_zeroes(file, hole, last_page - hole));
}

static bool reads_nothing_again(void)
{
	long reads;

	for (int run = 0; run < 2; run++) {
		struct profile *profile;

		/* Else the back-off would hide a second read. */
		sleep(run);
		reads = counter("table_reads");
		profile = profile_silently(ALL_TASKS);
		if (!loader_comes_to_rest())
			die("the loader does not come to rest");
		profile_close(profile);
		printf("# %ld reads\n", counter("table_reads") - reads);
	}
	return counter("table_reads") == reads;
}

TEST_F(reading, of_idle_files_happens_once)
{
	long reads = counter("table_reads");

	for (int i = 0; i < IDLE_FILES; i++) {
		char path[32];

		snprintf(path, sizeof(path), "files/%d", i);
		write_file(path, "\xc3", 1);
		map_as_code(path);
	}
	/* A file that was written in this very tick cannot be read yet. */
	usleep(20000);
	EXPECT_TRUE(reads_nothing_again());
	EXPECT_GE(counter("table_reads"), reads + IDLE_FILES);
}

FIXTURE(unprofiled) {};
FIXTURE_VARIANT(unprofiled) { unsigned int mappings, rounds; };

FIXTURE_VARIANT_ADD(unprofiled, small) { 0, 100 };
FIXTURE_VARIANT_ADD(unprofiled, with_30000_mappings) { MANY_MAPPINGS, 4 };

FIXTURE_SETUP(unprofiled)
{
	make_mappings(variant->mappings);
	pin(0, test_cpus[0]);
}

FIXTURE_TEARDOWN(unprofiled) {}

static void fork_exec_and_exit(void)
{
	pid_t pid = fork();

	if (!pid)
		_exit(execl("/bin/true", "true", NULL));
	if (!succeeds(pid))
		die("cannot run /bin/true");
}

TEST_F(unprofiled, takes_no_memory)
{
	set_switch(false);
	set_switch(true);
	fork_exec_and_exit();
	workload_create(stays_down);
	EXPECT_EQ(counter("table_reads_pending"), 0);
	EXPECT_EQ(counter("table_bytes"), 0);
}

/* All that the one CPU runs, so that workers and RCU's callbacks count. Idle time does not. */
static double instructions_with_switch(bool on, unsigned int rounds)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .config = PERF_COUNT_HW_INSTRUCTIONS,
	};
	int counting = open_unbuffered(attr, ALL_TASKS);
	uint64_t before = 0, after = 0;

	set_switch(on);
	/* The first run fills the kernel's caches. */
	for (int run = 0; run < 2; run++) {
		before = after;
		for (int round = 0; round < (run ? rounds : 1); round++)
			fork_exec_and_exit();
		usleep(SETTLE_US);
		if (read(counting, &after, sizeof(after)) != sizeof(after))
			die("cannot count instructions");
	}
	close(counting);
	return (double)(after - before) / rounds;
}

TEST_F(unprofiled, takes_no_more_instructions)
{
	double off, on;

	SKIP_UNLESS(clock_counts_instructions(), "the clock does not count instructions");
	SKIP_UNLESS(has_pmu(), "the CPU has no PMU");
	off = instructions_with_switch(false, variant->rounds);
	on = instructions_with_switch(true, variant->rounds);
	printf("# %.0f instructions with the switch off, and %+.2f%% with it on\n", off,
	       100 * (on - off) / off);
	EXPECT_LE(100 * on, (100 + MAX_PERCENT) * off);
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "--idle")) {
		make_mappings(MANY_MAPPINGS / 3);
		return raise(SIGSTOP);
	}
	prepare_any_machine();
	return test_harness_run(argc, argv);
}
