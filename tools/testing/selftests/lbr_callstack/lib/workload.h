/* SPDX-License-Identifier: GPL-2.0 */
/* Processes to be profiled. Each runs until its test ends. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/types.h>

#include "relays.h"
#include "truth.h"

#define MAX_TRUTHS	64

/* The test's side. */

/* Fork a process on the first test CPU. It stops before it calls @function. */
pid_t workload_create(void (*function)(void));
/* The same for one that descends a few calls, and then executes @argv. */
pid_t workload_create_command(char *const argv[]);
/* The same for one of programs/. */
pid_t workload_create_program(const char *name);
void workload_resume(pid_t pid);
void workload_wait_for_stop(pid_t pid);
void workload_kill(pid_t pid);
/* Wait for @child, and say whether it exited with 0. */
bool succeeds(pid_t child);
/* Move the workloads on to their next phase. */
void workload_advance(void);
/* What the workloads have noted so far. */
unsigned int workload_truths(const struct truth **truths);
/* Before a workload whose addresses may mean something else. */
void workload_forget_truths(void);
/* Create and resume a workload, and wait until it has noted @nr_truths chains. */
pid_t workload_start(void (*function)(void), unsigned int nr_truths);
/* Create and resume a workload, and wait until it stops itself. */
pid_t workload_run_to_stop(void (*function)(void));

/* The workload's side. */

extern int *workload_phase;

static inline __attribute__((always_inline)) bool in_phase(int phase)
{
	return __atomic_load_n(workload_phase, __ATOMIC_RELAXED) == phase;
}

/* Unlike libc's, this leaves the thread in the function that noted its chain. */
static inline __attribute__((always_inline)) long inline_syscall(long nr, long a, long b, long c)
{
	__asm__ volatile("syscall" : "+a" (nr) : "D" (a), "S" (b), "d" (c)
			 : "rcx", "r11", "memory");
	return nr;
}

static inline __attribute__((always_inline)) void signal_self(int signal)
{
	inline_syscall(SYS_tkill, inline_syscall(SYS_gettid, 0, 0, 0), signal, 0);
}

/* fork(), for a child that dies with its parent. */
pid_t fork_tied(void);
/* Map in all code, which fork() does not, for tests that allow no cut at all. */
void map_in_code(void);

/* Workloads for several tests. Each goes through relays, and notes one chain. */

/* Never returns through its relays, so the ring must keep them. */
void stays_down(void);
/* Enters its relays again and again, so the ring can recover. */
void goes_up_and_down(void);
/* Stays down, and calls getppid(). */
void makes_system_calls(void);
/* Stays down, and sleeps long enough for its CPU to idle. */
void takes_naps(void);
/* Stays down, and takes page faults. */
void takes_faults(void);
/* Stays down. Whenever it is resumed, it spins, calls getppid() once and stops. */
void calls_once_and_stops(void);

/*
 * Calls getppid() in code whose frame cannot be known, and notes no chain. Its caller has a
 * frame record. The system call ends at this offset in its page.
 */
void calls_from_opaque_code(void);
#define OPAQUE_CALL_END	25

/* Spends its time in prologues and epilogues, and notes this many chains. */
void makes_short_calls(void);
#define SHORT_CALLS_PLACES	3

/* Call @leaf below @depth + 1 frames of one function. */
void recurse(unsigned int depth, void (*leaf)(void));
/* For use below frames of a test's own: notes its chain and works. */
void busy_leaf(void);
/* The same, but it soon returns. */
void brief_leaf(void);

#endif
