// SPDX-License-Identifier: GPL-2.0
/* What one process or user can learn about another, or do to its chains. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "lib/harness.h"

#define SAMPLES		300
#define SECRET_CODE	0x10000000
#define OWN_CODE	0x20000000
#define SHARED_CODE	0x30000000
#define CALL_OFFSET	64
#define DECOY		0x40000000
#define USER_32_CS	0x23
#define SETUID_COPY	SCRATCH_DIR "/setuid"

/* call 1f; int3; 1: */
#define DESCEND		"\xe8\x01\x00\x00\x00\xcc"
#define CALL_RDI	"\xff\xd7"
#define JUMP_TO_RDI	"\xff\xe7"

static bool is_secret(uint64_t address)
{
	return address - SECRET_CODE < PAGE_SIZE;
}

static bool is_own(uint64_t address)
{
	return address - OWN_CODE < PAGE_SIZE;
}

/* Fill the ring with calls that only root's programs make, and never return. */
static void below_secrets(void (*function)(void))
{
	char *start = map_code(SECRET_CODE, PAGE_SIZE), *end = start;

	for (int i = 0; i < 32; i++)
		end = emit(end, DESCEND);
	emit(end, "\x50" JUMP_TO_RDI);			/* push %rax, for alignment */
	((void (*)(void (*)(void)))start)(function);
}

/* The test, which gives up root, cannot kill it. */
static void yield_for_a_phase(void)
{
	while (in_phase(0))
		inline_syscall(SYS_sched_yield, 0, 0, 0);
	_exit(0);
}

static void keeps_secrets(void)
{
	below_secrets(yield_for_a_phase);
}

/* Nothing proves a 32-bit task's records, so they show whatever its ring has. */
static void shows_raw_ring(void)
{
	char *start = map_code(OWN_CODE, 2 * PAGE_SIZE);

	emit(start,
	     "\xe8\x01\x00\x00\x00\xcc"			/* a call of its own */
	     "\xb8\x9e\x00\x00\x00\xcd\x80"		/* 1: sched_yield() */
	     "\xb9\x00\x40\x00\x00\x49\x75\xfd"		/* spin */
	     "\xeb\xef");				/* jmp 1b */
	__asm__ volatile("mov %0, %%rsp; push %1; push %2; lretq"
			 : : "r" (start + 2 * PAGE_SIZE), "i" (USER_32_CS), "r" (start));
}

static void execute(const char *path, const char *role)
{
	execl(path, path, role, NULL);
	die("cannot run %s", path);
}

static void drop_root_and_execute(void)
{
	become_nobody();
	execute("/proc/self/exe", "raw-ring");
}

static void logs_in(void)
{
	below_secrets(drop_root_and_execute);
}

static void executes_setuid(void)
{
	spin(10000000);
	execute(SETUID_COPY, "secrets");
}

/* The test's own children must still die with it. */
static void give_up_root(void)
{
	become_nobody();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* Root profiles everything, so each task's calls pass through the ring. */
FIXTURE(nobody) {};

FIXTURE_SETUP(nobody)
{
	SKIP_WITHOUT_RING();
	set_switch(true);
	must_write(PARANOID, "2");
	profile_open(with_lbr(cycles()), ALL_TASKS);
	workload_resume(workload_create(keeps_secrets));
}

FIXTURE_TEARDOWN(nobody)
{
	workload_advance();
}

static bool sees_only_its_own(struct profile *profile)
{
	read_samples(profile, SAMPLES);
	return shows(profile, is_own) && !shows(profile, is_secret) &&
	       !shows(profile, is_kernel_address);
}

TEST_F(nobody, beside_root_on_one_cpu)
{
	give_up_root();
	EXPECT_TRUE(sees_only_its_own(profile_run(without_kernel(with_lbr(cycles())),
						  workload_create(shows_raw_ring))));
}

/* Without a call chain the event is not adopted, and Linux's driver gets the ring from us. */
TEST_F(nobody, with_mainline_records_beside_root)
{
	struct perf_event_attr attr = without_kernel(with_lbr(cycles()));

	attr.sample_type &= ~PERF_SAMPLE_CALLCHAIN;
	give_up_root();
	EXPECT_TRUE(sees_only_its_own(profile_run(attr, workload_create(shows_raw_ring))));
}

TEST_F(nobody, after_root_executed_its_program)
{
	pid_t pid = workload_run_to_stop(logs_in);

	give_up_root();
	EXPECT_TRUE(sees_only_its_own(profile_run(without_kernel(with_lbr(cycles())), pid)));
	kill(pid, SIGKILL);
}

SWITCH_FIXTURE(setuid, true)

TEST_F(setuid, exec_ends_profile_and_tracking)
{
	struct profile *profile;
	char command[128];
	pid_t pid;

	enter_scratch_dir();
	snprintf(command, sizeof(command), "install -m 4755 /proc/%d/exe " SETUID_COPY, getpid());
	ASSERT_TRUE(shell(command));
	must_write(PARANOID, "2");
	ASSERT_TRUE(eventually(!counter("tracked_tasks")));
	give_up_root();

	pid = workload_create(executes_setuid);
	profile = profile_open(without_kernel(with_any_lbr(cycles())), pid);
	EXPECT_EQ(counter("tracked_tasks"), has_ring());
	workload_resume(pid);
	read_samples(profile, 1);
	workload_wait_for_stop(pid);
	EXPECT_EQ(counter("tracked_tasks"), 0);
	EXPECT_EQ(profile_try_open(&(struct profile){ .attr = profile->attr }, pid), EACCES);

	for (int i = 0; i < NR_TEST_CPUS; i++) {
		const char *data = (char *)profile->buffers[i] + PAGE_SIZE;

		for (size_t at = 0; at < profile->buffers[i]->data_size; at += sizeof(uint64_t))
			ASSERT_FALSE(is_secret(*(const uint64_t *)(data + at)));
	}
	kill(pid, SIGKILL);
}

static void work_and_stop(void)
{
	spin(10000000);
	signal_self(SIGSTOP);
	_exit(0);
}

static int shared_file;
static int frame_words;

static bool is_decoy(uint64_t address)
{
	return address == DECOY + strlen(CALL_RAX);
}

/*
 * Two processes map one page of a file at one address. It holds only a call. Each
 * has its own prologue and epilogue on the next page, and so its own size of
 * frame, which it fills with a plausible return address.
 */
static void calls_from_shared_page(void)
{
	char *epilogue = map_code(SHARED_CODE + PAGE_SIZE, PAGE_SIZE), *prologue = epilogue + 64;
	char *decoy = emit(map_code(DECOY, PAGE_SIZE), CALL_RAX);
	void (*enter)(void (*function)(void), char *filler) = (void *)prologue;

	if (mmap((void *)SHARED_CODE, PAGE_SIZE, PROT_READ | PROT_EXEC,
		 MAP_SHARED | MAP_FIXED | MAP_POPULATE, shared_file, 0) == MAP_FAILED)
		die("cannot map the shared page");
	for (int i = 0; i < frame_words; i++) {
		prologue = emit(prologue, "\x56");	/* push %rsi */
		epilogue = emit(epilogue, "\x5e");	/* pop %rsi */
	}
	emit_jump(prologue, (char *)SHARED_CODE + CALL_OFFSET);
	emit(epilogue, "\xc3");

	map_in_code();
	enter(makes_system_calls, decoy);
	NO_TAIL_CALL();
}

static bool is_whole_without_decoy(int words)
{
	struct profile *profile;
	pid_t pid;

	frame_words = words;
	pid = workload_create(calls_from_shared_page);
	profile = profile_run(getppid_calls(), pid);
	read_samples(profile, SAMPLES);
	kill(pid, SIGSTOP);
	return !has_marker(&profile->samples[SAMPLES - 1]) && !shows(profile, is_decoy);
}

SWITCH_FIXTURE(rules, true)

TEST_F(rules, do_not_cross_processes)
{
	char page[PAGE_SIZE] = {};
	int file = memfd_create("shared", 0);

	emit_jump(emit(page + CALL_OFFSET, CALL_RDI), page + PAGE_SIZE);
	ASSERT_EQ(write(file, page, sizeof(page)), sizeof(page));
	shared_file = fcntl(file, F_DUPFD, TRUTH_FD + 1);

	EXPECT_TRUE(is_whole_without_decoy(1));
	EXPECT_TRUE(is_whole_without_decoy(3));
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "raw-ring")) {
		signal_self(SIGSTOP);
		shows_raw_ring();
	}
	if (argc == 2 && !strcmp(argv[1], "secrets"))
		below_secrets(work_and_stop);

	prepare_machine();
	preserve(PARANOID);
	return test_harness_run(argc, argv);
}
