// SPDX-License-Identifier: GPL-2.0
#define _GNU_SOURCE
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "probe.h"

#define XSAVES_PSEUDO_MSR	0xffffffff

#define HOST_BRIDGE		"/sys/bus/pci/devices/0000:00:00.0/config"
/* Maps RAM or the bus at 0xd0000, where the lab has nothing. */
#define PAM_REGISTER		0x5c
#define NAPS			10000
#define PATIENCE_SECONDS	120

void move_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		error(1, errno, "cannot move to CPU %d", cpu);
}

bool write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);
	bool written = write(fd, text, strlen(text)) > 0;

	close(fd);
	return written;
}

/* Work for perf to profile. Each round also leaves the CPU, so the ring is saved and restored. */
void inner(void)
{
	for (volatile int i = 0; i < 100000; i++)
		;
}

void middle(void)
{
	usleep(100);
	inner();
}

void outer(void)
{
	for (int i = 0; i < 40; i++)
		middle();
}

static void probe_xsaves(void)
{
	struct leaf accesses;

	move_to_cpu(0);
	accesses = cpuid(LEAF_ACCESSES, 0, XSAVES_PSEUDO_MSR, XSAVES_PSEUDO_MSR);
	found("xsaves", "%s", accesses.ax && accesses.bx ? "used" : "unused");
}

/* Each nap programs the APIC's timer, while the other CPU changes the memory map. */
static void probe_remap(void)
{
	time_t deadline = time(NULL) + PATIENCE_SECONDS;
	int bridge = open(HOST_BRIDGE, O_WRONLY);
	pid_t child = fork();
	bool ended = false;

	move_to_cpu(!child);
	if (!child) {
		for (int i = 0; i < NAPS; i++)
			usleep(1);
		_exit(0);
	}
	for (int i = 0; !ended && time(NULL) < deadline; i++) {
		if (pwrite(bridge, &"\x00\x33\x30\x03"[i % 4], 1, PAM_REGISTER) != 1)
			error(1, errno, "cannot change the memory map");
		ended = waitpid(child, NULL, WNOHANG);
	}
	found("timer", "%s", ended ? "kept" : "lost");
	if (!ended)
		kill(child, SIGKILL);
}

int main(int argc, char **argv)
{
	const char *what = argc == 2 ? argv[1] : "";

	if (!strcmp(what, "spin"))
		outer();
	else if (!strcmp(what, "counters"))
		probe_counters();
	else if (!strcmp(what, "ring"))
		probe_ring();
	else if (!strcmp(what, "no-ring"))
		probe_no_ring();
	else if (!strcmp(what, "precise"))
		probe_precise();
	else if (!strcmp(what, "suspend"))
		probe_suspend();
	else if (!strcmp(what, "xsaves"))
		probe_xsaves();
	else if (!strcmp(what, "remap"))
		probe_remap();
	else if (!strcmp(what, "patching"))
		probe_patching();
	else
		error(2, 0, "no probe is named '%s'", what);
	return 0;
}
