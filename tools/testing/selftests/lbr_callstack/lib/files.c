// SPDX-License-Identifier: GPL-2.0
#include <linux/magic.h>
#include <sys/vfs.h>

#include "files.h"
#include "workload.h"

pid_t fuse_mirror(const char *directory, const char *mount_point)
{
	const char *program = beside_program("program_fuse");
	struct statfs mounted;
	pid_t server;

	if (!exists("/dev/fuse") && !shell("modprobe fuse"))
		die("the kernel has no FUSE");
	server = fork_tied();
	if (!server) {
		execl(program, program, directory, mount_point, NULL);
		die("cannot run %s", program);
	}
	if (!eventually(!statfs(mount_point, &mounted) && mounted.f_type == FUSE_SUPER_MAGIC))
		die("cannot mount FUSE on %s", mount_point);
	return server;
}
