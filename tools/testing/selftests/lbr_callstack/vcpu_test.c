// SPDX-License-Identifier: GPL-2.0
/* The host's side of a real KVM guest, which leaves to the kernel every few instructions. */
#include <fcntl.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>

#include "lib/harness.h"

#define SAMPLES_OF_EACH	100

/* The guest is one page, in real mode, where a CPU starts after a reset. */
#define GUEST_PAGE	0xfffff000
#define RESET_OFFSET	0xff0
/* 1: mov $1000, %cx; 2: loop 2b; cpuid; jmp 1b */
#define GUEST_CODE	"\xb9\xe8\x03\xe2\xfe\x0f\xa2\xeb\xf7"

static int vcpu;

static FRAME void enter_guest(void)
{
	NOTE_CHAIN();
	for (;;)
		inline_syscall(SYS_ioctl, vcpu, KVM_RUN, 0);
}

static void runs_a_guest(void)
{
	char *page = share(PAGE_SIZE);
	const struct kvm_userspace_memory_region region = {
		.guest_phys_addr = GUEST_PAGE,
		.memory_size = PAGE_SIZE,
		.userspace_addr = (uintptr_t)page,
	};
	int vm = ioctl(open("/dev/kvm", O_RDWR), KVM_CREATE_VM, 0);

	memcpy(page + RESET_OFFSET, GUEST_CODE, sizeof(GUEST_CODE));
	if (vm < 0 || ioctl(vm, KVM_SET_USER_MEMORY_REGION, &region))
		die("cannot create a guest");
	vcpu = ioctl(vm, KVM_CREATE_VCPU, 0);
	if (vcpu < 0)
		die("cannot create a vCPU");
	map_in_code();
	relay(0, 4, enter_guest);
}

static bool is_of_guest(const struct sample *sample)
{
	return sample->ip <= UINT32_MAX;
}

FIXTURE(vcpu) {
	pid_t pid;
};

FIXTURE_SETUP(vcpu)
{
	if (!exists("/dev/kvm"))
		shell("modprobe -qa kvm-intel kvm-amd");
	SKIP_UNLESS(exists("/dev/kvm"), "KVM cannot run here");
	set_switch(true);
	self->pid = workload_start(runs_a_guest, 1);
}

FIXTURE_TEARDOWN(vcpu) {}

/* As with the switch off, a sample of the guest has no chain. Every other has the thread's. */
static void expect_host_chains(struct __test_metadata *_metadata, struct perf_event_attr attr,
			       pid_t pid)
{
	unsigned int of_guest = 0, of_host = 0, with_chain = 0;
	struct profile *profile;

	attr.exclude_guest = 0;
	profile = profile_open(attr, pid);
	ASSERT_TRUE(chains_are_exact(profile, 1));
	profile_forget(profile);

	while (of_guest < SAMPLES_OF_EACH || of_host < SAMPLES_OF_EACH) {
		unsigned int next = of_guest + of_host;

		read_samples(profile, next + 1);
		if (is_of_guest(&profile->samples[next])) {
			of_guest++;
			with_chain += !!profile->samples[next].nr_frames;
		} else {
			of_host++;
		}
	}
	profile->nr_samples = of_guest + of_host;
	printf("# %u samples of the guest, and %u of the host\n", of_guest, of_host);
	EXPECT_EQ(with_chain, 0);
	EXPECT_EQ(tally_of(profile).verdicts[EXACT], of_host);
}

TEST_F(vcpu, cycles)
{
	expect_host_chains(_metadata, with_any_lbr(cycles()), self->pid);
}

TEST_F(vcpu, timer)
{
	expect_host_chains(_metadata, cpu_clock(), self->pid);
}

/* This tracepoint lies in the host code that the kernel accounts to the guest. */
TEST_F(vcpu, exits)
{
	EXPECT_TRUE(chains_are_exact(profile_open(tracepoint("kvm/kvm_exit"), self->pid), 1));
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
