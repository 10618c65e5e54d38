// SPDX-License-Identifier: GPL-2.0
#include <cpuid.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "kselftest.h"
#include "machine.h"

#define NOBODY			65534
#define CPUID_7_EDX_ARCH_LBR	0x80000

struct setting {
	const char *path;
	long value;
};

int test_cpus[NR_TEST_CPUS];
int nr_test_cpus;
static bool pmu_works, ring_in_use;

void die(const char *format, ...)
{
	const char *cause = strerror(errno);
	va_list arguments;

	va_start(arguments, format);
	printf("# ");
	vprintf(format, arguments);
	printf(" (errno: %s)\n", cause);
	va_end(arguments);
	fflush(stdout);
	_exit(KSFT_FAIL);
}

double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

bool exists(const char *path)
{
	return !access(path, F_OK);
}

long read_number(const char *path)
{
	FILE *file = fopen(path, "re");
	long value;

	if (!file || fscanf(file, "%ld", &value) != 1)
		die("cannot read a number from %s", path);
	fclose(file);
	return value;
}

long read_field(const char *path, const char *name)
{
	FILE *file = fopen(path, "re");
	size_t length = strlen(name);
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, name, length) && isspace(line[length])) {
			fclose(file);
			return atol(line + length);
		}
	}
	die("cannot read %s from %s", name, path);
}

int write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	int error;

	if (fd < 0)
		return errno;
	error = write(fd, text, strlen(text)) < 0 ? errno : 0;
	close(fd);
	return error;
}

int write_number(const char *path, long value)
{
	char text[32];

	snprintf(text, sizeof(text), "%ld\n", value);
	return write_text(path, text);
}

void must_write(const char *path, const char *text)
{
	errno = write_text(path, text);
	if (errno)
		die("cannot write %s to %s", text, path);
}

/* Tests run in children that end by _exit(), so only the parent comes here. */
static void restore(int status, void *argument)
{
	struct setting *setting = argument;

	if (!eventually(write_number(setting->path, setting->value) != EBUSY))
		die("cannot put back %s", setting->path);
}

void preserve(const char *path)
{
	struct setting *setting = malloc(sizeof(*setting));

	if (!setting)
		die("out of memory");
	*setting = (struct setting){ path, read_number(path) };
	on_exit(restore, setting);
}

bool shell(const char *command)
{
	fflush(stdout);
	return !system(command);
}

char *beside_program(const char *name)
{
	char program[PATH_MAX], *path;

	if (!realpath("/proc/self/exe", program) ||
	    asprintf(&path, "%s/%s", dirname(program), name) < 0)
		die("cannot find this program");
	return path;
}

void enter_scratch_dir(void)
{
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("scratch", SCRATCH_DIR, "tmpfs", 0, NULL) || chdir(SCRATCH_DIR))
		die("cannot mount a private %s", SCRATCH_DIR);
}

void pin(pid_t pid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(pid, sizeof(set), &set))
		die("cannot move task %d to CPU %d", pid, cpu);
}

bool is_hybrid(void)
{
	return exists(PMU_DIR "/cpu_core");
}

bool has_arch_lbr(void)
{
	unsigned int eax, ebx, ecx, edx;

	return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (edx & CPUID_7_EDX_ARCH_LBR);
}

static bool can_count_cycles(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .exclude_kernel = 1 };
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	return fd >= 0 && !close(fd);
}

bool has_pmu(void)
{
	return pmu_works;
}

bool has_ring(void)
{
	return ring_in_use;
}

unsigned int ring_depth(void)
{
	static unsigned int depth;

	if (!depth && has_ring())
		depth = read_number(is_hybrid() ? PMU_DIR "/cpu_core/caps/branches" :
						  PMU_DIR "/cpu/caps/branches");
	return depth;
}

bool is_real_time_kernel(void)
{
	return exists("/sys/kernel/realtime");
}

bool clock_counts_instructions(void)
{
	return getenv("LBR_CALLSTACK_ICOUNT") && sysconf(_SC_NPROCESSORS_ONLN) == 1;
}

void become_nobody(void)
{
	/* A task that is not dumpable cannot be profiled even by its own user. */
	if (setresgid(NOBODY, NOBODY, NOBODY) || setresuid(NOBODY, NOBODY, NOBODY) ||
	    prctl(PR_SET_DUMPABLE, 1))
		die("cannot give up root");
}

const char *switch_path(void)
{
	if (is_hybrid())
		return PMU_DIR "/cpu_core/lbr_callstack";
	return exists(PMU_DIR "/cpu") ? PMU_DIR "/cpu/lbr_callstack" : COUNTER_DIR "/enabled";
}

void set_switch(bool on)
{
	errno = write_number(switch_path(), on);
	if (errno)
		die("cannot write %d to the switch", on);
}

long counter(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), COUNTER_DIR "/%s", name);
	return read_number(path);
}

long chains_taken(void)
{
	return counter("chains_whole") + counter("chains_cut");
}

bool is_built_in(void)
{
	return !exists(MODULE_DIR "/initstate");
}

int unload_module(void)
{
	return syscall(SYS_delete_module, "lbr_callstack", O_NONBLOCK) ? errno : 0;
}

/* Hybrid machines number their large cores first and their small ones last. */
static void choose_cpus(void)
{
	cpu_set_t set;
	int found = 0;

	if (sched_getaffinity(0, sizeof(set), &set))
		die("cannot list the CPUs");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &set))
			continue;
		if (!found++)
			test_cpus[0] = cpu;
		test_cpus[1] = cpu;
	}
	nr_test_cpus = found > 1 ? NR_TEST_CPUS : 1;
}

void prepare_any_machine(void)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (geteuid())
		ksft_exit_skip("must run as root\n");
	if (!exists(COUNTER_DIR) && !shell("modprobe lbr_callstack"))
		ksft_exit_skip("lbr_callstack does not load; the kernel's log may say why\n");
	choose_cpus();
	pmu_works = can_count_cycles();
	ring_in_use = counter("ring_depth");
	preserve(switch_path());
}

void prepare_machine(void)
{
	prepare_any_machine();
	if (nr_test_cpus < NR_TEST_CPUS)
		ksft_exit_skip("needs two CPUs\n");
}
