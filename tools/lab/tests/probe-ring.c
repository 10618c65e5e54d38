// SPDX-License-Identifier: GPL-2.0
/* Find out through /dev/cpu/N/msr how the ring behaves, in the words of the model's switches. */
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "probe.h"

#define MSR_SELECT		0x1c8
#define MSR_TOS			0x1c9
#define MSR_CAPABILITIES	0x345
#define MSR_ARCH_CTL		0x14ce
#define DEBUGCTL_FREEZE_LBR	0x800
#define FLAG_TRAP		0x100
#define SAVED_FLAGS		17

/* Where the ring is. With TOS at 0, a call goes to the entry @next. */
static struct {
	uint32_t from, to, filter, next;
	uint64_t user_call_stack;
} ring;
static bool arch;
static int msr_fd;

/* These four are inlined, since a call would disturb the ring. */
static __always_inline bool transfer(long call, uint32_t msr, uint64_t *value)
{
	register long offset asm("r10") = msr;

	asm volatile("syscall" : "+a"(call)
		     : "D"(msr_fd), "S"(value), "d"(sizeof(*value)), "r"(offset)
		     : "rcx", "r11", "memory");
	return call > 0;
}

static __always_inline bool wrmsr(uint32_t msr, uint64_t value)
{
	return transfer(SYS_pwrite64, msr, &value);
}

static __always_inline uint64_t rdmsr(uint32_t msr)
{
	uint64_t value = -1;

	transfer(SYS_pread64, msr, &value);
	return value;
}

static __always_inline void set_recording(bool on)
{
	wrmsr(arch ? MSR_ARCH_CTL : MSR_DEBUGCTL, on | (arch ? ring.user_call_stack : 0));
}

static void use_cpu(int cpu)
{
	msr_fd = open(cpu ? "/dev/cpu/1/msr" : "/dev/cpu/0/msr", O_RDWR);
	if (msr_fd < 0)
		error(1, errno, "cannot open the registers of CPU %d", cpu);
	arch = cpuid(7, 0, 0, 0).dx & 1 << 19;
	ring = arch ? (typeof(ring)){ 0x1500, 0x1600, MSR_ARCH_CTL, 0, 0x38000c } :
		      (typeof(ring)){ 0x680, 0x6c0, MSR_SELECT, 1, 0x3c5 };
}

static void prepare(void)
{
	wrmsr(ring.filter, ring.user_call_stack);
	wrmsr(MSR_TOS, 0);
	for (int i = 0; i < 32; i++) {
		wrmsr(ring.from + i, 0);
		wrmsr(ring.to + i, 0);
	}
}

#define RECORD(code) ({		\
	prepare();		\
	set_recording(true);	\
	asm volatile(code);	\
	set_recording(false);	\
})

/* This needs real-time priority: another task that ran in between would use the ring too. */
static void probe_calls(void)
{
	RECORD("call 1f; nop; 1: add $8, %rsp");
	found("ring", "%s", rdmsr(ring.from + ring.next) ? "records" : "dead");
	RECORD("call 1f; 1: add $8, %rsp");
	found("zero-length-call", "%s", rdmsr(ring.from + ring.next) ? "pushed" : "skipped");
	if (arch)
		return;

	RECORD("call 1f; jmp 2f; 1: ret; 2:");
	found("pop", "%s", rdmsr(ring.from + 1) ? "clears-nothing" :
			   rdmsr(ring.to + 1) ? "clears-from" : "clears-all");
	RECORD("push $1f; ret; 1:");
	found("empty-pop", "%s", rdmsr(MSR_TOS) ? "wraps" : "stays");
}

static void probe_freeze(void)
{
	struct perf_event_attr attr = { .sample_period = 100000, .exclude_kernel = 1 };
	int fd = open_event(attr);

	prepare();
	wrmsr(MSR_DEBUGCTL, DEBUGCTL_FREEZE_LBR | 1);
	asm volatile("mov $75000, %%ecx; 1: dec %%ecx; jnz 1b" : : : "ecx");
	wrmsr(MSR_DEBUGCTL, 0);
	close(fd);
	found("freeze", "%s", rdmsr(MSR_TOS) ? "off-by-one" : "exact");
}

static void stop_stepping(int signal, siginfo_t *info, void *context)
{
	((greg_t *)&((ucontext_t *)context)->uc_mcontext)[SAVED_FLAGS] &= ~FLAG_TRAP;
}

static void probe_single_step(void)
{
	struct sigaction action = { .sa_sigaction = stop_stepping, .sa_flags = SA_SIGINFO };

	sigaction(SIGTRAP, &action, NULL);
	set_recording(true);
	asm volatile("pushf; orq %0, (%%rsp); popf; nop" : : "i"(FLAG_TRAP));
	found("debug-exception", "%s",
	      rdmsr(arch ? MSR_ARCH_CTL : MSR_DEBUGCTL) & 1 ? "breakpoint-stops" : "stops");
	set_recording(false);
}

static void probe_registers(void)
{
	struct leaf before = cpuid(LEAF_ACCESSES, 0, ring.to, ring.to + 1), after;
	int depth;

	rdmsr(ring.to);
	rdmsr(ring.to + 1);
	rdmsr(ring.to + 2);
	wrmsr(ring.to, 0);
	after = cpuid(LEAF_ACCESSES, 0, ring.to, ring.to + 1);
	found("accesses", "%ld/%ld", after.ax - before.ax, after.bx - before.bx);

	for (depth = 0; wrmsr(ring.from + depth, 1) && rdmsr(ring.from + depth) == 1; depth++)
		;
	found("depth", "%d", depth);
	found("non-canonical", "%s", !wrmsr(ring.from, 1UL << 47) ? "faults" :
				     rdmsr(ring.from) & 1UL << 48 ? "extended" : "kept");
	found("reserved", "%s", wrmsr(ring.filter, 1 << 12) ? "ignored" : "faults");
	if (arch) {
		found("legacy-msrs", "%s", rdmsr(MSR_TOS) ? "fault" : "zero");
		found("arch-format", "%#lx", rdmsr(MSR_CAPABILITIES) & 0x3f);
	}
}

static void probe_sleep(void)
{
	char path[80];

	/* C1, C1E and the next state keep the ring on some CPUs. */
	for (int state = 0; state < 3; state++) {
		sprintf(path, "/sys/devices/system/cpu/cpu0/cpuidle/state%d/disable", state);
		if (!write_file(path, "1")) {
			found("sleep", "halts");
			return;
		}
	}
	prepare();
	wrmsr(ring.from, 1);
	usleep(300000);
	found("sleep", "%s", rdmsr(ring.from) ? "keeps" : rdmsr(ring.filter) ? "clears" :
			     "clears-filter");
}

/* Linux wipes the entries of a CPU that comes online, but not this bit. */
static void probe_init(void)
{
	const char *online = "/sys/devices/system/cpu/cpu1/online";

	use_cpu(1);
	wrmsr(MSR_DEBUGCTL, DEBUGCTL_FREEZE_LBR);
	if (!write_file(online, "0") || !write_file(online, "1"))
		error(1, errno, "cannot restart CPU 1");
	use_cpu(1);
	found("reset", "%s", rdmsr(MSR_DEBUGCTL) & DEBUGCTL_FREEZE_LBR ? "clears-enable" :
			     "clears-all");
	wrmsr(MSR_DEBUGCTL, 0);
}

void probe_ring(void)
{
	move_to_cpu(0);
	use_cpu(0);
	probe_calls();
	if (!arch)
		probe_freeze();
	probe_single_step();
	probe_registers();
	probe_sleep();
	probe_init();
}

/* A test of "no access" means something only if one would have been counted. */
void probe_no_ring(void)
{
	struct leaf before, after;
	bool faults;

	move_to_cpu(0);
	use_cpu(0);
	before = cpuid(LEAF_ACCESSES, 0, MSR_SELECT, ring.from);
	wrmsr(MSR_DEBUGCTL, 0);
	faults = !wrmsr(MSR_TOS, 0) && rdmsr(ring.from) == UINT64_MAX;
	after = cpuid(LEAF_ACCESSES, 0, MSR_SELECT, ring.from);
	found("ring-registers", "%s", faults ? "fault" : "work");
	found("accesses", "%ld/%ld", after.ax - before.ax, after.bx - before.bx);
}

void probe_suspend(void)
{
	move_to_cpu(0);
	use_cpu(0);
	wrmsr(ring.from, 1);
	if (!write_file("/sys/class/rtc/rtc0/wakealarm", "+10") ||
	    !write_file("/sys/power/mem_sleep", "deep") || !write_file("/sys/power/state", "mem"))
		error(1, errno, "cannot suspend");
	found("suspend", "%s", rdmsr(ring.from) ? "clears-enable" : "clears-all");
}
