/* SPDX-License-Identifier: GPL-2.0 */
/* Where names come from, and the sampled addresses that get them. */
#ifndef LBR_CALLSTACK_IMAGES_H
#define LBR_CALLSTACK_IMAGES_H

#include "jobs.h"
#include "tasks.h"

enum image_kind {
	IMAGE_ELF,
	IMAGE_PERF_MAP,
	IMAGE_KERNEL,
	/* Its name is all there is to say, as for [unknown] or [vsyscall]. */
	IMAGE_PLAIN,
};

/* One version of one file, with our copy of it. */
struct image {
	enum image_kind kind;
	char *path;
	struct file_id id;
	/* Where in the file its first mapping of code begins. */
	u64 code_offset;
	/* The code was generated at run time. */
	bool is_generated;
	/* The number of the last profile with a sample in it. */
	u32 used_in;

	/* The process that the copy is, or was, taken from. */
	struct account *account;
	struct owner owner;
	u32 pid, tid, ancestor, inner_pid;
	u64 start, end;
	s64 started_at, seen_at;
	bool has_ended;

	enum { COPY_IDLE, COPY_QUEUED, COPY_RUNNING } state;
	enum outcome outcome;
	/* Another copy may be tried from this time on. The delay grows with each attempt. */
	s64 retry_at;
	u32 attempts;
	/* A perf map may have changed since its job began. */
	bool needs_update;

	/* Unlinked files, or -1. */
	int copies[2];
	u64 bytes;
	struct copy_reply copied;

	/* Without a build ID, the image stands only for mappings that were made in this time. */
	s64 valid_from, valid_until;
	/*
	 * For an ELF file, the image whose copy serves for this one, or may if the file turns out
	 * to be unchanged. For a perf map, that of the process's parent.
	 */
	struct image *other;

	/* For places.c: the places that are being named. */
	struct buffer wanted;
	bool is_downloading, skips_dwarf;
	/* For the writers: its number in the output. */
	u32 number;
	bool is_doomed;
	struct image **index_slot;
};

/* One address in an image. It stands for several frames where functions are inlined. */
struct place {
	struct image *image;
	/* Into the file; in a perf map the address; in the kernel the symbol's serial number. */
	u64 offset;
	/* As in struct answer. Once the profile is named there is at least one. */
	void *frames;
	u32 frames_size;
	u32 used_in;
	/* For the writers: its number in the output, and in which of pprof's parts. */
	u32 number, in_part;
	/* ANSWER_ flags, and these. */
	u8 flags;
#define PLACE_ANSWERED	8
/* Later profiles need not ask again. */
#define PLACE_FINAL	16
};

struct frame {
	const char *function, *source;
	u32 line;
};

/* Of struct image. */
extern struct table images;
/* Of struct place. */
extern struct table places;

/* images.c */
struct image *add_image(enum image_kind kind, const char *path);
struct image *image_of(struct thread *thread, const struct mapping *mapping);
void update_perf_map(struct image *image);
void complete_copies(u32 profile_number, s64 deadline);
void forget_images(u32 profile_number);

static inline bool has_copy(const struct image *image)
{
	return image->copies[0] >= 0;
}

/* The file's own, which a record may have lacked or shortened. Generated code has none. */
static inline const struct build_id *build_id_of(const struct image *image)
{
	static const struct build_id none;

	if (image->is_generated)
		return &none;
	if (image->outcome == OUTCOME_UNCHANGED && image->other)
		image = image->other;
	if (has_copy(image))
		return &image->copied.build_id;
	/* perf may have read it from the file that replaced the mapped one. */
	return image->id.read_afterwards && image->outcome == OUTCOME_REPLACED ?
	       &none : &image->id.build_id;
}

/* For the outputs, which show no real address. */
static inline u64 file_offset(const struct place *place)
{
	return place->image->kind == IMAGE_ELF && !place->image->is_generated ? place->offset : 0;
}

static inline u64 code_offset(const struct image *image)
{
	return image->kind == IMAGE_ELF && !image->is_generated ? image->code_offset : 0;
}

/* places.c */
struct place *user_place(struct thread *thread, u64 address);
struct place *kernel_place(u64 address);
struct place *marker_place(void);
struct place *own_place(void);
struct place *unknown_place(void);
void name_places(u32 profile_number, s64 deadline);
void forget_places(u32 profile_number);
bool lacks_symbol(const struct place *place);
bool take_frame(struct cursor *frames, struct frame *frame);

static inline struct cursor frames_of(const struct place *place)
{
	return (struct cursor){ place->frames, place->frames_size };
}

#endif
