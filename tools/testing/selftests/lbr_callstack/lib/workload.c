// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "machine.h"
#include "workload.h"

int *workload_phase;
static const struct truth *all_truths;
static char *const *program;

static void share_with_workloads(void)
{
	int fd = memfd_create("truth", 0);

	if (fd < 0 || fcntl(fd, F_SETFL, O_APPEND) || dup2(fd, TRUTH_FD) < 0)
		die("cannot create the file of true chains");
	all_truths = mmap(NULL, MAX_TRUTHS * sizeof(*all_truths), PROT_READ, MAP_SHARED, fd, 0);
	workload_phase = mmap(NULL, sizeof(*workload_phase), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (all_truths == MAP_FAILED || workload_phase == MAP_FAILED)
		die("cannot share memory with the workload");
	close(fd);
}

pid_t fork_tied(void)
{
	pid_t parent = getpid();
	pid_t pid = fork();

	if (pid < 0)
		die("cannot fork");
	if (!pid && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent))
		_exit(0);
	return pid;
}

bool succeeds(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child && !status;
}

pid_t workload_create(void (*function)(void))
{
	pid_t pid;

	if (!all_truths)
		share_with_workloads();
	fflush(stdout);
	pid = fork_tied();
	if (!pid) {
		/* An inherited descriptor would keep the test's events alive. */
		close_range(STDERR_FILENO + 1, TRUTH_FD - 1, 0);
		pin(0, test_cpus[0]);
		signal_self(SIGSTOP);
		function();
		_exit(0);
	}
	workload_wait_for_stop(pid);
	return pid;
}

static void execute(void)
{
	execvp(program[0], program);
	die("cannot run %s", program[0]);
}

static void descend_and_execute(void)
{
	relay(0, 4, execute);
}

pid_t workload_create_command(char *const argv[])
{
	program = argv;
	return workload_create(descend_and_execute);
}

pid_t workload_create_program(const char *name)
{
	char *const argv[] = { beside_program(name), NULL };

	return workload_create_command(argv);
}

void workload_resume(pid_t pid)
{
	if (kill(pid, SIGCONT))
		die("cannot resume the workload");
}

void workload_wait_for_stop(pid_t pid)
{
	int status = 0;

	if (waitpid(pid, &status, WUNTRACED) != pid || !WIFSTOPPED(status))
		die("the workload did not stop: wait status %#x", status);
}

void workload_kill(pid_t pid)
{
	if (kill(pid, SIGKILL) || waitpid(pid, NULL, 0) != pid)
		die("cannot kill the workload");
}

void workload_advance(void)
{
	__atomic_add_fetch(workload_phase, 1, __ATOMIC_SEQ_CST);
}

unsigned int workload_truths(const struct truth **truths)
{
	struct stat file;

	if (fstat(TRUTH_FD, &file) || file.st_size > MAX_TRUTHS * sizeof(*all_truths))
		die("cannot read the true chains");
	*truths = all_truths;
	return file.st_size / sizeof(*all_truths);
}

void workload_forget_truths(void)
{
	if (all_truths && ftruncate(TRUTH_FD, 0))
		die("cannot forget the true chains");
}

pid_t workload_start(void (*function)(void), unsigned int nr_truths)
{
	pid_t pid = workload_create(function);
	const struct truth *truths;

	nr_truths += workload_truths(&truths);
	workload_resume(pid);
	if (!eventually(workload_truths(&truths) >= nr_truths))
		die("the workload did not note its chains");
	return pid;
}

pid_t workload_run_to_stop(void (*function)(void))
{
	pid_t pid = workload_create(function);

	workload_resume(pid);
	workload_wait_for_stop(pid);
	return pid;
}

void map_in_code(void)
{
	if (mlockall(MCL_CURRENT) || munlockall())
		die("cannot map in the workload's code");
}

FRAME void recurse(unsigned int depth, void (*leaf)(void))
{
	if (depth)
		recurse(depth - 1, leaf);
	else
		leaf();
	NO_TAIL_CALL();
}

FRAME void busy_leaf(void)
{
	NOTE_CHAIN();
	while (in_phase(0))
		spin(10000);
}

FRAME void brief_leaf(void)
{
	NOTE_CHAIN();
	spin(10000);
}

void stays_down(void)
{
	relay(0, 4, busy_leaf);
}

void goes_up_and_down(void)
{
	while (in_phase(0))
		relay(4, 4, brief_leaf);
}

static FRAME void system_call_leaf(void)
{
	NOTE_CHAIN();
	while (in_phase(0)) {
		inline_syscall(SYS_getppid, 0, 0, 0);
		spin(100);
	}
}

void makes_system_calls(void)
{
	relay(8, 4, system_call_leaf);
}

static FRAME void nap_leaf(void)
{
	const struct timespec nap = { .tv_nsec = 3000000 };

	NOTE_CHAIN();
	while (in_phase(0)) {
		inline_syscall(SYS_nanosleep, (long)&nap, 0, 0);
		spin(100000);
	}
}

void takes_naps(void)
{
	relay(12, 4, nap_leaf);
}

static FRAME void fault_leaf(void)
{
	static char page[PAGE_SIZE] __attribute__((aligned(PAGE_SIZE)));

	NOTE_CHAIN();
	while (in_phase(0)) {
		page[0] = 1;
		inline_syscall(SYS_madvise, (long)page, sizeof(page), MADV_DONTNEED);
	}
}

void takes_faults(void)
{
	relay(16, 4, fault_leaf);
}

static FRAME void stopping_leaf(void)
{
	NOTE_CHAIN();
	map_in_code();
	while (in_phase(0)) {
		spin(1000);
		inline_syscall(SYS_getppid, 0, 0, 0);
		signal_self(SIGSTOP);
	}
}

void calls_once_and_stops(void)
{
	relay(20, 4, stopping_leaf);
}

/* The inner function's frame has no size, and a copy of its return address hides the slot. */
FRAME void calls_from_opaque_code(void)
{
	static const char code[] =
		"\x31\xed\x55\x48\x89\xe5"	/* xor %ebp, %ebp; push %rbp; mov %rsp, %rbp */
		"\xe8\x01\x00\x00\x00\xcc"	/* call 1f; int3 */
		"\xff\x34\x24\x48\x29\xfc"	/* 1: push (%rsp); sub %rdi, %rsp */
		"\xb8\x6e\x00\x00\x00\x0f\x05"	/* 2: mov $SYS_getppid, %eax; syscall */
		"\xeb\xf7";			/* jmp 2b */
	char *page = mmap(NULL, PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void (*outer)(long size);

	if (page == MAP_FAILED)
		die("cannot map a page for code");
	outer = memcpy(page, code, sizeof(code));
	outer(16);
	NO_TAIL_CALL();
}

static FRAME void short_inner(void)
{
	NOTE_CHAIN();
	__asm__ volatile("" : : : "rbx", "rbp", "r12");
}

static FRAME void short_outer(void)
{
	NOTE_CHAIN();
	short_inner();
	__asm__ volatile("" : : : "rbx", "r13", "r14", "r15");
}

static FRAME void short_loop(void)
{
	NOTE_CHAIN();
	while (in_phase(0))
		short_outer();
}

void makes_short_calls(void)
{
	relay(24, 4, short_loop);
}
