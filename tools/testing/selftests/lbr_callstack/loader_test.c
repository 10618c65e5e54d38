// SPDX-License-Identifier: GPL-2.0
/* Reading unwind tables leaves processes, files and mounts alone, and takes bounded memory. */
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "lib/files.h"
#include "lib/harness.h"
#include "tabled.h"

#define LIBRARY		"files/library.so"
#define CGROUP		"/sys/fs/cgroup/lbr_callstack_test"
#define SAMPLES		100
#define STALLED_FILES	20
#define MAX_FILES	200
#define MIB		(1024 * 1024)

static void prepare_files(void)
{
	set_switch(true);
	enter_scratch_dir();
	if (!shell("mkdir files other empty overlay && mount -t tmpfs files files"))
		die("cannot make directories");
}

static long status_of(pid_t pid, const char *file, const char *field)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, file);
	return read_field(path, field);
}

FIXTURE(alone) {};

FIXTURE_SETUP(alone)
{
	prepare_files();
}

FIXTURE_TEARDOWN(alone) {}

TEST_F(alone, no_page_is_mapped_into_the_process)
{
	struct profile *profile;
	long resident;
	pid_t pid;

	install(&small_frames, LIBRARY);
	pid = tabled_start(&small_frames, LIBRARY, "drops");
	resident = status_of(pid, "smaps_rollup", "Rss:");
	profile = profile_run(tabled_calls(), pid);
	EXPECT_TRUE(becomes_exact(profile));
	read_samples(profile, SAMPLES);
	EXPECT_EQ(status_of(pid, "smaps_rollup", "Rss:"), resident);
}

/* The code is neither mapped nor in the page cache, so the table has to be trusted. */
TEST_F(alone, code_that_is_only_on_disk)
{
	pid_t pid;

	SKIP_WITHOUT_DISK();
	disk_mount("files");
	install(&small_frames, LIBRARY);
	pid = tabled_start(&small_frames, LIBRARY, "drops");
	drop_from_page_cache(LIBRARY);
	EXPECT_TRUE(becomes_exact(profile_run(tabled_calls(), pid)));
}

/* All but the ELF header becomes a hole: the code, and the tables. */
TEST_F(alone, no_hole_is_filled)
{
	struct stat before, after;
	struct profile *profile;
	pid_t pid;

	install(&small_frames, LIBRARY);
	pid = tabled_start(&small_frames, LIBRARY, NULL);
	ASSERT_EQ(fallocate(open(LIBRARY, O_WRONLY), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			    PAGE_SIZE, contents_of(&small_frames).size), 0);
	ASSERT_EQ(stat(LIBRARY, &before), 0);
	profile = profile_run(tabled_calls(), pid);
	EXPECT_TRUE(chains_are_true(profile, 1));
	ASSERT_TRUE(loader_comes_to_rest());
	ASSERT_EQ(stat(LIBRARY, &after), 0);
	EXPECT_EQ(after.st_blocks, before.st_blocks);
}

static long free_blocks(void)
{
	struct statfs files;

	if (statfs("files", &files))
		die("cannot ask for free space");
	return files.f_bfree;
}

TEST_F(alone, deleted_file_gives_back_its_space)
{
	long before = free_blocks();

	install(&small_frames, LIBRARY);
	ASSERT_TRUE(library_works(&small_frames, LIBRARY));
	ASSERT_TRUE(loader_comes_to_rest());
	ASSERT_EQ(unlink(LIBRARY), 0);
	EXPECT_TRUE(eventually(free_blocks() == before));
}

TEST_F(alone, no_mount_or_disk_stays_busy)
{
	SKIP_WITHOUT_DISK();
	disk_mount("files");
	install(&small_frames, LIBRARY);
	ASSERT_TRUE(shell("mount -t overlay -o lowerdir=files:empty layers overlay"));
	ASSERT_TRUE(library_works(&small_frames, "overlay/library.so"));
	ASSERT_TRUE(loader_comes_to_rest());
	EXPECT_EQ(umount("overlay"), 0);
	EXPECT_EQ(umount("files"), 0);
	EXPECT_TRUE(eventually(!disk_exists()));
}

/* A test that failed may have left it stalled. */
static void resume_disk(void)
{
	if (disk_exists())
		disk_stall(false);
}

FIXTURE(stalled) { pid_t server; };
FIXTURE_VARIANT(stalled) { bool fuse, overlay; };

FIXTURE_VARIANT_ADD(stalled, disk) {};
FIXTURE_VARIANT_ADD(stalled, fuse) { .fuse = true };
FIXTURE_VARIANT_ADD(stalled, fuse_under_overlayfs) { .fuse = true, .overlay = true };

FIXTURE_SETUP(stalled)
{
	if (variant->fuse)
		SKIP_WITHOUT_FUSE();
	else
		SKIP_WITHOUT_DISK();
	prepare_files();
	if (variant->fuse)
		self->server = fuse_mirror("other", "files");
	else
		disk_mount("files");
	if (variant->overlay)
		ASSERT_TRUE(shell("mount -t overlay -o lowerdir=files:empty layers overlay"));
}

FIXTURE_TEARDOWN(stalled)
{
	if (self->server)
		workload_kill(self->server);
	resume_disk();
}

static void turns_the_switch_off_and_on(void)
{
	set_switch(false);
	set_switch(true);
}

static pid_t stalled_pid;

static void reads_its_arguments(void)
{
	char path[64], first;

	snprintf(path, sizeof(path), "/proc/%d/cmdline", stalled_pid);
	if (read(open(path, O_RDONLY), &first, 1) != 1)
		die("cannot read %s", path);
}

/* In a child, since it may wait where no signal ends it. */
static bool finishes(void (*function)(void))
{
	pid_t pid = workload_create(function);
	int status;

	workload_resume(pid);
	return eventually(waitpid(pid, &status, WNOHANG)) && !status;
}

TEST_F(stalled, delays_nothing)
{
	pid_t pids[STALLED_FILES];
	struct profile *profile;

	for (int i = 0; i < STALLED_FILES; i++) {
		char path[64];

		install_nth(&small_frames, variant->fuse ? "other" : "files", i);
		snprintf(path, sizeof(path), "%s/%d.so", variant->overlay ? "overlay" : "files", i);
		pids[i] = tabled_start(&small_frames, path, "remaps");
		drop_from_page_cache(path);
	}
	if (variant->fuse)
		kill(self->server, SIGSTOP);
	else
		disk_stall(true);

	for (int i = 0; i < STALLED_FILES; i++)
		profile = profile_open(tabled_calls(), pids[i]);
	stalled_pid = pids[STALLED_FILES - 1];
	workload_resume(stalled_pid);
	EXPECT_TRUE(chains_are_true(profile, 1));
	EXPECT_TRUE(finishes(reads_its_arguments));
	kill(stalled_pid, SIGSTOP);
	/* Else the test shows nothing. FUSE is not read at all. */
	EXPECT_EQ(counter("table_reads_pending") > 0, !variant->fuse);

	install(&small_frames, "healthy.so");
	EXPECT_TRUE(library_works(&small_frames, "./healthy.so"));
	EXPECT_TRUE(finishes(turns_the_switch_off_and_on));
	EXPECT_TRUE(library_works(&small_frames, "./healthy.so"));
	if (variant->fuse)
		return;

	for (int i = 0; i < STALLED_FILES; i++)
		kill(pids[i], SIGKILL);
	for (int i = 0; i < STALLED_FILES; i++)
		EXPECT_TRUE(eventually(waitpid(pids[i], NULL, WNOHANG)));
	disk_stall(false);
	EXPECT_TRUE(loader_comes_to_rest());
	EXPECT_TRUE(eventually(!umount("files")));
}

FIXTURE(memory) {};

FIXTURE_SETUP(memory)
{
	set_switch(false);
	prepare_files();
}

FIXTURE_TEARDOWN(memory)
{
	rmdir(CGROUP);
}

TEST_F(memory, is_given_back_when_the_switch_goes_off)
{
	install(&small_frames, LIBRARY);
	ASSERT_TRUE(library_works(&small_frames, LIBRARY));
	ASSERT_GT(counter("table_bytes"), 0);
	ASSERT_GT(counter("table_files"), 0);
	set_switch(false);
	EXPECT_TRUE(eventually(!counter("table_bytes") && !counter("table_files")));
}

/* Dropping the caches runs the shrinkers as pressure does. The process goes on being sampled. */
TEST_F(memory, is_given_back_under_pressure)
{
	struct profile *profile;
	long held;
	pid_t pid;

	install(&huge_library, LIBRARY);
	pid = tabled_start(&huge_library, LIBRARY, NULL);
	profile = profile_run(tabled_calls(), pid);
	ASSERT_TRUE(becomes_exact(profile));
	kill(pid, SIGSTOP);
	ASSERT_TRUE(loader_comes_to_rest());
	held = counter("table_bytes");

	EXPECT_TRUE(eventually(!write_text("/proc/sys/vm/drop_caches", "2") &&
			       counter("table_bytes") < held / 2));
	profile_forget(profile);
	workload_resume(pid);
	EXPECT_TRUE(becomes_exact(profile));
}

static pid_t start_in_cgroup(const struct library *library)
{
	pid_t pid = tabled_create(library, LIBRARY, NULL);

	install(library, LIBRARY);
	must_write("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	if ((exists(CGROUP) && !eventually(!rmdir(CGROUP))) || mkdir(CGROUP, 0755) ||
	    write_number(CGROUP "/cgroup.procs", pid))
		die("cannot make a cgroup");
	workload_resume(pid);
	workload_wait_for_stop(pid);
	return pid;
}

#define SKIP_WITHOUT_CGROUPS()								\
	SKIP_UNLESS(shell("grep -qsw memory /sys/fs/cgroup/cgroup.controllers"),	\
		    "cgroup2 has no memory controller")

/* The profiler is outside. The file's pages are charged to it already, as it wrote them. */
TEST_F(memory, is_charged_to_no_cgroup)
{
	long charged, tables;
	pid_t pid;

	SKIP_WITHOUT_CGROUPS();
	pid = start_in_cgroup(&huge_library);
	charged = -read_number(CGROUP "/memory.current");
	tables = -counter("table_bytes");

	ASSERT_TRUE(becomes_exact(profile_run(tabled_calls(), pid)));
	charged += read_number(CGROUP "/memory.current");
	tables += counter("table_bytes");
	printf("# %ld bytes of tables, %ld charged\n", tables, charged);
	ASSERT_GT(tables, 4 * MIB);
	/* Each CPU charges up to 256 KiB ahead for the process's own faults. */
	EXPECT_LE(charged, MIB / 2);
	workload_kill(pid);
}

/* The table is many times larger than the room that @limit leaves. The process stays stopped. */
static void expect_table_beyond(struct __test_metadata *_metadata, const char *limit,
				const char *event)
{
	pid_t pid = start_in_cgroup(&huge_library);
	struct profile *profile;

	ASSERT_EQ(write_number(limit, read_number(CGROUP "/memory.current") + MIB / 2), 0);
	profile = profile_open(tabled_calls(), pid);
	ASSERT_TRUE(loader_comes_to_rest());
	EXPECT_GT(counter("table_bytes"), 4 * MIB);
	EXPECT_EQ(read_field(CGROUP "/memory.events", event), 0);
	workload_resume(pid);
	EXPECT_TRUE(becomes_exact(profile));
	workload_kill(pid);
}

TEST_F(memory, makes_no_cgroup_reclaim)
{
	SKIP_WITHOUT_CGROUPS();
	expect_table_beyond(_metadata, CGROUP "/memory.max", "max");
}

TEST_F(memory, throttles_no_cgroup)
{
	SKIP_WITHOUT_CGROUPS();
	expect_table_beyond(_metadata, CGROUP "/memory.high", "high");
}

FIXTURE(cap) {};

FIXTURE_SETUP(cap)
{
	SKIP_UNLESS(!is_built_in(), "lbr_callstack is built in");
	ASSERT_TRUE(eventually(!unload_module()));
	ASSERT_TRUE(shell("modprobe lbr_callstack table_limit_mib=1"));
	prepare_files();
}

FIXTURE_TEARDOWN(cap)
{
	EXPECT_TRUE(eventually(!unload_module()));
	EXPECT_TRUE(shell("modprobe lbr_callstack"));
}

static bool is_within_the_cap(void)
{
	return counter("table_bytes") <= MIB;
}

TEST_F(cap, holds_less_code_than_the_machine_runs)
{
	long files, each;

	EXPECT_EQ(counter("table_limit_bytes"), MIB);
	ASSERT_TRUE(library_works(&small_frames, install_nth(&small_frames, "files", 0)));
	each = -counter("table_bytes");
	ASSERT_TRUE(library_works(&small_frames, install_nth(&small_frames, "files", 1)));
	each += counter("table_bytes");
	ASSERT_GT(each, 2 * MIB / MAX_FILES);
	files = 2 * MIB / each;
	printf("# %ld files of %ld bytes each\n", files, each);

	for (int i = 2; i < files; i++) {
		ASSERT_TRUE(library_works(&small_frames, install_nth(&small_frames, "files", i)));
		ASSERT_TRUE(is_within_the_cap());
	}
	EXPECT_TRUE(library_works(&small_frames, "files/0.so"));
}

/* Only what fits is read ahead, and what did not fit is not tried again for each event. */
TEST_F(cap, is_less_than_what_idle_processes_map)
{
	long reads = 0;
	pid_t idle;

	for (int i = 0; i < MAX_FILES / 4; i++) {
		int file = open(install_nth(&small_frames, "files", i), O_RDONLY);

		ASSERT_NE(mmap(NULL, PAGE_SIZE, PROT_EXEC, MAP_PRIVATE, file, 0), MAP_FAILED);
	}
	idle = workload_create(stays_down);
	for (int run = 0; run < 2; run++) {
		sleep(1);
		reads = counter("table_reads");
		profile_close(profile_open(tabled_calls(), idle));
		ASSERT_TRUE(loader_comes_to_rest());
	}
	EXPECT_GT(counter("table_bytes"), MIB / 2);
	EXPECT_TRUE(is_within_the_cap());
	EXPECT_EQ(counter("table_reads"), reads);
}

/* Its chains may stay cut. It must neither be read for ever, nor keep others from their tables. */
TEST_F(cap, is_less_than_one_library)
{
	struct profile *profile;
	long reads;
	pid_t pid;

	install(&huge_library, LIBRARY);
	pid = tabled_start(&huge_library, LIBRARY, NULL);
	profile = profile_run(tabled_calls(), pid);
	EXPECT_TRUE(chains_are_true(profile, 1));
	ASSERT_TRUE(loader_comes_to_rest());
	EXPECT_TRUE(is_within_the_cap());

	reads = counter("table_reads");
	profile_forget(profile);
	read_samples(profile, SAMPLES);
	EXPECT_LE(counter("table_reads"), reads + SAMPLES / 10);
	install(&small_frames, "small.so");
	EXPECT_TRUE(library_works(&small_frames, "./small.so"));
}

int main(int argc, char **argv)
{
	prepare_any_machine();
	atexit(resume_disk);
	return test_harness_run(argc, argv);
}
