// SPDX-License-Identifier: GPL-2.0
/* A file's unwind table is read early and once, serves everyone, and is never stale. */
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>

#include "lib/bpf.h"
#include "lib/files.h"
#include "lib/harness.h"
#include "tabled.h"

#define LIBRARY		"files/library.so"
#define FIRST_SAMPLES	10
#define WORKER_SAMPLES	500
#define MUTANTS		30
#define PROGRAM_HEADERS	40
#define CHANGES		100
/* The waits between reads double, from a quarter of a second up to 32 seconds. */
#define MAX_READS	8

#define OVERLAY(name)									\
	"mkdir " name " " name ".upper " name ".work && mount -t overlay layers " name	\
	" -o lowerdir=files,upperdir=" name ".upper,workdir=" name ".work"

static void prepare_files(void)
{
	set_switch(true);
	enter_scratch_dir();
	if (mkdir("files", 0755))
		die("cannot make a directory");
}

/* Resume the stopped workload. Not one chain may be cut. */
static bool is_exact_at_once(struct profile *profile, pid_t pid, unsigned int samples)
{
	struct tally tally;

	workload_resume(pid);
	tally = collect(profile, 0, samples);
	workload_kill(pid);
	profile_close(profile);
	if (tally.verdicts[EXACT] == tally.judged)
		return true;
	printf("# %u of %u are exact\n", tally.verdicts[EXACT], tally.judged);
	print_sample("not exact", tally.examples[WRONG] ?: tally.examples[CUT]);
	return false;
}

/* As "perf record PROGRAM" does it: the event comes before the exec. */
static struct profile *run_to_first_sample(pid_t pid, pid_t target)
{
	struct profile *profile = profile_open(tabled_calls(), target);

	workload_resume(pid);
	workload_wait_for_stop(pid);
	return profile;
}

FIXTURE(early) {};

FIXTURE_SETUP(early)
{
	prepare_files();
	install(&small_frames, LIBRARY);
}

FIXTURE_TEARDOWN(early) {}

TEST_F(early, when_a_profiled_task_maps_the_file)
{
	pid_t pid = tabled_create(&small_frames, LIBRARY, NULL);
	struct profile *profile = run_to_first_sample(pid, pid);

	ASSERT_TRUE(loader_comes_to_rest());
	EXPECT_TRUE(is_exact_at_once(profile, pid, FIRST_SAMPLES));
}

TEST_F(early, when_any_task_maps_it_under_a_cpu_wide_event)
{
	pid_t pid = tabled_create(&small_frames, LIBRARY, NULL);
	struct profile *profile = run_to_first_sample(pid, ALL_TASKS);

	ASSERT_TRUE(loader_comes_to_rest());
	EXPECT_TRUE(is_exact_at_once(profile, pid, FIRST_SAMPLES));
}

/* The program takes no stack, so nothing but its being there can have the table read. */
TEST_F(early, when_any_task_maps_it_under_a_bpf_program)
{
	long bytes;

	ASSERT_TRUE(stack_takers_add(stack_takers_create(), "syscalls/sys_enter_getppid"));
	install(&huge_library, LIBRARY);
	ASSERT_TRUE(loader_comes_to_rest());
	bytes = counter("table_bytes");
	tabled_start(&huge_library, LIBRARY, NULL);
	ASSERT_TRUE(loader_comes_to_rest());
	EXPECT_GT(counter("table_bytes"), bytes + contents_of(&huge_library).size / 4);
}

TEST_F(early, when_an_event_opens)
{
	pid_t pid = tabled_start(&small_frames, LIBRARY, NULL);
	struct profile *profile = profile_open(tabled_calls(), pid);

	ASSERT_TRUE(loader_comes_to_rest());
	EXPECT_TRUE(is_exact_at_once(profile, pid, FIRST_SAMPLES));
}

TEST_F(early, never_for_a_task_that_nobody_profiles)
{
	long reads;

	/* An earlier test's BPF program is unloaded only some time after that has ended. */
	set_switch(false);
	set_switch(true);
	reads = counter("table_reads");
	tabled_start(&small_frames, LIBRARY, NULL);
	ASSERT_TRUE(loader_comes_to_rest());
	EXPECT_EQ(counter("table_reads"), reads);
}

FIXTURE(seen_before) {};

FIXTURE_SETUP(seen_before)
{
	prepare_files();
	install(&small_frames, LIBRARY);
}

FIXTURE_TEARDOWN(seen_before) {}

/* The second process gets no time for the loader, and needs none. */
static void expect_shared(struct __test_metadata *_metadata, const char *path, const char *habit,
			  unsigned int samples)
{
	pid_t pid = tabled_create(&small_frames, path, habit);
	struct profile *profile = profile_open(tabled_calls(), pid);
	long reads;

	/* Until its exec it maps this program, which may not have been read yet. */
	ASSERT_TRUE(loader_comes_to_rest());
	reads = counter("table_reads");
	workload_resume(pid);
	workload_wait_for_stop(pid);
	/* On PREEMPT_RT, a forked child's chains are cut until the loader has had its turn. */
	if (habit && is_real_time_kernel()) {
		workload_resume(pid);
		EXPECT_TRUE(chains_are_exact(profile, 0));
	} else {
		EXPECT_TRUE(is_exact_at_once(profile, pid, samples));
	}
	EXPECT_EQ(counter("table_reads"), reads);
}

TEST_F(seen_before, by_another_process)
{
	ASSERT_TRUE(library_works(&small_frames, LIBRARY));
	expect_shared(_metadata, LIBRARY, NULL, FIRST_SAMPLES);
}

TEST_F(seen_before, in_another_mount_namespace)
{
	ASSERT_TRUE(library_works(&small_frames, LIBRARY));
	ASSERT_EQ(unshare(CLONE_NEWNS), 0);
	ASSERT_TRUE(shell("mkdir bound && mount --bind files bound"));
	expect_shared(_metadata, "bound/library.so", NULL, FIRST_SAMPLES);
}

TEST_F(seen_before, in_another_container_of_the_same_layer)
{
	ASSERT_TRUE(shell(OVERLAY("first") " && " OVERLAY("second")));
	ASSERT_TRUE(library_works(&small_frames, "first/library.so"));
	expect_shared(_metadata, "second/library.so", NULL, FIRST_SAMPLES);
}

/* An absent page needs the list of mappings, which the opening of an event asks for. */
TEST_F(seen_before, with_its_code_unmapped)
{
	struct profile *profile;
	long reads;
	pid_t pid;

	ASSERT_TRUE(library_works(&small_frames, LIBRARY));
	ASSERT_TRUE(loader_comes_to_rest());
	reads = counter("table_reads");
	pid = tabled_start(&small_frames, LIBRARY, "drops");
	profile = profile_open(tabled_calls(), pid);
	ASSERT_TRUE(loader_comes_to_rest());
	EXPECT_TRUE(is_exact_at_once(profile, pid, FIRST_SAMPLES));
	EXPECT_EQ(counter("table_reads"), reads);
}

TEST_F(seen_before, in_a_forked_child)
{
	ASSERT_TRUE(library_works(&small_frames, LIBRARY));
	expect_shared(_metadata, LIBRARY, "forks", FIRST_SAMPLES);
}

TEST_F(seen_before, in_100_workers)
{
	ASSERT_TRUE(library_works(&small_frames, LIBRARY));
	expect_shared(_metadata, LIBRARY, "serves", WORKER_SAMPLES);
}

FIXTURE(mappings) {};

FIXTURE_SETUP(mappings)
{
	prepare_files();
	install(&small_frames, LIBRARY);
}

FIXTURE_TEARDOWN(mappings) {}

/* The extra ones lie below the libraries, so a list that is cut short lacks the libraries. */
TEST_F(mappings, in_thousands_in_a_forked_child)
{
	setenv("EXTRA_MAPPINGS", "3000", 1);
	EXPECT_TRUE(becomes_exact(profile_run(tabled_calls(),
					      tabled_start(&small_frames, LIBRARY, "forks"))));
}

TEST_F(mappings, beyond_the_limit_of_a_list)
{
	setenv("EXTRA_MAPPINGS", "17000", 1);
	EXPECT_TRUE(library_works(&small_frames, LIBRARY));
}

FIXTURE(format) {};

FIXTURE_SETUP(format)
{
	prepare_files();
}

FIXTURE_TEARDOWN(format) {}

TEST_F(format, without_eh_frame_hdr)
{
	install(&without_header, LIBRARY);
	EXPECT_TRUE(library_works(&without_header, LIBRARY));
}

TEST_F(format, of_150000_functions)
{
	install(&huge_library, LIBRARY);
	EXPECT_TRUE(library_works(&huge_library, LIBRARY));
	printf("# %ld bytes of tables\n", counter("table_bytes"));
}

TEST_F(format, of_a_function_with_40000_rows)
{
	install(&long_function, LIBRARY);
	EXPECT_TRUE(library_works(&long_function, LIBRARY));
}

/* The headers move to the end of the file, behind empty ones. */
TEST_F(format, with_40_program_headers)
{
	struct contents library = contents_of(&small_frames);
	size_t size = library.size + PROGRAM_HEADERS * sizeof(Elf64_Phdr);
	Elf64_Ehdr *header = memcpy(calloc(1, size), library.bytes, library.size);
	size_t used = header->e_phnum * sizeof(Elf64_Phdr);

	memcpy((char *)header + size - used, library.bytes + header->e_phoff, used);
	header->e_phoff = library.size;
	header->e_phnum = PROGRAM_HEADERS;
	write_file(LIBRARY, header, size);
	EXPECT_TRUE(library_works(&small_frames, LIBRARY));
}

/* Spoil only what the dynamic linker does not read. */
static void mutate(struct contents file, unsigned int seed)
{
	static const uint32_t edges[] = { 0, 1, 0x7fffffff, 0x80000000, 0xfffffff0, 0xffffffff };
	Elf64_Phdr *index = find_segment(file, PT_GNU_EH_FRAME, 0);
	const Elf64_Phdr *tables = find_segment(file, PT_LOAD, index->p_offset);
	const size_t words = tables->p_filesz / sizeof(uint32_t);
	uint32_t *word = (void *)file.bytes + tables->p_offset;
	Elf64_Ehdr *header = (void *)file.bytes;

	srandom(seed);
	switch (seed % 5) {
	case 0:
		/* The index's version, its pointer to .eh_frame, or its count. */
		word[seed / 5 % 3] = edges[random() % ARRAY_SIZE(edges)];
		break;
	case 1:
		index->p_offset = edges[random() % ARRAY_SIZE(edges)];
		index->p_vaddr = index->p_offset;
		index->p_filesz = -random();
		break;
	case 2:
		index->p_type = PT_NULL;
		header->e_shoff += random() % 128;
		header->e_shnum = random();
		break;
	case 3:
		for (size_t i = 3; i < words; i += 1 + random() % 16)
			word[i] = edges[random() % ARRAY_SIZE(edges)];
		break;
	default:
		for (size_t i = 3; i < words; i += 1 + random() % 8)
			((char *)&word[i])[random() % 4] = random();
	}
}

/* A table that still parses may lie about its own program, so the chains are not judged. */
TEST_F(format, malformed_does_no_harm)
{
	for (unsigned int seed = 0; seed < MUTANTS; seed++) {
		struct contents mutant = contents_of(&small_frames);
		const char *path = install_nth(&small_frames, "files", seed);
		struct profile *profile;
		pid_t pid;

		mutate(mutant, seed);
		write_file(path, mutant.bytes, mutant.size);
		pid = tabled_start(&small_frames, path, NULL);
		profile = profile_open(tabled_calls(), pid);
		ASSERT_TRUE(loader_comes_to_rest());
		workload_resume(pid);
		read_samples(profile, FIRST_SAMPLES);
		ASSERT_FALSE(shows(profile, is_kernel_address));
		workload_kill(pid);
		profile_close(profile);
	}
	EXPECT_LE(counter("table_bytes"), counter("table_limit_bytes"));
	install(&small_frames, LIBRARY);
	EXPECT_TRUE(library_works(&small_frames, LIBRARY));
}

FIXTURE(changed) { const char *path; };
FIXTURE_VARIANT(changed) { bool on_disk, on_overlay; };

FIXTURE_VARIANT_ADD(changed, tmpfs) {};
FIXTURE_VARIANT_ADD(changed, ext4) { .on_disk = true };
FIXTURE_VARIANT_ADD(changed, overlayfs) { .on_overlay = true };

/* The module has the first build's table. The second has the same size and the same code. */
FIXTURE_SETUP(changed)
{
	if (variant->on_disk)
		SKIP_WITHOUT_DISK();
	prepare_files();
	if (variant->on_disk)
		disk_mount("files");
	install(&small_frames, LIBRARY);
	ASSERT_EQ(contents_of(&small_frames).size, contents_of(&large_frames).size);
	ASSERT_TRUE(!variant->on_overlay || shell(OVERLAY("overlay")));
	self->path = variant->on_overlay ? "overlay/library.so" : LIBRARY;
	ASSERT_TRUE(library_works(&small_frames, self->path));
}

FIXTURE_TEARDOWN(changed) {}

/* As "rsync --inplace --times" does. */
TEST_F(changed, rewritten_in_place)
{
	struct contents new = contents_of(&large_frames);
	int file = open(self->path, O_WRONLY);
	struct stat old;

	ASSERT_EQ(fstat(file, &old), 0);
	ASSERT_EQ(write(file, new.bytes, new.size), new.size);
	ASSERT_EQ(futimens(file, (struct timespec []){ old.st_atim, old.st_mtim }), 0);
	close(file);
	EXPECT_TRUE(library_works(&large_frames, self->path));
}

/* Where a page is read before it is written, tmpfs updates no timestamp. */
TEST_F(changed, rewritten_through_a_mapping)
{
	struct contents new = contents_of(&large_frames);
	int file = open(self->path, O_RDWR);
	char *bytes = mmap(NULL, new.size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	ASSERT_NE(bytes, MAP_FAILED);
	ASSERT_NE(memcmp(bytes, new.bytes, new.size), 0);
	for (size_t i = 0; i < new.size; i++) {
		if (bytes[i] != new.bytes[i])
			bytes[i] = new.bytes[i];
	}
	munmap(bytes, new.size);
	close(file);
	EXPECT_TRUE(library_works(&large_frames, self->path));
}

TEST_F(changed, truncated_and_written)
{
	install(&large_frames, self->path);
	EXPECT_TRUE(library_works(&large_frames, self->path));
}

/* ext4 gives the new file the old one's number. */
TEST_F(changed, deleted_and_created)
{
	ASSERT_EQ(unlink(self->path), 0);
	install(&large_frames, self->path);
	EXPECT_TRUE(library_works(&large_frames, self->path));
}

/* As a package manager does. The running process keeps the old file, and its table. */
TEST_F(changed, replaced_under_a_process)
{
	pid_t old = tabled_start(&small_frames, self->path, NULL);
	struct profile *profile = profile_run(tabled_calls(), old);
	const char *new = install_nth(&large_frames, variant->on_overlay ? "overlay" : "files", 0);

	ASSERT_EQ(rename(new, self->path), 0);
	profile_forget(profile);
	EXPECT_TRUE(becomes_exact(profile));
	kill(old, SIGSTOP);
	EXPECT_TRUE(library_works(&large_frames, self->path));
}

/* The code stays, and the new table is lost. The old one must not stand in for it. */
TEST_F(changed, truncated_under_a_process)
{
	struct contents new = contents_of(&large_frames);
	struct profile *profile;
	pid_t pid;

	install(&large_frames, self->path);
	pid = tabled_start(&large_frames, self->path, NULL);
	ASSERT_EQ(truncate(self->path, find_segment(new, PT_GNU_EH_FRAME, 0)->p_offset), 0);
	profile = profile_run(tabled_calls(), pid);
	EXPECT_TRUE(chains_are_true(profile, 1));
	EXPECT_TRUE(loader_comes_to_rest());
}

/* Return how often @path was read, while it is in use and @change comes again and again. */
static long reads_under(void (*change)(const char *path), const char *path, struct tally *tally)
{
	struct profile *profile = profile_run(tabled_calls(),
					      tabled_start(&small_frames, path, NULL));
	long reads;

	if (!becomes_exact(profile) || !loader_comes_to_rest())
		die("the library does not work");
	reads = counter("table_reads");
	profile_forget(profile);
	for (int i = 0; i < CHANGES; i++) {
		change(path);
		read_samples(profile, profile->nr_samples + FIRST_SAMPLES);
	}
	*tally = tally_of(profile);
	return counter("table_reads") - reads;
}

static void relink(const char *path)
{
	if (link(path, "files/link") || unlink("files/link") || chmod(path, 0755))
		die("cannot link %s", path);
}

static void touch(const char *path)
{
	if (utimensat(AT_FDCWD, path, NULL, 0))
		die("cannot set the times of %s", path);
}

TEST_F(changed, in_its_links_alone_keeps_its_table)
{
	struct tally tally;

	EXPECT_EQ(reads_under(relink, LIBRARY, &tally), 0);
	EXPECT_EQ(tally.verdicts[EXACT], tally.judged);
}

TEST_F(changed, all_the_time_is_seldom_read)
{
	struct tally tally;

	EXPECT_LE(reads_under(touch, LIBRARY, &tally), MAX_READS);
	EXPECT_TRUE(none_is_wrong(tally));
}

SWITCH_FIXTURE(moved, true)

/* The first library's table does not fit the frame. The page that takes its place is absent. */
TEST_F(moved, over_another_file)
{
	struct profile *profile;
	pid_t pid;

	SKIP_UNLESS(shell("grep -qw mremap_userfaultfd_prep /proc/kallsyms"),
		    "the kernel has no userfaultfd");
	prepare_files();
	install(&large_frames, LIBRARY);
	install(&small_frames, REPLACEMENT);
	pid = tabled_start(&small_frames, LIBRARY, "moves");
	profile = profile_open(tabled_calls(), pid);
	ASSERT_TRUE(loader_comes_to_rest());
	workload_resume(pid);
	EXPECT_TRUE(becomes_exact(profile));
}

int main(int argc, char **argv)
{
	prepare_any_machine();
	return test_harness_run(argc, argv);
}
