// SPDX-License-Identifier: GPL-2.0
/* The worker that maps in missing code, where files and memory are awkward. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/files.h"
#include "lib/harness.h"

#define SAMPLES		300
#define CODE		0x10000000
#define CGROUP		"/sys/fs/cgroup/pager_test"

#define OVERLAY_OF(lower)								\
	"mount -t overlay -o lowerdir=" lower ",upperdir=upper,workdir=work overlay overlay"

/* push %rax; call *%rdi; pop %rax; ret */
static const char caller[PAGE_SIZE] = "\x50\xff\xd7\x58\xc3";
static const char *code_path;

static void lose_caller(void)
{
	int file = open(code_path, O_RDONLY);

	if (madvise((void *)CODE, PAGE_SIZE, MADV_DONTNEED) ||
	    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED))
		die("cannot drop the caller's page");
	signal_self(SIGSTOP);
	for (;;)
		spin(10000);
}

static void is_called_from_file(void)
{
	void (*call)(void (*function)(void));

	map_in_code();
	call = mmap((void *)CODE, PAGE_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED,
		    open(code_path, O_RDONLY), 0);
	if (call == MAP_FAILED)
		die("cannot map %s", code_path);
	call(lose_caller);
	NO_TAIL_CALL();
}

/* It stops, with a caller whose code is in @path and no longer mapped in. */
static pid_t workload_from(const char *path)
{
	code_path = path;
	return workload_run_to_stop(is_called_from_file);
}

static bool is_in_file(uint64_t address)
{
	return address - CODE < PAGE_SIZE;
}

static bool newest_is_whole(struct profile *profile)
{
	profile_forget(profile);
	read_samples(profile, 1);
	return !has_marker(&profile->samples[0]) && shows(profile, is_in_file);
}

static bool is_served(pid_t pid)
{
	long missing = counter("cut_missing_page");
	struct profile *profile = profile_run(cycles(), pid);
	bool served = eventually(newest_is_whole(profile));

	profile_close(profile);
	workload_kill(pid);
	return served && counter("cut_missing_page") > missing;
}

static bool is_left_cut(pid_t pid)
{
	struct profile *profile = profile_run(cycles(), pid);
	long missing = counter("cut_missing_page");

	read_samples(profile, SAMPLES);
	return !newest_is_whole(profile) && counter("cut_missing_page") > missing;
}

FIXTURE(pager) {};

FIXTURE_SETUP(pager)
{
	set_switch(true);
	enter_scratch_dir();
	ASSERT_TRUE(shell("mkdir fuse lower upper work overlay"));
	ASSERT_EQ(write(creat("lower/code", 0755), caller, sizeof(caller)), sizeof(caller));
}

FIXTURE_TEARDOWN(pager) {}

TEST_F(pager, serves_overlayfs)
{
	ASSERT_TRUE(shell(OVERLAY_OF("lower")));
	EXPECT_TRUE(is_served(workload_from("overlay/code")));
}

static void stall_fuse_under(struct __test_metadata *_metadata, const char *setup, const char *path)
{
	pid_t fuse, pid;

	SKIP_WITHOUT_FUSE();
	fuse = fuse_mirror("lower", "fuse");
	ASSERT_TRUE(shell(setup));
	pid = workload_from(path);

	kill(fuse, SIGSTOP);
	EXPECT_TRUE(is_left_cut(pid));
	ASSERT_TRUE(is_served(workload_from("lower/code")))
		workload_kill(fuse);
	set_switch(false);
	workload_kill(fuse);
}

TEST_F(pager, avoids_stalled_fuse)
{
	stall_fuse_under(_metadata, "true", "fuse/code");
}

TEST_F(pager, avoids_stalled_fuse_under_overlayfs)
{
	stall_fuse_under(_metadata, OVERLAY_OF("fuse"), "overlay/code");
}

/* Its earlier pages stay charged to the root, so any new one is over the limit. */
static void put_in_full_cgroup(pid_t pid)
{
	must_write("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	if ((exists(CGROUP) && rmdir(CGROUP)) || mkdir(CGROUP, 0755) ||
	    write_number(CGROUP "/cgroup.procs", pid) || write_number(CGROUP "/memory.max", 0))
		die("cannot fill a cgroup");
}

TEST_F(pager, serves_full_cgroup)
{
	pid_t pid = workload_from("lower/code");

	put_in_full_cgroup(pid);
	EXPECT_TRUE(is_served(pid));
	EXPECT_EQ(read_field(CGROUP "/memory.events", "oom"), 0);
}

/* To map in a hole would take a new page, and for that the cgroup would kill its task. */
TEST_F(pager, leaves_holes_in_full_cgroup)
{
	pid_t pid = workload_from("lower/code");

	ASSERT_TRUE(shell("fallocate --punch-hole --length 4096 lower/code"));
	put_in_full_cgroup(pid);
	EXPECT_TRUE(is_left_cut(pid));
	EXPECT_EQ(read_field(CGROUP "/memory.events", "oom"), 0);
	workload_kill(pid);
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
