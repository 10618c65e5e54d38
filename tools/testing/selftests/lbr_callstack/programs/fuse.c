// SPDX-License-Identifier: GPL-2.0
/* Usage: program_fuse DIRECTORY MOUNT_POINT. Mirrors the directory's files. SIGSTOP stalls it. */
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <unistd.h>

static int directory;

static int serve_attributes(const char *path, struct stat *stat, struct fuse_file_info *info)
{
	return fstatat(directory, path + 1, stat, AT_EMPTY_PATH) ? -errno : 0;
}

static int serve_read(const char *path, char *buffer, size_t size, off_t offset,
		      struct fuse_file_info *info)
{
	int file = openat(directory, path + 1, O_RDONLY);
	ssize_t done = pread(file, buffer, size, offset);

	close(file);
	return done < 0 ? -EIO : done;
}

int main(int argc, char **argv)
{
	const struct fuse_operations methods = { .getattr = serve_attributes, .read = serve_read };
	char * const arguments[] = { argv[0], "-f", "-s", argv[argc - 1] };

	if (argc != 3)
		return 2;
	directory = open(argv[1], O_PATH | O_DIRECTORY);
	return fuse_main(4, (char **)arguments, &methods, NULL);
}
