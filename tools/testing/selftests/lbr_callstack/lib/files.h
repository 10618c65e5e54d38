/* SPDX-License-Identifier: GPL-2.0 */
/* File systems for a test's own files, below enter_scratch_dir(). */
#ifndef FILES_H
#define FILES_H

#include "machine.h"

#define SKIP_WITHOUT_FUSE()	SKIP_UNLESS(has_fuse(), "built without libfuse3")

/* Create @path, or truncate it. */
void write_file(const char *path, const void *data, size_t size);
/* Pages that are mapped stay. */
void drop_from_page_cache(const char *path);

bool has_fuse(void);
/* Show the files of @directory at @mount_point too. Returns the server, which SIGSTOP stalls. */
pid_t fuse_mirror(const char *directory, const char *mount_point);

#define SKIP_WITHOUT_DISK()	SKIP_UNLESS(can_make_disk(), "no disk can be made")

/* That takes dmsetup, losetup and busybox, and the kernel's device mapper, loop and ext4. */
bool can_make_disk(void);
/* Mount a new ext4 on a disk of its own, which goes away with its last user. */
void disk_mount(const char *mount_point);
/* While it is stalled, every read from that disk waits. */
void disk_stall(bool stalled);
/* From now on, each read from that disk takes so long. */
void disk_delay_reads(unsigned int milliseconds);
bool disk_exists(void);
/* Whether nothing has it open any more. */
bool disk_is_free(void);

#endif
