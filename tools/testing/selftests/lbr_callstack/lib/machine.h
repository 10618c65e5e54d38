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
#define PARANOID	"/proc/sys/kernel/perf_event_paranoid"
#define MAX_STACK	"/proc/sys/kernel/perf_event_max_stack"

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
/* These two return 0 or an errno. */
int write_text(const char *path, const char *text);
int write_number(const char *path, long value);
/* From main(): put the number in @path back when the program ends. */
void preserve(const char *path);
/* Whether a shell command succeeded. */
bool shell(const char *command);
/* The path of a file that was installed beside this program. */
char *beside_program(const char *name);

/* Workloads keep to two CPUs, which are of different types on a hybrid machine. */
#define NR_TEST_CPUS	2
extern int test_cpus[NR_TEST_CPUS];
void pin(pid_t pid, int cpu);
bool is_hybrid(void);
bool has_arch_lbr(void);
/* As the in-tree driver reports it. */
unsigned int ring_depth(void);
void become_nobody(void);

const char *switch_path(void);
void set_switch(bool on);
/* A file of /sys/kernel/lbr_callstack. */
long counter(const char *name);
bool is_built_in(void);
/* Returns 0 or an errno. */
int unload_module(void);

/* From main(): load the module and preserve the switch, or skip the program. */
void prepare_machine(void);

#endif
