// SPDX-License-Identifier: GPL-2.0
/* Give up all that a parser of hostile files does not need. The reader limits the time. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "worker.h"

#define NOBODY	65534

#ifdef __aarch64__
#define OUR_AUDIT_ARCH	AUDIT_ARCH_AARCH64
#else
#define OUR_AUDIT_ARCH	AUDIT_ARCH_X86_64
#endif

#define LOAD(field)	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REFUSE		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)

static const int allowed_calls[] = {
	SYS_read, SYS_pread64, SYS_write, SYS_pwrite64, SYS_lseek, SYS_ftruncate, SYS_close,
	SYS_fstat, SYS_newfstatat, SYS_mmap, SYS_mremap, SYS_munmap, SYS_mprotect, SYS_madvise,
	SYS_brk, SYS_futex, SYS_exit_group,
};

/* What is left is memory, the descriptors that are open, and opening files to read them. */
static void filter_system_calls(void)
{
	static const struct sock_filter first[] = {
		LOAD(arch),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OUR_AUDIT_ARCH, 1, 0),
		REFUSE,
		LOAD(nr),
	}, last[] = {
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
		LOAD(args[2]),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_ACCMODE | O_CREAT | O_TRUNC, 1, 0),
		ALLOW,
		REFUSE,
	};
	struct sock_fprog program;
	struct buffer code = {};

	buffer_push(&code, first);
	for (size_t i = 0; i < ARRAY_SIZE(allowed_calls); i++) {
		const struct sock_filter test[] = {
			BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, allowed_calls[i], 0, 1),
			ALLOW,
		};

		buffer_push(&code, test);
	}
	buffer_push(&code, last);
	program = (struct sock_fprog){ buffer_count(&code, struct sock_filter), code.data };
	/* EINVAL is from a kernel that was built without seccomp. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) && errno != EINVAL))
		die("cannot filter system calls");
}

static void drop_privileges(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	/* This fails where root cannot become another user, as in a namespace that has only one. */
	if (!geteuid() && !setgroups(0, NULL) && !setresgid(NOBODY, NOBODY, NOBODY))
		(void)!setresuid(NOBODY, NOBODY, NOBODY);
	if (syscall(SYS_capset, &header, none))
		die("cannot drop capabilities");
	/* Other processes of the same user must not attach to this one. */
	prctl(PR_SET_DUMPABLE, 0);
	/* A change of user clears this. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void lower_limit(int resource, u64 most)
{
	struct rlimit limit;

	getrlimit(resource, &limit);
	limit.rlim_cur = MIN(limit.rlim_cur, most);
	limit.rlim_max = limit.rlim_cur;
	setrlimit(resource, &limit);
}

void limit_resources(u64 memory, u64 file_size)
{
	int score = open("/proc/self/oom_score_adj", O_WRONLY);

	/* If the service's cgroup runs out of memory, a worker is the one to die. */
	write_all(score, "1000", 4);
	close(score);
	lower_limit(RLIMIT_DATA, memory);
	lower_limit(RLIMIT_FSIZE, file_size);
	lower_limit(RLIMIT_CORE, 0);
}

void enter_sandbox(u64 memory, u64 file_size)
{
	limit_resources(memory, file_size);
	drop_privileges();
	filter_system_calls();
}
