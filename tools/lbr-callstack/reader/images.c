// SPDX-License-Identifier: GPL-2.0
/*
 * Take hold of each file in which a sample falls, while its process still lives.
 *
 * Anyone can give a file any build ID. So one image serves only the processes of one user in one
 * mount namespace, and a forged file misleads about nobody else's.
 */
#include <fcntl.h>
#include <fnmatch.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "images.h"
#include "input.h"
#include "kernel.h"
#include "records.h"

#define TIME_LIMIT		(5 * SECOND)
#define LONG_TIME_LIMIT		(20 * SECOND)
#define FIRST_RETRY		(100 * MILLISECOND)
/* For each user. */
#define MOST_QUEUED		4096
#define MOST_COPIES		4096
#define MOST_BYTES		(4 * GIB)
/* An image stays for this many profiles after its last sample. */
#define IDLE_PROFILES		10

struct index_key {
	struct owner owner;
	struct file_id id;
	char path[PATH_MAX];
};

struct table images = TABLE_OF(struct image);
/* The newest image for each struct index_key. */
static struct table image_index = TABLE_OF(struct image *);

struct image *add_image(enum image_kind kind, const char *path)
{
	static u64 serial;
	struct image *image;

	serial++;
	image = table_get(&images, &serial, sizeof(serial));
	image->kind = kind;
	image->path = duplicate(path, strlen(path) + 1);
	image->copies[0] = -1;
	image->copies[1] = -1;
	return image;
}

static const char *temporary_directory(void)
{
	const char *directory = getenv("TMPDIR");

	/* /tmp is often in memory. */
	return directory && *directory ? directory : access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp";
}

static int new_copy(void)
{
	int fd = open(temporary_directory(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	char path[PATH_MAX];

	if (fd >= 0)
		return fd;
	/* Not every file system has O_TMPFILE. */
	snprintf(path, sizeof(path), "%s/lbr-callstack-XXXXXX", temporary_directory());
	fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}

/* No job takes more than a quarter of what is free, so several at once do not fill the disk. */
static u64 room_for(const struct account *account, int copy)
{
	struct statvfs disk;

	if (account->copies >= MOST_COPIES || account->bytes >= MOST_BYTES || fstatvfs(copy, &disk))
		return 0;
	return MIN(MOST_BYTES - account->bytes,
		   disk.f_blocks ? disk.f_bavail * disk.f_frsize / 4 : MOST_BYTES);
}

static s64 real_time(s64 time)
{
	return recording.clock_offset + (time ?: recording.first_time ?: now());
}

static bool prepare_copy(struct job *job, struct request *request)
{
	struct image *image = job->subject;
	bool is_elf = image->kind == IMAGE_ELF;

	image->state = COPY_RUNNING;
	image->needs_update = false;
	image->valid_until = recording.live ? now() : INT64_MAX;
	job->copies[0] = has_copy(image) ? dup(image->copies[0]) : new_copy();
	job->copies[1] = is_elf ? new_copy() : -1;
	fcntl(job->copies[0], F_SETFD, FD_CLOEXEC);

	request->kind = is_elf ? JOB_COPY_ELF : JOB_COPY_PERF_MAP;
	request->pid = image->pid;
	request->tid = image->tid;
	request->ancestor = image->ancestor;
	request->same_namespace = shares_mounts(image->ancestor, image->owner);
	if (image->started_at && !recording.clock_is_estimated)
		request->started_at = real_time(image->started_at);
	request->seen_at = real_time(image->seen_at);
	request->room = room_for(image->account, job->copies[0]);

	snprintf(request->path, sizeof(request->path), "%s", image->path);
	request->id = image->id;
	request->start = image->start;
	request->end = image->end;
	/* 'perf inject --jit' makes its files after the recording. */
	request->mapped_at = image->is_generated ? INT64_MAX : real_time(image->valid_from);
	request->recording_ended_at = recording.written_at;
	if (is_elf && image->other)
		request->known = image->other->copied.stamp;

	request->uid = image->owner.uid;
	request->inner_pid = image->inner_pid;
	request->recording_uid = recording.uid;
	return request->room;
}

static void drop_copies(struct image *image)
{
	if (!has_copy(image))
		return;
	image->account->bytes -= image->bytes;
	image->account->copies--;
	image->bytes = 0;
	for (int i = 0; i < 2; i++) {
		close(image->copies[i]);
		image->copies[i] = -1;
	}
}

static void keep_copies(struct image *image, int *copies)
{
	drop_copies(image);
	for (int i = 0; i < 2; i++) {
		struct stat status;

		if (fstat(copies[i], &status) || (i && !status.st_size))
			continue;
		image->bytes += status.st_blocks * 512;
		image->copies[i] = copies[i];
		copies[i] = -1;
	}
	image->account->bytes += image->bytes;
	image->account->copies++;
}

/* An image of an unchanged file gives way to the earlier one, which now covers a longer time. */
static void settle_other(struct image *image)
{
	struct image *earlier = image->other;

	if (!earlier || image->outcome != OUTCOME_UNCHANGED) {
		image->other = NULL;
		return;
	}
	earlier->valid_until = MAX(earlier->valid_until, image->valid_until);
	if (image->index_slot) {
		*image->index_slot = earlier;
		earlier->index_slot = image->index_slot;
		image->index_slot = NULL;
	}
}

static void request_copy(struct image *image);

static void finish_copy(struct job *job, struct cursor replies)
{
	struct image *image = job->subject;
	struct copy_reply reply = {};

	while (replies.left >= sizeof(reply))
		take_into(&replies, &reply, sizeof(reply));
	if (reply.outcome == OUTCOME_NONE || reply.outcome >= NR_OUTCOMES ||
	    reply.build_id.size > MAX_BUILD_ID_SIZE)
		reply.outcome = job->timed_out ? OUTCOME_TOO_SLOW :
				job->pid ? OUTCOME_DAMAGED : OUTCOME_NO_ROOM;
	image->state = COPY_IDLE;
	image->outcome = reply.outcome;
	image->inner_pid = reply.inner_pid ?: image->inner_pid;
	if (reply.outcome == OUTCOME_COPIED) {
		keep_copies(image, job->copies);
		image->copied = reply;
		image->valid_from = MIN(image->valid_from,
					MAX(reply.stamp.changed_at, 0) - recording.clock_offset);
	}
	close(job->copies[0]);
	close(job->copies[1]);
	if (image->kind == IMAGE_ELF)
		settle_other(image);
	else if (image->needs_update)
		request_copy(image);
}

/* A perf map is copied again and again while it is in use, in case its container ends. */
static s64 retry_delay(const struct image *image)
{
	s64 delay = FIRST_RETRY << MIN(image->attempts, 10U);

	if (image->kind != IMAGE_PERF_MAP)
		return delay;
	return recording.continuous ? MIN(8 * delay, 30 * SECOND) : MIN(delay, SECOND / 2);
}

static void request_copy(struct image *image)
{
	s64 time_limit = TIME_LIMIT;

	image->retry_at = recording.last_time + retry_delay(image);
	image->attempts++;
	if (recording.live && image->account->queued >= MOST_QUEUED) {
		image->outcome = OUTCOME_TOO_SLOW;
		return;
	}
	/* The machine may only have been overloaded. */
	if (!recording.live || image->outcome == OUTCOME_TOO_SLOW)
		time_limit = LONG_TIME_LIMIT;
	image->state = COPY_QUEUED;
	submit_job((struct job){ prepare_copy, finish_copy, image, image->account, time_limit });
}

static void take_from(struct image *image, struct process *process, u32 tid)
{
	if (!image->account) {
		image->owner = owner_of(process);
		image->account = account_of(image->owner.uid);
	}
	image->pid = process->pid;
	image->tid = tid;
	image->ancestor = living_ancestor(process);
	image->started_at = process->started_at;
	image->seen_at = recording.last_time;
}

static bool may_copy_again(const struct image *image)
{
	return image->state == COPY_IDLE && recording.last_time >= image->retry_at;
}

void update_perf_map(struct image *image)
{
	if (image->state == COPY_IDLE)
		request_copy(image);
	else
		image->needs_update = image->state == COPY_RUNNING;
}

static struct image *own_perf_map(struct process *process, u32 tid)
{
	if (!process->perf_map) {
		process->perf_map = add_image(IMAGE_PERF_MAP, "[JIT]");
		process->perf_map->is_generated = true;
	}
	if (may_copy_again(process->perf_map)) {
		take_from(process->perf_map, process, tid);
		request_copy(process->perf_map);
	}
	process->perf_map->used_in = profile->number;
	return process->perf_map;
}

static struct image *perf_map_of(struct thread *thread)
{
	struct process *process = thread->process, *parent;
	bool is_new = !process->perf_map;
	struct image *image = own_perf_map(process, thread->tid);

	parent = is_new && process->is_forked ? find_process(process->parent) : NULL;
	/* The parent may have called exec since, or be another user's. */
	if (parent && parent != process && parent->started_at <= process->started_at &&
	    (owner_of(parent).uid == image->owner.uid || !owner_of(parent).uid))
		image->other = own_perf_map(parent, parent->pid);
	if (image->other)
		image->other->used_in = profile->number;
	return image;
}

static bool is_known_by_inode(const struct image *image)
{
	return !image->id.build_id.size && image->path[0] == '/';
}

static bool has_failed(const struct image *image)
{
	return image->state == COPY_IDLE && image->outcome > OUTCOME_UNCHANGED;
}

static s64 time_of(const struct mapping *mapping)
{
	return mapping->file->time ?: recording.first_time;
}

/*
 * A file without a build ID may have been written to between two mappings, and keep its inode.
 * Mappings share one job, which is for the earliest of them. If the file is still as that one
 * saw it, it was so for all. If not, the later ones each try again.
 */
static bool stands_for(struct image *image, s64 mapped_at)
{
	if (!is_known_by_inode(image))
		return true;
	if (has_failed(image))
		return mapped_at == image->valid_from;
	if (image->state == COPY_QUEUED && !image->other) {
		image->valid_from = MIN(image->valid_from, mapped_at);
		return true;
	}
	return mapped_at >= image->valid_from &&
	       (image->state == COPY_QUEUED || mapped_at <= image->valid_until);
}

static struct image *new_file_image(const struct index_key *key, s64 mapped_at)
{
	bool is_vdso = !strcmp(key->path, "[vdso]");
	bool is_file = key->path[0] == '/' ||
		       (is_vdso && (key->id.build_id.size || is_running_kernel()));
	struct image *image = add_image(is_file ? IMAGE_ELF : IMAGE_PLAIN, key->path);

	image->id = key->id;
	image->valid_from = mapped_at;
	image->code_offset = UINT64_MAX;
	image->is_generated = !fnmatch("*/jitted-[0-9]*-[0-9]*.so", key->path, 0);
	return image;
}

static struct image *look_up(struct process *process, const struct mapping *mapping)
{
	const struct mapped_file *file = mapping->file;
	const struct build_id *listed = listed_build_id(file->path);
	s64 mapped_at = time_of(mapping);
	struct image **slot, *earlier;
	struct index_key key;

	memset(&key, 0, offsetof(struct index_key, path));
	key.owner = owner_of(process);
	key.id = file->id;
	strcpy(key.path, file->path);
	if (listed && !key.id.build_id.size) {
		key.id.build_id = *listed;
		key.id.read_afterwards = true;
	}
	/* A 32-bit process has another vDSO. */
	if (file->path[0] != '/')
		key.id.generation = mapping->start > UINT32_MAX;

	slot = table_get(&image_index, &key, offsetof(struct index_key, path) + strlen(key.path));
	earlier = *slot;
	if (earlier && stands_for(earlier, mapped_at))
		return earlier;
	*slot = new_file_image(&key, mapped_at);
	(*slot)->index_slot = slot;
	if (earlier) {
		earlier->index_slot = NULL;
		(*slot)->other = has_copy(earlier) ? earlier : earlier->other;
	}
	return *slot;
}

/* It is for a sample, and has a copy taken if there is none. */
struct image *image_of(struct thread *thread, const struct mapping *mapping)
{
	struct image *image;

	if (mapping->file->is_anonymous)
		return perf_map_of(thread);
	image = mapping->file->image;
	if (!image || (has_failed(image) && !stands_for(image, time_of(mapping)))) {
		image = look_up(thread->process, mapping);
		mapping->file->image = image;
	}
	if (image->outcome == OUTCOME_UNCHANGED && image->other)
		image = image->other;
	image->used_in = profile->number;
	image->code_offset = MIN(image->code_offset, mapping->offset);
	if (image->kind != IMAGE_ELF || has_copy(image) ||
	    (is_known_by_inode(image) && time_of(mapping) > image->valid_from))
		return image;
	/* A queued job does best with the process that was seen last. */
	if (may_copy_again(image) ||
	    (image->state == COPY_QUEUED &&
	     (image->tid != thread->tid || image->start != mapping->start))) {
		take_from(image, thread->process, thread->tid);
		image->start = mapping->start;
		image->end = mapping->end;
		if (image->state == COPY_IDLE)
			request_copy(image);
	}
	return image;
}

/* Brings the perf maps up to date, and waits for the copies that the profile needs. */
void complete_copies(u32 profile_number, s64 deadline)
{
	struct buffer awaited = {};
	struct image *image, **each;

	table_for_each(image, &images) {
		if (image->used_in < profile_number)
			continue;
		if (image->kind == IMAGE_PERF_MAP && !image->has_ended)
			update_perf_map(image);
		buffer_push(&awaited, image);
	}
	buffer_for_each(each, &awaited)
		while ((*each)->state != COPY_IDLE && now() < deadline)
			pump(deadline);
	buffer_free(&awaited);
}

static bool is_doomed(const struct image *image, u32 profile_number)
{
	const struct account *account = image->account;

	if (image->used_in >= profile_number || image->state != COPY_IDLE ||
	    (!account && !image->index_slot))
		return false;
	return profile_number - image->used_in > IDLE_PROFILES || image->has_ended ||
	       !has_copy(image) || account->bytes > MOST_BYTES / 4 ||
	       account->copies > MOST_COPIES / 4;
}

static void unlink_doomed(struct image **image)
{
	if (*image && (*image)->is_doomed)
		*image = NULL;
}

/* Frees the images, and their places, that the profile @profile_number is not likely to need. */
void forget_images(u32 profile_number)
{
	struct process *process;
	struct mapping *mapping;
	struct image *image;

	table_for_each(image, &images)
		image->is_doomed = is_doomed(image, profile_number);
	/* An ELF image is nothing without its other. A perf map only loses its parent's names. */
	table_for_each(image, &images)
		if (!image->is_doomed && image->other && image->kind == IMAGE_ELF)
			image->other->is_doomed = false;
	table_for_each(image, &images)
		unlink_doomed(&image->other);
	table_for_each(process, &processes) {
		unlink_doomed(&process->perf_map);
		buffer_for_each(mapping, &process->mappings)
			unlink_doomed(&mapping->file->image);
	}
	forget_places(profile_number);

	table_for_each(image, &images) {
		if (!image->is_doomed)
			continue;
		if (image->index_slot)
			table_delete(&image_index, image->index_slot);
		drop_copies(image);
		free(image->path);
		table_delete(&images, image);
	}
}
