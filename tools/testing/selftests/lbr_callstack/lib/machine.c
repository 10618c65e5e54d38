// SPDX-License-Identifier: GPL-2.0
#include <cpuid.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

static const char *depth_path(void)
{
	return is_hybrid() ? PMU_DIR "/cpu_core/caps/branches" : PMU_DIR "/cpu/caps/branches";
}

unsigned int ring_depth(void)
{
	static unsigned int depth;

	if (!depth)
		depth = read_number(depth_path());
	return depth;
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
	return is_hybrid() ? PMU_DIR "/cpu_core/lbr_callstack" : PMU_DIR "/cpu/lbr_callstack";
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

	snprintf(path, sizeof(path), "/sys/kernel/lbr_callstack/%s", name);
	return read_number(path);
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
static bool choose_cpus(void)
{
	cpu_set_t set;
	int found = 0;

	if (sched_getaffinity(0, sizeof(set), &set))
		die("cannot list the CPUs");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &set))
			test_cpus[found++ ? 1 : 0] = cpu;
	}
	return found >= NR_TEST_CPUS;
}

void prepare_machine(void)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (geteuid())
		ksft_exit_skip("must run as root\n");
	if (!exists(depth_path()))
		ksft_exit_skip("this machine has no LBR\n");
	if (!exists(switch_path()) && !shell("modprobe lbr_callstack"))
		ksft_exit_skip("lbr_callstack does not load; the kernel's log may say why\n");
	if (!choose_cpus())
		ksft_exit_skip("needs two CPUs\n");
	preserve(switch_path());
}
