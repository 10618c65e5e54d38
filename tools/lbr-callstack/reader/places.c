// SPDX-License-Identifier: GPL-2.0
/* The sampled addresses, and how they get their names. */
#include <stdio.h>

#include "images.h"
#include "kernel.h"
#include "records.h"

#define TIME_LIMIT		(60 * SECOND)
#define DOWNLOAD_TIME_LIMIT	(600 * SECOND)
/* Up to this many bytes of places are kept from profile to profile, so that few need naming. */
#define MOST_KEPT		(6 * MIB)
#define PLACE_OVERHEAD		128
/* What one user's new names may take in one profile. */
#define MOST_NAME_BYTES		(recording.continuous ? 32 * MIB : 512 * MIB)

struct place_key {
	struct image *image;
	u64 offset;
};

struct table places = TABLE_OF(struct place);
static u32 nr_naming;
static s64 naming_deadline;

static struct place *get_place(struct image *image, u64 offset)
{
	struct place_key key = { image, offset };
	struct place *place = table_get(&places, &key, sizeof(key));

	place->image = image;
	place->offset = offset;
	place->used_in = profile->number;
	return place;
}

static void set_frames(struct place *place, const void *frames, size_t size)
{
	free(place->frames);
	place->frames = duplicate(frames, size);
	place->frames_size = size;
}

static void set_name(struct place *place, const char *name)
{
	struct buffer frame = {};
	u32 no_line = 0;

	buffer_push(&frame, no_line);
	buffer_add_string(&frame, name);
	buffer_add_string(&frame, "");
	set_frames(place, frame.data, frame.size);
	buffer_free(&frame);
}

/* Whether it has a stand-in for a name that a debug file would give. */
bool lacks_symbol(const struct place *place)
{
	return file_offset(place) && !(place->flags & (ANSWER_NAMED | ANSWER_UNSTRIPPED));
}

bool take_frame(struct cursor *frames, struct frame *frame)
{
	frame->line = take_u32(frames);
	frame->function = take_string(frames);
	frame->source = take_string(frames);
	return !frames->overrun;
}

static struct place *fixed_place(struct image *image, u64 serial, const char *name)
{
	struct place *place = get_place(image, serial);

	if (!place->frames) {
		set_name(place, name ?: image->path);
		place->flags = PLACE_FINAL | (name ? ANSWER_NAMED : 0);
	}
	return place;
}

static struct image *unknown_image(void)
{
	static struct image *image;

	image = image ?: add_image(IMAGE_PLAIN, "[unknown]");
	return image;
}

struct place *unknown_place(void)
{
	return fixed_place(unknown_image(), 0, NULL);
}

struct place *marker_place(void)
{
	return fixed_place(unknown_image(), 1, "[cut]");
}

/* A function is one place, so that no output shows where the kernel was loaded. */
struct place *kernel_place(u64 address)
{
	static struct image *image;
	u64 serial;
	const char *name = kernel_symbol(address, &serial);

	image = image ?: add_image(IMAGE_KERNEL, "[kernel]");
	return fixed_place(image, serial, name);
}

struct place *own_place(void)
{
	return fixed_place(unknown_image(), 2, "[lbr-callstack]");
}

struct place *user_place(struct thread *thread, u64 address)
{
	const struct mapping *mapping = find_mapping(thread->process, address);
	struct image *image = mapping ? image_of(thread, mapping) : unknown_image();

	if (image->kind == IMAGE_ELF)
		return get_place(image, address - mapping->start + mapping->offset);
	if (image->kind == IMAGE_PERF_MAP)
		return get_place(image, address);
	return fixed_place(image, 0, NULL);
}

/* FILE+START for a function without a symbol, or FILE@OFFSET for code that no table describes. */
static void set_stand_in(struct place *place, u64 function_start)
{
	const char *file = strrchr(place->image->path, '/');
	bool in_table = place->flags & ANSWER_IN_TABLE;
	char name[NAME_MAX + 64];

	if (place->image->is_generated)
		strcpy(name, "[JIT]");
	else if (!file)
		snprintf(name, sizeof(name), "%s", place->image->path);
	else
		snprintf(name, sizeof(name), "%.*s%c0x%llx", NAME_MAX, file + 1,
			 in_table ? '+' : '@', in_table ? function_start : place->offset);
	set_name(place, name);
}

static bool are_valid(struct cursor frames)
{
	struct frame frame;

	if (!frames.left || frames.left > MAX_FRAMES_SIZE)
		return false;
	while (frames.left)
		if (!take_frame(&frames, &frame))
			return false;
	return true;
}

static bool may_download(const struct image *image)
{
	const char *servers = getenv("DEBUGINFOD_URLS");

	if (!servers || !servers[strspn(servers, " ")] || image->kind != IMAGE_ELF)
		return false;
	if (!has_copy(image))
		return image->id.build_id.size && !image->id.read_afterwards;
	return image->copied.build_id.size && image->copied.stripped && image->copies[1] < 0 &&
	       image->path[0] == '/';
}

static int by_offset(const void *a, const void *b)
{
	return COMPARE((*(struct place **)a)->offset, (*(struct place **)b)->offset);
}

static bool prepare_naming(struct job *job, struct request *request)
{
	struct image *image = job->subject;
	struct place **place;

	qsort(image->wanted.data, buffer_count(&image->wanted, *place), sizeof(*place), by_offset);
	buffer_for_each(place, &image->wanted)
		buffer_push(&job->offsets, (*place)->offset);
	request->room = MOST_NAME_BYTES - MIN(image->account->name_bytes, MOST_NAME_BYTES);
	job->copies[0] = image->copies[0];
	if (image->kind == IMAGE_PERF_MAP) {
		request->kind = JOB_NAME_PERF_MAP;
		job->copies[1] = image->other ? image->other->copies[0] : -1;
		return job->copies[0] >= 0 || job->copies[1] >= 0;
	}
	request->kind = JOB_NAME_ELF;
	job->copies[1] = image->copies[1];
	request->id.build_id = has_copy(image) ? image->copied.build_id : image->id.build_id;
	request->has_dwarf = image->copied.has_dwarf;
	request->skips_dwarf = image->skips_dwarf;
	request->may_download = image->is_downloading;
	if (request->may_download && !recording.continuous)
		say("progress Asking debuginfod for the files that lack symbols");
	return has_copy(image) || request->may_download;
}

/* The worker has parsed a hostile file, so its reply is no more trusted than that. */
static void take_answers(struct image *image, struct cursor reply)
{
	struct place **wanted = image->wanted.data;

	image->account->name_bytes += reply.left;
	for (;;) {
		struct answer answer;
		struct cursor frames;
		struct place *place;

		take_into(&reply, &answer, sizeof(answer));
		frames = take_part(&reply, answer.frames_size);
		if (reply.overrun || answer.index >= buffer_count(&image->wanted, *wanted))
			return;
		place = wanted[answer.index];
		place->flags = answer.flags & (ANSWER_IN_TABLE | ANSWER_UNSTRIPPED);
		place->flags |= PLACE_ANSWERED;
		if (are_valid(frames)) {
			place->flags |= ANSWER_NAMED;
			set_frames(place, frames.at, frames.left);
		} else {
			set_stand_in(place, answer.function_start);
		}
	}
}

static void request_names(struct image *image);

static void finish_naming(struct job *job, struct cursor reply)
{
	struct image *image = job->subject;
	/* Generated code comes and goes, and a job that ran out of time may do better later. */
	bool is_final = image->kind == IMAGE_ELF && !job->timed_out, lacks_names = false;
	struct place **place;

	take_answers(image, reply);
	image->skips_dwarf |= job->timed_out && reply.left && !image->is_downloading;
	buffer_for_each(place, &image->wanted)
		lacks_names |= lacks_symbol(*place);
	/* This is a job of its own, so that a slow server costs no name that we have without it. */
	image->is_downloading = lacks_names && !image->is_downloading && may_download(image);
	if (image->is_downloading) {
		request_names(image);
		return;
	}

	buffer_for_each(place, &image->wanted) {
		if (!((*place)->flags & PLACE_ANSWERED))
			set_stand_in(*place, 0);
		else if (is_final)
			(*place)->flags |= PLACE_FINAL;
	}
	buffer_free(&image->wanted);
	nr_naming--;
}

static void request_names(struct image *image)
{
	struct job job = { prepare_naming, finish_naming, image, image->account };

	job.time_limit = image->is_downloading ? DOWNLOAD_TIME_LIMIT : TIME_LIMIT;
	job.deadline = naming_deadline;
	submit_job(job);
}

struct twin_key {
	u64 uid;
	struct build_id id;
} __attribute__((packed));

/* A file that was gone too soon may have been copied for another process, as in another pod. */
static struct image *source_of(struct image *image, const struct table *twins)
{
	struct twin_key key = { image->owner.uid, image->id.build_id };
	struct image **twin;

	if (image->kind != IMAGE_ELF || has_copy(image))
		return image;
	if (image->outcome == OUTCOME_UNCHANGED && image->other)
		return image->other;
	if (!key.id.size || image->id.read_afterwards)
		return image;
	twin = table_find(twins, &key, sizeof(key));
	key.uid = 0;
	twin = twin ?: table_find(twins, &key, sizeof(key));
	return twin ? *twin : image;
}

/* After this, each place of the profile @profile_number has frames. */
void name_places(u32 profile_number, s64 deadline)
{
	struct table twins = TABLE_OF(struct image *);
	struct image *image;
	struct account *account;
	struct place *place;

	naming_deadline = deadline;
	table_for_each(account, &accounts)
		account->name_bytes = 0;
	table_for_each(image, &images) {
		struct twin_key key = { image->owner.uid, image->copied.build_id };

		if (has_copy(image))
			*(struct image **)table_get(&twins, &key, sizeof(key)) = image;
	}
	table_for_each(place, &places) {
		if (place->used_in >= profile_number && !(place->flags & PLACE_FINAL)) {
			place->flags = 0;
			buffer_push(&source_of(place->image, &twins)->wanted, place);
		}
	}
	table_free(&twins);

	table_for_each(image, &images) {
		if (!image->wanted.size)
			continue;
		nr_naming++;
		request_names(image);
	}
	while (nr_naming)
		pump(now() + SECOND);
}

/* It keeps those of the profile @profile_number, and the oldest others that fit. */
void forget_places(u32 profile_number)
{
	struct place *place;
	u64 kept = 0;

	table_for_each(place, &places) {
		if (place->used_in >= profile_number)
			continue;
		if (!place->image->is_doomed && (place->flags & PLACE_FINAL)) {
			/* The last profile's places have the first claim to the room. */
			u64 most = place->used_in + 1 == profile_number ? MOST_KEPT : MOST_KEPT / 2;

			if (kept < most) {
				kept += PLACE_OVERHEAD + place->frames_size;
				continue;
			}
		}
		free(place->frames);
		table_delete(&places, place);
	}
}
