// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "kselftest.h"

#include "activities.h"
#include "bpf.h"
#include "files.h"
#include "hostile.h"
#include "watch.h"
#include "workload.h"

/* A sample costs the debug kernel more than the selftests' whole period. */
#define CYCLES_PERIOD		500009
#define CLOCK_PERIOD		20000003
#define SWITCHES_PERIOD		5
#define TASKS_PER_ROUND		50
#define PROBE_MICROSECONDS	1000000
#define HOSTILE_MICROSECONDS	300000
#define CGROUP			"/sys/fs/cgroup/lbr_callstack_soak"
/* Few samples, and a quick start. */
#define PERF_RECORD(option)								\
	"perf record " option " -a -c 5000011 -m 16 -B -N --synth=no --no-bpf-event "	\
	"-o /dev/null -- sleep 1 2>/dev/null"

/* System-wide sampling pauses now and then, so that tasks are also dropped and found again. */
#define SAMPLING_CYCLE_SECONDS	30
#define SAMPLING_PAUSE_SECONDS	4
#define SAMPLING_ROUND_SECONDS	6

void rest(double limit)
{
	usleep(drand48() * limit * 1e6);
}

static struct perf_event_attr sparse_cycles(void)
{
	return has_pmu() ? cycles_every(CYCLES_PERIOD) :
			   event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, CLOCK_PERIOD / 4);
}

/* Going offline ends a CPU's events for good, hence the short rounds. */
static unsigned int sample_all_tasks(int cpu)
{
	double into_cycle = fmod(seconds(), SAMPLING_CYCLE_SECONDS);

	if (into_cycle < SAMPLING_PAUSE_SECONDS) {
		usleep((SAMPLING_PAUSE_SECONDS - into_cycle) * 1e6);
		into_cycle = SAMPLING_PAUSE_SECONDS;
	}
	return watch(sparse_cycles(), ALL_TASKS, cpu,
		     fmin(SAMPLING_ROUND_SECONDS, SAMPLING_CYCLE_SECONDS - into_cycle));
}

static unsigned int sample_first_cpus(unsigned int number)
{
	return sample_all_tasks(0);
}

static unsigned int sample_last_cpus(unsigned int number)
{
	return sample_all_tasks(2);
}

static unsigned int run_known_workloads(unsigned int number)
{
	pid_t first = known_workloads[number % NR_KNOWN];
	pid_t second = known_workloads[random() % NR_KNOWN];

	workload_resume(first);
	workload_resume(second);
	rest(0.1);
	return !kill(first, SIGSTOP) && !kill(second, SIGSTOP);
}

/* The file goes away with the module. */
static bool try_switch(bool on)
{
	errno = write_number(switch_path(), on);
	if (errno && errno != ENOENT && errno != ENODEV && errno != EACCES)
		die("cannot write %d to the switch", on);
	return !errno;
}

static unsigned int flip_switch(unsigned int number)
{
	bool flipped;

	outage_begins();
	flipped = try_switch(false);
	rest(0.2);
	flipped &= try_switch(true);
	outage_ends();
	return flipped;
}

/* An adopted event holds the module. */
static unsigned int reload_module(unsigned int number)
{
	bool unloaded;

	outage_begins();
	errno = unload_module();
	if (errno && errno != EWOULDBLOCK)
		die("cannot unload the module");
	unloaded = !errno;
	if (unloaded && !shell("modprobe lbr_callstack enable=1"))
		die("cannot load the module again");
	outage_ends();
	return unloaded;
}

static void set_online(int cpu, bool online)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	errno = write_number(path, online);
	if (errno)
		die("cannot write %d to %s", online, path);
}

static unsigned int replug_cpu(unsigned int number)
{
	int cpu = 1 + number % (SOAK_CPUS - 1);

	set_online(cpu, false);
	rest(1);
	set_online(cpu, true);
	return 1;
}

static struct perf_event_attr random_event(void)
{
	struct perf_event_attr attr = sparse_cycles();

	/* The first three need no LBR. */
	switch (random() % (has_ring() ? 7 : 3)) {
	case 0:
		return event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, CLOCK_PERIOD);
	case 1:
		attr = tracepoint("sched/sched_switch");
		attr.sample_period = SWITCHES_PERIOD;
		return attr;
	case 2:
		return attr;
	case 3:
		attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
		return attr;
	case 4:
		attr.precise_ip = 2;
		return attr;
	default:
		return with_lbr(attr);
	}
}

static unsigned int open_and_close_events(unsigned int number)
{
	pid_t target = number % 2 ? ALL_TASKS : known_workloads[random() % NR_KNOWN];

	return watch(random_event(), target, random() % (SOAK_CPUS - 1), drand48());
}

/* perf fails if a CPU goes offline while it starts. */
static unsigned int run_perf_record(unsigned int number)
{
	return shell(has_ring() ? PERF_RECORD("-b") : PERF_RECORD("-g"));
}

static void kill_child(pid_t pid)
{
	int status;

	if (kill(pid, SIGKILL) || waitpid(pid, &status, 0) != pid ||
	    !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
		die("a child ended before it was killed");
}

/* Half of the children inherit an event, which outlives some of them and not others. */
static unsigned int fork_exec_and_kill(unsigned int number)
{
	struct profile profile = { .attr = random_event() };
	pid_t pid;

	if (number % 2 && profile_try_open(&profile, 0))
		return 0;
	pid = fork_tied();
	if (!pid) {
		execlp("sleep", "sleep", "infinity", NULL);
		die("cannot execute sleep");
	}
	rest(0.5);
	if (number % 4 == 1)
		profile_close(&profile);
	kill_child(pid);
	return 1;
}

static unsigned int start_short_lived_tasks(unsigned int number)
{
	run_short_lived_tasks(TASKS_PER_ROUND);
	return TASKS_PER_ROUND;
}

/* With no limit on the stacks, a probe that fed itself would hang its CPU. */
static unsigned int take_stacks_in_probes(unsigned int number)
{
	static const char * const places[][2] = {
		{ "finish_task_switch", "sched/sched_switch" },
		{ "queue_work_on", "workqueue/workqueue_queue_work" },
		{ "try_to_wake_up", "sched/sched_waking" },
		{ "__queue_work", "irq_vectors/irq_work_entry" },
	};
	struct stack_takers *takers = stack_takers_create();

	*takers->stacks_left = INT64_MAX;
	for (int i = 0; i < ARRAY_SIZE(*places); i++) {
		if (!stack_takers_add(takers, places[number % ARRAY_SIZE(places)][i]))
			die("cannot probe %s", places[number % ARRAY_SIZE(places)][i]);
	}
	usleep(PROBE_MICROSECONDS);
	return INT64_MAX - *takers->stacks_left;
}

static unsigned int profile_off_cpu(unsigned int number)
{
	return watch(tracepoint("sched/sched_switch"), ALL_TASKS, number % (SOAK_CPUS - 1),
		     drand48());
}

/* The shrinkers take the unwind tables from under the samples. */
static unsigned int run_shrinkers(unsigned int number)
{
	must_write("/proc/sys/vm/drop_caches", "3");
	return 1;
}

static void run_program(const char *path)
{
	pid_t pid = fork_tied();

	if (!pid)
		_exit(execl(path, "true", NULL));
	if (!succeeds(pid))
		die("%s has failed", path);
}

/* The library's table is four times the room that the cgroup has to spare. */
static unsigned int run_in_tight_cgroup(unsigned int number)
{
	int library = open(beside_program("plugin_huge.so"), O_RDONLY);
	pid_t pid;

	must_write("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	if (mkdir(CGROUP, 0755) && errno != EEXIST)
		die("cannot make a cgroup");
	must_write(CGROUP "/memory.max", "1M");
	pid = fork_tied();
	if (!pid) {
		must_write(CGROUP "/cgroup.procs", "0");
		if (mmap(NULL, PAGE_SIZE, PROT_EXEC, MAP_PRIVATE, library, 0) == MAP_FAILED)
			die("cannot map a library");
		_exit(usleep(PROBE_MICROSECONDS));
	}
	if (!succeeds(pid) || read_field(CGROUP "/memory.events", "max"))
		die("a cgroup has paid for a table");
	return 1;
}

/* The scratch directory's mount, and so the loop device, ends with the round. */
static void mount_new_disk(void)
{
	enter_scratch_dir();
	if (setenv("library", beside_program("plugin_small_frames.so"), 1) ||
	    !shell("mkdir files && truncate -s 4M disk && busybox mke2fs -F disk >/dev/null") ||
	    !shell("mount -t ext4 -o loop disk files && cp /bin/true $library files"))
		die("cannot make a disk");
}

static unsigned int mount_run_and_unmount(unsigned int number)
{
	mount_new_disk();
	drop_from_page_cache("files/true");
	run_program("files/true");
	if (umount("files"))
		die("cannot unmount the disk of a program that has ended");
	return 1;
}

static unsigned int punch_hole_under_reader(unsigned int number)
{
	static const char zeroes[PAGE_SIZE];
	char page[PAGE_SIZE];
	off_t size;
	int file;

	mount_new_disk();
	drop_from_page_cache("files/plugin_small_frames.so");
	file = open("files/plugin_small_frames.so", O_RDWR);
	size = lseek(file, 0, SEEK_END) & PAGE_MASK;
	if (mmap(NULL, PAGE_SIZE, PROT_EXEC, MAP_PRIVATE, file, 0) == MAP_FAILED)
		die("cannot map a library");
	rest(0.02);
	if (fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, PAGE_SIZE,
		      size - PAGE_SIZE))
		die("cannot punch a hole");
	rest(0.1);
	for (off_t offset = PAGE_SIZE; offset < size; offset += PAGE_SIZE) {
		if (pread(file, page, PAGE_SIZE, offset) != PAGE_SIZE ||
		    memcmp(page, zeroes, PAGE_SIZE))
			die("a hole has data");
	}
	return 1;
}

/* The file goes away with the module, and most threads are refused. */
static unsigned int ask_for_sleeping_threads(unsigned int number)
{
	unsigned int answers = 0;
	char thread[16];
	int file = open("/proc/lbr_callstack_stack", O_WRONLY);

	for (pid_t pid = getpid(); pid > 0 && pid > getpid() - TASKS_PER_ROUND; pid--)
		answers += write(file, thread, sprintf(thread, "%d", pid)) > 0;
	return answers + (write(file, "1", 1) > 0);
}

static unsigned int run_hostile_program(unsigned int number)
{
	static void (*const programs[])(void) = {
		random_stack, cyclic_frame_pointers, cyclic_signal_frames, unmapped_stack,
		stack_in_kernel_text, stack_in_entry_area, non_canonical_stack,
		signal_frame_into_kernel, stack_in_device_memory, changing_code,
		vanishing_code, endless_branches, endless_expressions, many_call_sites,
		costly_frames, scattered_code, absent_code, long_table_rows,
		long_expressions, long_instructions, many_stores, many_branches,
	};
	pid_t pid = fork_tied();

	if (!pid)
		programs[number % ARRAY_SIZE(programs)]();
	usleep(HOSTILE_MICROSECONDS);
	kill_child(pid);
	return 1;
}

const struct activity activities[] = {
	{ "system-wide profiles of CPUs 0 and 1", sample_first_cpus, 0 },
	{ "system-wide profiles of CPUs 2 and 3", sample_last_cpus, 0 },
	{ "turns of known workloads", run_known_workloads, 4 },
	{ "flips of the switch", flip_switch, 5 },
	{ "reloads of the module", reload_module, 6 },
	{ "CPUs taken offline", replug_cpu, 4 },
	{ "events opened and closed", open_and_close_events, 1 },
	{ "runs of perf record", run_perf_record, 6 },
	{ "children forked, executed and killed", fork_exec_and_kill, 4 },
	{ "short-lived tasks", start_short_lived_tasks, 6 },
	{ "runs of hostile programs", run_hostile_program, 6 },
	{ "stacks taken on the scheduler and workqueues", take_stacks_in_probes, 4 },
	{ "off-CPU profiles", profile_off_cpu, 6 },
	{ "programs run in a tight cgroup", run_in_tight_cgroup, 6 },
	{ "disks mounted, used and unmounted", mount_run_and_unmount, 6 },
	{ "holes punched under the reader", punch_hole_under_reader, 6 },
	{ "chains of sleeping threads", ask_for_sleeping_threads, 10 },
	{ "caches dropped", run_shrinkers, 30 },
	{}
};
