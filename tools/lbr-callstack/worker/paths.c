// SPDX-License-Identifier: GPL-2.0
/* Open files at paths that other users chose. A failure gives -1, and errno. */
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "worker.h"

/* Neither a FIFO nor a lease makes this wait. */
#define READ_FLAGS	(O_RDONLY | O_NONBLOCK | O_NOCTTY)

int open_directory(const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	return open(path, O_RDONLY | O_DIRECTORY);
}

/*
 * Finds @path as a process would whose root is @root, or AT_FDCWD for ours. The result only
 * locates the file, since opening a device can have effects.
 */
int locate_below(int root, const char *path, bool follow_links)
{
	struct open_how how = { .flags = O_PATH };

	if (root == AT_FDCWD && follow_links)
		return open(path, O_PATH);
	if (root != AT_FDCWD)
		how.resolve |= RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS;
	if (!follow_links)
		how.resolve |= RESOLVE_NO_SYMLINKS;
	return syscall(SYS_openat2, root, path, &how, sizeof(how));
}

/*
 * Opens a located file if it is regular and not empty, or else fails with ENODEV. The files
 * of /proc count as empty, and reading some of them has effects.
 */
int open_located(int located, struct stat *status)
{
	char path[32];

	if (located < 0 || fstat(located, status))
		return -1;
	if (!S_ISREG(status->st_mode) || !status->st_size) {
		errno = ENODEV;
		return -1;
	}
	snprintf(path, sizeof(path), "/proc/self/fd/%d", located);
	return open(path, READ_FLAGS);
}

/* For use in the sandbox, where whatever a link leads to is open to every user. */
int open_plain(int directory, const char *format, ...)
{
	char path[PATH_MAX];
	struct stat status;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (fstatat(directory, path, &status, 0) || !S_ISREG(status.st_mode))
		return -1;
	return openat(directory, path, READ_FLAGS);
}

bool has_inode(int fd, const struct stat *status, const struct file_id *id)
{
	struct statfs file_system;
	long generation = 0;

	if (status->st_ino != id->inode || fstatfs(fd, &file_system))
		return false;
	/* File systems reuse the number of a deleted file at once, with another generation. */
	if (id->generation && !ioctl(fd, FS_IOC_GETVERSION, &generation) &&
	    (u32)generation != (u32)id->generation)
		return false;
	/* On these two, stat() gives another device than a mapping shows. */
	return status->st_dev == makedev(id->major, id->minor) ||
	       file_system.f_type == OVERLAYFS_SUPER_MAGIC ||
	       file_system.f_type == BTRFS_SUPER_MAGIC;
}

/* As in .build-id/ab/cdef. The next call overwrites the result. */
const char *build_id_path(const struct build_id *id)
{
	static char path[sizeof(".build-id//") + 2 * MAX_BUILD_ID_SIZE];
	char *end = stpcpy(path, ".build-id/");

	for (u32 i = 0; i < id->size; i++)
		end += sprintf(end, i ? "%02x" : "%02x/", id->bytes[i]);
	return path;
}
