// SPDX-License-Identifier: GPL-2.0
/* The paths of cgroups. A sample has only the ID, which is the directory's inode number. */
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "tasks.h"

/* A user with a cgroup of their own can make any number below it. */
#define MOST_BYTES	(16 * MIB)

struct cgroup {
	char *path;
	bool was_missing;
};

static struct table cgroups = TABLE_OF(struct cgroup);
static u64 total_bytes;

static size_t bytes_for(const char *path)
{
	return strlen(path) + 128;
}

void add_cgroup(u64 id, const char *path)
{
	struct cgroup *cgroup;

	if (recording.live && total_bytes > MOST_BYTES)
		return;
	cgroup = table_get(&cgroups, &id, sizeof(id));
	if (!cgroup->path) {
		cgroup->path = duplicate(path, strlen(path) + 1);
		total_bytes += bytes_for(path);
	}
}

static char *read_cgroup(u32 pid)
{
	struct buffer text = {};
	char path[32], *line, *result;

	snprintf(path, sizeof(path), "/proc/%u/cgroup", pid);
	buffer_add(&text, "\n", 1);
	buffer_read_file(&text, path);
	line = strstr(text.data, "\n0::");
	line = line ? line + strlen("\n0::") : text.data;
	*strchrnul(line, '\n') = '\0';
	result = duplicate(line, strlen(line) + 1);
	buffer_free(&text);
	return result;
}

/* If the ID is not known, as where the kernel gives none, take the process's cgroup of now. */
const char *cgroup_of(u64 id, struct process *process)
{
	struct cgroup *cgroup = table_find(&cgroups, &id, sizeof(id));

	if (cgroup)
		return cgroup->path;
	if (recording.live && !process->cgroup)
		process->cgroup = read_cgroup(process->pid);
	return process->cgroup ?: "";
}

static int open_hierarchy(const char *path)
{
	struct statfs file_system;

	if (statfs(path, &file_system) || file_system.f_type != CGROUP2_SUPER_MAGIC)
		return -1;
	return open(path, O_PATH | O_CLOEXEC);
}

/* No record tells of a removal. A removed cgroup stays for one more call, for its last samples. */
void forget_removed_cgroups(void)
{
	static size_t present_last_time;
	struct cgroup *cgroup;
	int root;

	if (cgroups.count <= 2 * present_last_time)
		return;
	root = open_hierarchy("/sys/fs/cgroup");
	if (root < 0)
		root = open_hierarchy("/sys/fs/cgroup/unified");
	present_last_time = 0;
	table_for_each(cgroup, &cgroups) {
		const char *path = cgroup->path + strspn(cgroup->path, "/");
		const u64 *id = table_key(&cgroups, cgroup);
		struct stat status;

		if (!fstatat(root, path, &status, AT_EMPTY_PATH) && status.st_ino == *id) {
			present_last_time++;
		} else if (!cgroup->was_missing) {
			cgroup->was_missing = true;
		} else {
			total_bytes -= bytes_for(cgroup->path);
			free(cgroup->path);
			table_delete(&cgroups, cgroup);
		}
	}
	close(root);
}
