// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "lib/files.h"
#include "lib/judge.h"
#include "lib/workload.h"
#include "tabled.h"

#define RUN_OF_SAMPLES	10
/* Samples may ask the loader again, for some seconds. */
#define MAX_IDLE_RUNS	500

const struct library small_frames = { "plugin_small_frames.so", SMALL_FRAME };
const struct library large_frames = { "plugin_large_frames.so", LARGE_FRAME };
const struct library without_header = { "plugin_without_header.so", SMALL_FRAME };
const struct library huge_library = { "plugin_huge.so", SMALL_FRAME };
const struct library long_function = { "plugin_long.so", SMALL_FRAME };

struct contents contents_of(const struct library *library)
{
	int file = open(beside_program(library->name), O_RDONLY);
	struct contents contents = { .size = lseek(file, 0, SEEK_END) };

	contents.bytes = mmap(NULL, contents.size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
	if (contents.bytes == MAP_FAILED)
		die("cannot read %s", library->name);
	close(file);
	return contents;
}

Elf64_Phdr *find_segment(struct contents file, Elf64_Word type, Elf64_Off holding)
{
	const Elf64_Ehdr *header = (void *)file.bytes;
	Elf64_Phdr *segment = (void *)file.bytes + header->e_phoff;

	for (int i = 0; i < header->e_phnum; i++, segment++) {
		if (segment->p_type == type &&
		    (!holding || holding - segment->p_offset < segment->p_filesz))
			return segment;
	}
	die("the library has no segment of type %#x", type);
}

void install(const struct library *library, const char *path)
{
	struct contents contents = contents_of(library);

	write_file(path, contents.bytes, contents.size);
	munmap(contents.bytes, contents.size);
}

char *install_nth(const struct library *library, const char *directory, int number)
{
	char *path;

	if (asprintf(&path, "%s/%d.so", directory, number) < 0)
		die("out of memory");
	install(library, path);
	return path;
}

pid_t tabled_create(const struct library *library, const char *path, const char *habit)
{
	char frame_size[16];
	char *const argv[] = {
		beside_program("program_tabled"), (char *)path, frame_size, (char *)habit, NULL
	};

	snprintf(frame_size, sizeof(frame_size), "%d", library->frame_size);
	workload_forget_truths();
	return workload_create_command(argv);
}

pid_t tabled_start(const struct library *library, const char *path, const char *habit)
{
	pid_t pid = tabled_create(library, path, habit);

	workload_resume(pid);
	workload_wait_for_stop(pid);
	return pid;
}

struct perf_event_attr tabled_calls(void)
{
	struct perf_event_attr attr = getppid_calls();

	attr.wakeup_events = RUN_OF_SAMPLES;
	return attr;
}

bool loader_comes_to_rest(void)
{
	return eventually(!counter("table_reads_pending"));
}

bool becomes_exact(struct profile *profile)
{
	double deadline = seconds() + PATIENCE_SECONDS;
	unsigned int idle_runs = 0;
	struct tally tally;

	do {
		profile->nr_samples = 0;
		tally = collect(profile, 0, RUN_OF_SAMPLES);
		if (tally.verdicts[EXACT] == tally.judged)
			return true;
		idle_runs += !counter("table_reads_pending");
	} while (!tally.verdicts[WRONG] && idle_runs < MAX_IDLE_RUNS && seconds() < deadline);
	print_sample("not exact", tally.examples[WRONG] ?: tally.examples[CUT]);
	return false;
}

bool library_works(const struct library *library, const char *path)
{
	pid_t pid = tabled_start(library, path, NULL);
	struct profile *profile = profile_run(tabled_calls(), pid);
	bool works = becomes_exact(profile);

	workload_kill(pid);
	profile_close(profile);
	return works;
}
