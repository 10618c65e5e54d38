// SPDX-License-Identifier: GPL-2.0
/* The module's deferred work neither feeds itself, nor is asked for again and again in vain. */
#include <fcntl.h>

#include "lib/bpf.h"
#include "lib/files.h"
#include "lib/harness.h"

#define SPIN_ROUNDS	1000000
/* Several times what a workload causes with the switch off, even on a slow host. */
#define MAX_STACKS	5000
#define SAMPLES		200
#define MAX_REQUESTS	(SAMPLES / 10)

/* push %rax; call *%rdi; pop %rax; ret */
static const char caller[PAGE_SIZE] = "\x50\xff\xd7\x58\xc3";
static char *code;
static unsigned int *bursts;

static void work(void)
{
	for (;;) {
		spin(SPIN_ROUNDS);
		++*bursts;
	}
}

static void lose_caller_and_work(void)
{
	if (madvise(code, PAGE_SIZE, MADV_DONTNEED))
		die("cannot drop the caller's page");
	work();
}

static void call_through_code(void (*function)(void))
{
	((void (*)(void (*)(void)))code)(function);
	NO_TAIL_CALL();
}

static void map_file(const char *path)
{
	code = mmap(NULL, PAGE_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(path, O_RDONLY), 0);
	if (code == MAP_FAILED)
		die("cannot map %s", path);
}

static void in_generated_code(void)
{
	code = memcpy(map_code(0, PAGE_SIZE), caller, sizeof(caller));
	call_through_code(work);
}

static void in_code_without_a_way_out(void)
{
	code = map_code(0, PAGE_SIZE);
	emit(code, "\x50\x50\x50"			/* push %rax, three times */
		   "\xb9\x40\x42\x0f\x00"		/* 1: mov $SPIN_ROUNDS, %ecx */
		   "\xff\xc9\x75\xfc"			/* 2: dec %ecx; jnz 2b */
		   "\xff\x07\xeb\xf3");			/* incl (%rdi); jmp 1b */
	((void (*)(unsigned int *))code)(bursts);
}

static void below_an_anonymous_hole(void)
{
	code = memcpy(map_code(0, PAGE_SIZE), caller, sizeof(caller));
	call_through_code(lose_caller_and_work);
}

static void punch_hole_and_work(void)
{
	if (fallocate(open("files/code", O_WRONLY), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
		      PAGE_SIZE))
		die("cannot punch a hole");
	work();
}

static void below_a_hole_in_a_file(void)
{
	map_file("files/code");
	call_through_code(punch_hole_and_work);
}

static void below_a_file_without_tables(void)
{
	map_file("files/code");
	call_through_code(lose_caller_and_work);
}

static void forget_file_and_work(void)
{
	if (madvise(code, PAGE_SIZE, MADV_DONTNEED) ||
	    posix_fadvise(open("fuse/code", O_RDONLY), 0, 0, POSIX_FADV_DONTNEED))
		die("cannot drop the caller's page");
	work();
}

static void below_a_file_on_fuse(void)
{
	map_file("fuse/code");
	call_through_code(forget_file_and_work);
}

static void prepare_files(void)
{
	set_switch(true);
	bursts = share(sizeof(*bursts));
	enter_scratch_dir();
	if (!shell("mkdir files fuse"))
		die("cannot make directories");
	write_file("files/code", caller, sizeof(caller));
	if (has_fuse())
		fuse_mirror("files", "fuse");
}

static bool makes_progress(unsigned int more)
{
	unsigned int goal = *bursts + more;

	return eventually(*bursts >= goal);
}

static struct stack_takers *takers;

FIXTURE(feedback) {};

FIXTURE_VARIANT(feedback) {
	/* Every kernel has the first. */
	const char *places[16];
};

/* Linux lets nobody probe the functions of kernel/irq_work.c. */
FIXTURE_VARIANT_ADD(feedback, irq_work) {{
	"irq_vectors/irq_work_entry", "arch_irq_work_raise", "__sysvec_irq_work", "irq_exit_rcu",
	"x2apic_send_IPI_self", "default_send_IPI_self", "ipi/ipi_send_cpu",
}};

FIXTURE_VARIANT_ADD(feedback, workqueue) {{
	"queue_work_on", "queue_delayed_work_on", "mod_delayed_work_on", "__queue_work",
	"insert_work", "kick_pool", "process_one_work", "workqueue/workqueue_queue_work",
	"workqueue/workqueue_activate_work", "workqueue/workqueue_execute_start",
	"delayed_work_timer_fn", "timer/timer_start",
}};

FIXTURE_VARIANT_ADD(feedback, scheduler) {{
	"finish_task_switch", "wake_up_process", "try_to_wake_up", "enqueue_task_fair",
	"resched_curr", "schedule", "sched/sched_waking", "sched/sched_wakeup",
	"sched/sched_switch", "sched/sched_stat_runtime",
}};

/* What a sample or the worker uses to look at mappings, and the hooks' own functions. */
FIXTURE_VARIANT_ADD(feedback, mappings_and_hooks) {{
	"up_read", "down_read_trylock", "find_vma", "mtree_load", "mmput_async", "fput",
	"mmap_lock/mmap_lock_released", "perf_callchain_user", "perf_event_mmap",
	"exit_mmap", "security_inode_free",
}};

FIXTURE_SETUP(feedback)
{
	prepare_files();
	takers = stack_takers_create();
	/* The tick sets things off. */
	ASSERT_TRUE(stack_takers_add(takers, "irq_vectors/local_timer_entry"));
	ASSERT_TRUE(stack_takers_add(takers, variant->places[0]));
	for (const char * const *place = variant->places + 1; *place; place++) {
		if (!stack_takers_add(takers, *place))
			printf("# this kernel has no %s to probe\n", *place);
	}
}

FIXTURE_TEARDOWN(feedback) {}

static bool stacks_come_to_an_end(void (*workload)(void))
{
	long chains = chains_taken();
	pid_t pid = workload_create(workload);
	bool ran;

	*takers->stacks_left = MAX_STACKS;
	workload_resume(pid);
	ran = makes_progress(8);
	workload_kill(pid);
	printf("# %ld stacks\n", MAX_STACKS - *takers->stacks_left);
	return ran && *takers->stacks_left > 0 && chains_taken() > chains;
}

TEST_F(feedback, comes_to_an_end)
{
	ASSERT_TRUE(stacks_come_to_an_end(work));
	ASSERT_TRUE(stacks_come_to_an_end(in_generated_code));
	ASSERT_TRUE(stacks_come_to_an_end(in_code_without_a_way_out));
	ASSERT_TRUE(stacks_come_to_an_end(below_an_anonymous_hole));
	ASSERT_TRUE(stacks_come_to_an_end(below_a_file_without_tables));
	ASSERT_TRUE(!has_fuse() || stacks_come_to_an_end(below_a_file_on_fuse));
	ASSERT_TRUE(stacks_come_to_an_end(below_a_hole_in_a_file));
}

FIXTURE(unservable) { pid_t pid; };
FIXTURE_VARIANT(unservable) { void (*workload)(void); };

FIXTURE_VARIANT_ADD(unservable, in_generated_code) { in_generated_code };
FIXTURE_VARIANT_ADD(unservable, in_code_without_a_way_out) { in_code_without_a_way_out };
FIXTURE_VARIANT_ADD(unservable, below_an_anonymous_hole) { below_an_anonymous_hole };
FIXTURE_VARIANT_ADD(unservable, below_a_file_without_tables) { below_a_file_without_tables };
FIXTURE_VARIANT_ADD(unservable, below_a_file_on_fuse) { below_a_file_on_fuse };
FIXTURE_VARIANT_ADD(unservable, below_a_hole_in_a_file) { below_a_hole_in_a_file };

FIXTURE_SETUP(unservable)
{
	if (variant->workload == below_a_file_on_fuse)
		SKIP_WITHOUT_FUSE();
	prepare_files();
	self->pid = workload_create(variant->workload);
}

FIXTURE_TEARDOWN(unservable) {}

static uint64_t count_of(int event)
{
	uint64_t count;

	if (read(event, &count, sizeof(count)) != sizeof(count))
		die("cannot read an event");
	return count;
}

static int count_hits(struct perf_event_attr attr, pid_t pid)
{
	attr.sample_period = 0;
	attr.sample_type = 0;
	return open_unbuffered(attr, pid);
}

TEST_F(unservable, is_not_asked_for_at_each_sample)
{
	int requests = count_hits(tracepoint("irq_vectors/irq_work_entry"), self->pid);
	long chains = chains_taken();

	ASSERT_GE(open_unbuffered(cpu_clock(), self->pid), 0);
	workload_resume(self->pid);
	ASSERT_TRUE(eventually(chains_taken() > chains + SAMPLES));
	kill(self->pid, SIGSTOP);
	chains = chains_taken() - chains;
	printf("# %lu requests in %ld samples\n", count_of(requests), chains);
	EXPECT_LE(count_of(requests) * SAMPLES, MAX_REQUESTS * chains);
}

/* On a machine with one CPU, each request also takes that CPU away, and so causes a sample. */
TEST_F(unservable, keeps_its_cpu_under_off_cpu_profiling)
{
	int wakeups;

	ASSERT_GE(open_probe("finish_task_switch", PERF_SAMPLE_CALLCHAIN), 0);
	ASSERT_GE(open_probe("sched/sched_switch", PERF_SAMPLE_CALLCHAIN), 0);
	wakeups = count_hits(tracepoint("workqueue/workqueue_queue_work"), self->pid);
	workload_resume(self->pid);
	/* This wakes the test, and so switches the workload out, every 10 ms. */
	EXPECT_TRUE(eventually(*bursts > 30 || count_of(wakeups) > MAX_REQUESTS));
	kill(self->pid, SIGSTOP);
	printf("# it woke a worker %lu times\n", count_of(wakeups));
	EXPECT_LE(count_of(wakeups), MAX_REQUESTS);
}

int main(int argc, char **argv)
{
	prepare_any_machine();
	return test_harness_run(argc, argv);
}
