// SPDX-License-Identifier: GPL-2.0
/*
 * /tmp/perf-PID.map, in which a runtime names the code that it generates. Each line is
 * "START SIZE NAME", with the numbers in hexadecimal. Any user can create a file there.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "worker.h"

#define LARGEST_MAP		GIB
#define MEMORY_LIMIT		(32 * MIB)
#define MEMORY_PER_QUERY	256
#define CHUNK_SIZE		(64 << 10)
/* This much of the copy's end must match the map, or else the runtime has written it anew. */
#define OVERLAP			4096
/* For the coarse clocks of files and of /proc. */
#define CLOCK_SLACK		(2 * SECOND)
#define START_TIME_FIELD	22

struct owner {
	bool alive;
	/* The user as it is now. */
	u32 uid;
	u32 inner_pid;
	s64 started_at;
};

static s64 start_time(u32 pid)
{
	struct buffer text = {};
	char path[32], *field;

	snprintf(path, sizeof(path), "/proc/%u/stat", pid);
	buffer_read_file(&text, path);
	/* The second field is the command's name, which may hold anything. */
	field = strrchr(text.data, ')');
	for (int number = 2; field && number < START_TIME_FIELD; number++)
		field = strchr(field + 1, ' ');
	if (!field)
		return 0;
	return clock_now(CLOCK_REALTIME) - clock_now(CLOCK_BOOTTIME) +
	       atoll(field) * (SECOND / sysconf(_SC_CLK_TCK));
}

static struct owner find_owner(const struct request *request)
{
	struct owner owner = { false, request->uid, request->inner_pid ?: request->pid,
			       request->started_at };
	s64 started_at = start_time(request->pid);
	struct buffer text = {};
	char path[32], *line;

	/* A process that began later has only taken over the number. */
	if (!started_at || started_at > request->seen_at + CLOCK_SLACK)
		return owner;
	snprintf(path, sizeof(path), "/proc/%u/status", request->pid);
	buffer_read_file(&text, path);
	line = strstr(text.data, "\nUid:");
	if (!line || sscanf(line, " Uid: %*u %u", &owner.uid) != 1)
		return owner;
	owner.alive = true;
	owner.started_at = started_at;
	/* The last number is the one that the process knows itself by. */
	line = strstr(line, "\nNStgid:");
	if (line) {
		*strchrnul(line + 1, '\n') = '\0';
		owner.inner_pid = strtoul(strrchr(line, '\t') ?: "0", NULL, 10);
	}
	return owner;
}

static int locate_map(const struct request *request, const struct owner *owner)
{
	int root = -1, directory;
	char name[32];

	if (owner->alive)
		root = open_directory("/proc/%u/root", request->tid);
	if (root < 0 && owner->alive)
		root = open_directory("/proc/%u/root", request->pid);
	/* Outside the process's container, that number is another process's. */
	if (root < 0 && owner->inner_pid != request->pid && !request->same_namespace)
		return -1;
	if (root < 0)
		root = open_directory("/proc/%u/root", request->ancestor);
	if (root < 0)
		root = AT_FDCWD;
	directory = locate_below(root, "/tmp", true);
	snprintf(name, sizeof(name), "perf-%u.map", owner->inner_pid);
	return openat(directory, name, O_PATH | O_NOFOLLOW);
}

static enum outcome judge(const struct request *request, const struct owner *owner,
			  const struct stat *status)
{
	u32 uid = status->st_uid;

	if (!S_ISREG(status->st_mode))
		return OUTCOME_NOT_REGULAR;
	/* If nothing tells whose the process was, trust only ourselves, root and the recorder. */
	if (owner->uid == UNKNOWN_UID ? uid && uid != geteuid() && uid != request->recording_uid :
					uid != owner->uid && uid != request->uid)
		return OUTCOME_OTHER_OWNER;
	if (nanoseconds(status->st_mtim) < owner->started_at - CLOCK_SLACK)
		return OUTCOME_STALE;
	if ((u64)status->st_size > MIN(LARGEST_MAP, request->room))
		return OUTCOME_NO_ROOM;
	return status->st_size ? OUTCOME_COPIED : OUTCOME_ABSENT;
}

/* Most runtimes only append, so that only the new lines need copying. The JVM does not. */
static enum outcome update_copy(int map, off_t size)
{
	static char chunk[CHUNK_SIZE], old[OVERLAP];
	off_t offset = lseek(FD_COPY, 0, SEEK_END);
	ssize_t overlap = MIN(offset, OVERLAP), got;

	if (pread(FD_COPY, old, overlap, offset - overlap) != overlap ||
	    pread(map, chunk, overlap, offset - overlap) != overlap ||
	    memcmp(old, chunk, overlap)) {
		offset = 0;
		if (ftruncate(FD_COPY, 0))
			return OUTCOME_NO_ROOM;
	}
	for (; offset < size; offset += got) {
		got = pread(map, chunk, MIN(size - offset, CHUNK_SIZE), offset);
		/* Text has no zeroes, so a sparse file ends here. */
		got = got > 0 ? strnlen(chunk, got) : 0;
		if (!got)
			break;
		if (pwrite(FD_COPY, chunk, got, offset) != got)
			return OUTCOME_NO_ROOM;
	}
	return OUTCOME_COPIED;
}

void copy_perf_map(const struct request *request)
{
	struct owner owner = find_owner(request);
	struct copy_reply reply = { .outcome = OUTCOME_ABSENT, .inner_pid = owner.inner_pid };
	int located = locate_map(request, &owner), map;
	struct stat status;

	if (!fstat(located, &status))
		reply.outcome = judge(request, &owner, &status);
	if (reply.outcome == OUTCOME_COPIED) {
		map = open_located(located, &status);
		enter_sandbox(MEMORY_LIMIT, LARGEST_MAP);
		reply.outcome = map < 0 ? OUTCOME_DENIED : update_copy(map, status.st_size);
	}
	write_all(FD_REPLY, &reply, sizeof(reply));
}

/* strtoull() would take most of the time, and skip line ends. */
static u64 take_hexadecimal(const char **text)
{
	const char *at = *text;
	u64 value = 0;

	if (at[0] == '0' && at[1] == 'x')
		at += 2;
	for (;; at++) {
		unsigned int digit = *at - '0', letter = (*at | 0x20) - 'a';

		if (digit >= 10 && letter >= 6)
			break;
		value = value << 4 | (digit < 10 ? digit : letter + 10);
	}
	while (*at == ' ' || *at == '\t')
		at++;
	*text = at;
	return value;
}

/* A runtime reuses the memory of code that it has dropped, so the last line counts. */
static void search_map(int fd, struct queries *queries)
{
	off_t size = lseek(fd, 0, SEEK_END);
	const char *map = size > 0 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
	const char *line = map, *end;

	if (map == MAP_FAILED)
		return;
	for (; (end = memchr(line, '\n', map + size - line)); line = end + 1) {
		u64 start = take_hexadecimal(&line), length = take_hexadecimal(&line);

		for (size_t i = first_query_from(queries, start);
		     i < queries->count && queries->items[i].address - start < length; i++)
			queries->items[i].symbol = line;
	}
}

/* V8 and .NET name a function once for each compiler that has had it. It is still one function. */
static void drop_tier(char *name)
{
	static const char * const dotnet_tiers[] = {
		"[MinOptJitted", "[Optimized", "[QuickJitted", "[Instrumented", "[Tier", "[PreJIT"
	};
	char *last;

	if (starts_with(name, "JS:") || starts_with(name, "LazyCompile:")) {
		char *mark = strchr(name, ':') + 1;
		/* An "o" before the mark is for on-stack replacement. */
		size_t osr = *mark == 'o', length = strspn(mark + osr, "~^+*'");

		if (length)
			memmove(mark, mark + osr + length, strlen(mark + osr + length) + 1);
	}
	last = strrchr(name, '[');
	for (size_t i = 0; last && last > name && i < ARRAY_SIZE(dotnet_tiers); i++)
		if (last[-1] == ')' && starts_with(last, dotnet_tiers[i]))
			*last = '\0';
}

void name_perf_map(const struct request *request, const u64 *addresses)
{
	struct queries queries = { allocate(request->count * sizeof(struct query)) };
	struct buffer frames = {};

	enter_sandbox(MEMORY_LIMIT + request->count * MEMORY_PER_QUERY, request->room);
	queries.count = request->count;
	for (size_t i = 0; i < queries.count; i++)
		queries.items[i] = (struct query){ .index = i, .address = addresses[i] };
	/* A forked process goes on running what its parent generated. */
	search_map(FD_SECOND_COPY, &queries);
	search_map(FD_COPY, &queries);

	for (size_t i = 0; i < queries.count; i++) {
		const char *text = queries.items[i].symbol;
		char name[MAX_NAME_SIZE];
		size_t length = 0;

		for (; text && length < sizeof(name) - 1 && !strchr("\r\n", text[length]); length++)
			name[length] = text[length];
		name[length] = '\0';
		if (!length)
			continue;
		drop_tier(name);
		frames.size = 0;
		add_frame(&frames, name, "", 0);
		send_answer(&queries.items[i], &frames);
	}
}
