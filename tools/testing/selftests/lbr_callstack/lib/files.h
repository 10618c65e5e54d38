/* SPDX-License-Identifier: GPL-2.0 */
/* File systems for a test's own files, below enter_scratch_dir(). */
#ifndef FILES_H
#define FILES_H

#include "machine.h"

#define SKIP_WITHOUT_FUSE()						\
	SKIP_UNLESS(exists(beside_program("program_fuse")), "built without libfuse3")

/* Show the files of @directory at @mount_point too. Returns the server, which SIGSTOP stalls. */
pid_t fuse_mirror(const char *directory, const char *mount_point);

#endif
