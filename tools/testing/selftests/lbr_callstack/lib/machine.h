/* SPDX-License-Identifier: GPL-2.0 */
/* The machine under test: its files, its CPUs, and the module's controls. */
#ifndef MACHINE_H
#define MACHINE_H

#include <stdbool.h>
#include <sys/types.h>
#include <sys/user.h>
#include <unistd.h>

#define PMU_DIR		"/sys/bus/event_source/devices"
#define MODULE_DIR	"/sys/module/lbr_callstack"
#define COUNTER_DIR	"/sys/kernel/lbr_callstack"
#define SCRATCH_DIR	"/dev/shm"
#define PARANOID	"/proc/sys/kernel/perf_event_paranoid"
#define MAX_STACK	"/proc/sys/kernel/perf_event_max_stack"
#define MAX_SAMPLE_RATE	"/proc/sys/kernel/perf_event_max_sample_rate"
#define THROTTLE_LIMIT	"/proc/sys/kernel/perf_cpu_time_max_percent"

/* Long enough for an emulator on a loaded host. Only a failure waits it out. */
#define PATIENCE_SECONDS	60

/* Poll @condition, and say whether it came true in time. */
#define eventually(condition) ({					\
	double deadline = seconds() + PATIENCE_SECONDS;			\
	bool met;							\
									\
	while (!(met = (condition)) && seconds() < deadline)		\
		usleep(10000);						\
	met;								\
})

/* Fail the current test, for a cause outside the module. Prints errno too. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

double seconds(void);
bool exists(const char *path);
long read_number(const char *path);
/* The number after @name and a space or tab, at the start of a line of @path. */
long read_field(const char *path, const char *name);
/* These two return 0 or an errno. */
int write_text(const char *path, const char *text);
int write_number(const char *path, long value);
void must_write(const char *path, const char *text);
/* From main(): put the number in @path back when the program ends. */
void preserve(const char *path);
/* Whether a shell command succeeded. */
bool shell(const char *command);
/* The path of a file that was installed beside this program. */
char *beside_program(const char *name);
/* Change to SCRATCH_DIR, an empty tmpfs. It and all later mounts end with the test. */
void enter_scratch_dir(void);

/* Workloads keep to two CPUs, which are of different types on a hybrid machine. */
#define NR_TEST_CPUS	2
extern int test_cpus[NR_TEST_CPUS];
/* Fewer only after prepare_any_machine(). Both numbers are then the same. */
extern int nr_test_cpus;
void pin(pid_t pid, int cpu);
bool is_hybrid(void);
bool has_arch_lbr(void);
bool has_pmu(void);
/* Whether the module uses an LBR here. */
bool has_ring(void);
/* As the in-tree driver reports it, or 0 without has_ring(). */
unsigned int ring_depth(void);
bool is_real_time_kernel(void);
/* On the lab's one CPU under --icount, a nanosecond is an instruction. */
bool clock_counts_instructions(void);
void become_nobody(void);

/* The name under the core PMU, if there is one. */
const char *switch_path(void);
void set_switch(bool on);
/* A file of COUNTER_DIR. */
long counter(const char *name);
long chains_taken(void);
bool is_built_in(void);
/* Returns 0 or an errno. */
int unload_module(void);

/* From main(): load the module and preserve the switch, or skip the program. */
void prepare_machine(void);
/* The same for tests that can do with one CPU. */
void prepare_any_machine(void);

#endif
