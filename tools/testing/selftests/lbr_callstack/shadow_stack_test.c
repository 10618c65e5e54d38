// SPDX-License-Identifier: GPL-2.0
/* A program with a CET shadow stack, which the kernel must keep in step with its own changes. */
#include "lib/harness.h"

/* From <asm/prctl.h>, which has them since Linux 6.6. */
#define SHADOW_STACK_ENABLE	0x5001
#define SHADOW_STACK_FEATURE	0x1

static void (*below_shadow_stack)(void);

/* The new shadow stack is empty, so this function must never return. */
static FRAME void has_shadow_stack(void)
{
	if (inline_syscall(SYS_arch_prctl, SHADOW_STACK_ENABLE, SHADOW_STACK_FEATURE, 0))
		die("cannot get a shadow stack");
	for (;;)
		relay(0, 4, below_shadow_stack);
}

static pid_t start(void (*function)(void))
{
	below_shadow_stack = function;
	return workload_start(has_shadow_stack, 1);
}

static bool lives_with_shadow_stack(pid_t pid)
{
	char command[80];

	snprintf(command, sizeof(command), "grep -q '^x86_Thread_features:.*shstk' /proc/%d/status",
		 pid);
	return shell(command) && !waitpid(pid, NULL, WNOHANG);
}

FIXTURE(shadow_stack) {};

FIXTURE_SETUP(shadow_stack)
{
	SKIP_UNLESS(shell("grep -qw user_shstk /proc/cpuinfo"), "no shadow stacks here");
	set_switch(true);
}

FIXTURE_TEARDOWN(shadow_stack) {}

TEST_F(shadow_stack, calls)
{
	pid_t pid = start(brief_leaf);

	EXPECT_TRUE(chains_are_exact(profile_open(cycles(), pid), 1));
	EXPECT_TRUE(lives_with_shadow_stack(pid));
}

static FRAME void handler(int signal)
{
	NOTE_CHAIN_WITH(TRUTH_WITHOUT_CALL);
	spin(100000);
}

static FRAME void takes_a_signal(void)
{
	signal_self(SIGUSR1);
	NO_TAIL_CALL();
}

TEST_F(shadow_stack, signals)
{
	pid_t pid;

	signal(SIGUSR1, handler);
	pid = start(takes_a_signal);
	EXPECT_TRUE(chains_are_exact(profile_open(cycles(), pid), 1));
	EXPECT_TRUE(lives_with_shadow_stack(pid));
}

static FRAME void probed(void)
{
	brief_leaf();
	NO_TAIL_CALL();
}

/* The kernel replaces the return address on both stacks, and the chain has the original. */
TEST_F(shadow_stack, uretprobe)
{
	pid_t pid = start(probed);
	struct profile *returns = profile_open(uprobe_at(probed, true), pid);

	read_samples(returns, 1);
	EXPECT_TRUE(chains_are_exact(profile_open(cycles(), pid), 1));
	EXPECT_TRUE(lives_with_shadow_stack(pid));
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
