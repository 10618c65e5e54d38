// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: program_tabled LIBRARY FRAME_SIZE [HABIT]
 *
 * Calls through a build of library.S, stops, and then calls getppid() for ever.
 * It works out its own true chain, since the library's table may be of no use.
 * A HABIT is one of these:
 *
 *   drops	it first unmaps the pages of the library's code
 *   evicts	it also has the kernel reclaim them
 *   forks	a child does the work, and has none of its callers' pages
 *   serves	a hundred children do
 *   moves	it first moves a page of REPLACEMENT over that of the library's code
 *   remaps	it changes its mappings between the calls
 *
 * With EXTRA_MAPPINGS in the environment, it maps the library as code that many more times.
 */
#include <dlfcn.h>
#include <error.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/user.h>
#include <time.h>
#include <unistd.h>

#include "../lib/workload.h"
#include "tabled.h"

#define WORKERS		100

static const char *habit = "";
static struct truth truth;
static void *code_page, *other_page;

static bool has_habit(const char *name)
{
	return !strcmp(habit, name);
}

static void fork_workers(int count)
{
	while (count--) {
		if (!fork()) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			return;
		}
	}
	for (;;)
		pause();
}

static FRAME __attribute__((section("judged"))) void leaf(void *caller)
{
	const struct timespec nap = { .tv_nsec = has_habit("serves") ? 50000000 : 1000000 };
	bool remaps = has_habit("remaps");

	truth.callers[0] = (uintptr_t)__builtin_return_address(0);
	truth.callers[1] = (uintptr_t)caller;
	truth_write(&truth);
	if (has_habit("evicts"))
		madvise(code_page, PAGE_SIZE, MADV_PAGEOUT);
	if (has_habit("drops") || has_habit("evicts"))
		madvise(code_page, PAGE_SIZE, MADV_DONTNEED);
	signal_self(SIGSTOP);
	if (other_page)
		mremap(other_page, PAGE_SIZE, PAGE_SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, code_page);
	if (has_habit("forks") || has_habit("serves"))
		fork_workers(has_habit("forks") ? 1 : WORKERS);

	for (;;) {
		inline_syscall(SYS_getppid, 0, 0, 0);
		if (remaps)
			munmap(mmap(NULL, PAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
			       PAGE_SIZE);
		inline_syscall(SYS_nanosleep, (long)&nap, 0, 0);
	}
}

static FRAME void *return_address(void)
{
	return __builtin_return_address(0);
}

static FRAME void *decoy(void)
{
	void *address = return_address();

	NO_TAIL_CALL();
	return address;
}

static FRAME void enter(void (*through)(void (*leaf)(void *), long, void *), long frame_size)
{
	truth_trace(&truth);
	memmove(truth.callers + 2, truth.callers, truth.nr * sizeof(*truth.callers));
	truth.nr += 2;
	truth.start = (uintptr_t)leaf_start;
	truth.end = (uintptr_t)leaf_end;
	through(leaf, frame_size, decoy());
	NO_TAIL_CALL();
}

static void map_again(const char *path, int times)
{
	int file = open(path, O_RDONLY);

	while (times--) {
		if (mmap(NULL, PAGE_SIZE, PROT_EXEC, MAP_PRIVATE, file, 0) == MAP_FAILED)
			error(2, 0, "cannot map %s again", path);
	}
	close(file);
}

int main(int argc, char **argv)
{
	void *library = argc > 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
	char *through;
	Dl_info object;

	if (!library)
		error(2, 0, "%s", argc > 2 ? dlerror() : "too few arguments");
	if (argc > 3)
		habit = argv[3];
	map_again(argv[1], atoi(getenv("EXTRA_MAPPINGS") ?: "0"));

	/* Not the first, and not the last. */
	through = (char *)dlsym(library, "through") +
		  *(int *)dlsym(library, "nr_functions") * 2 / 3 * THROUGH_SIZE;
	code_page = (void *)((uintptr_t)through & PAGE_MASK);
	if (has_habit("moves") && dladdr(through, &object))
		other_page = mmap(NULL, PAGE_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE,
				  open(REPLACEMENT, O_RDONLY), code_page - object.dli_fbase);
	enter((void *)through, atol(argv[2]));
	return 1;
}
