// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/vfs.h>

#include "files.h"
#include "workload.h"

#define DISK		"lbr_callstack_test"
#define DISK_SECTORS	"131072"
#define DMSETUP		"dmsetup --noudevsync "

void write_file(const char *path, const void *data, size_t size)
{
	int file = creat(path, 0755);

	if (write(file, data, size) != size || close(file))
		die("cannot write %s", path);
}

void drop_from_page_cache(const char *path)
{
	int file = open(path, O_RDONLY);

	if (fsync(file) || posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) || close(file))
		die("cannot drop %s from the page cache", path);
}

bool has_fuse(void)
{
	return exists(beside_program("program_fuse"));
}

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

bool can_make_disk(void)
{
	return shell("{ command -v dmsetup && command -v losetup && busybox; } >/dev/null 2>&1") &&
	       shell("modprobe -qa loop dm-mod dm-delay ext4");
}

bool disk_exists(void)
{
	return shell("grep -qsx " DISK " /sys/block/dm-*/dm/name");
}

bool disk_is_free(void)
{
	int disk = open("/dev/mapper/" DISK, O_RDONLY | O_EXCL);

	/* It removes itself once it is free. */
	return disk < 0 ? errno == ENXIO || errno == ENOENT : !close(disk);
}

void disk_mount(const char *mount_point)
{
	if (setenv("mount_point", mount_point, 1) || !eventually(!disk_exists()) ||
	    !shell("set -e; truncate -s $((" DISK_SECTORS " * 512)) disk.image; "
		   "busybox mke2fs -F -b 4096 disk.image >/dev/null; "
		   "loop=$(losetup --find --show disk.image); "
		   DMSETUP "create " DISK " --table \"0 " DISK_SECTORS " linear $loop 0\"; "
		   "losetup --detach $loop; "
		   DMSETUP "mknodes " DISK "; "
		   "mount -t ext4 /dev/mapper/" DISK " $mount_point; "
		   DMSETUP "remove --deferred " DISK))
		die("cannot make a disk");
}

void disk_stall(bool stalled)
{
	if (!shell(stalled ? DMSETUP "suspend --nolockfs " DISK : DMSETUP "resume " DISK))
		die("cannot stall or resume the disk");
}

void disk_delay_reads(unsigned int milliseconds)
{
	char delay[16];

	snprintf(delay, sizeof(delay), "%u", milliseconds);
	if (setenv("delay", delay, 1) ||
	    !shell("set -e; loop=$(dmsetup table " DISK " | cut -d' ' -f4); "
		   DMSETUP "reload " DISK " --table \"0 " DISK_SECTORS
		   " delay $loop 0 $delay $loop 0 0\"; "
		   DMSETUP "resume --nolockfs " DISK))
		die("cannot slow the disk down");
}
