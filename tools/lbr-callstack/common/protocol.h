/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the reader asks a worker for one job.
 *
 * The reader never opens a file that a profiled process chose, since that may block for ever
 * or be made to break a parser. A worker does, and ends when its job is done. First it copies
 * the parts of a file that give names, while the file is still there. Later another worker
 * names addresses from that copy. The two programs are built and installed together, so this
 * format needs no version.
 */
#ifndef LBR_CALLSTACK_PROTOCOL_H
#define LBR_CALLSTACK_PROTOCOL_H

#include <linux/limits.h>

#include "util.h"

/* A worker's file descriptors. The reader takes the reply even from a worker that was killed. */
enum {
	FD_REQUEST,
	FD_REPLY,
	/* The copy of an ELF file or of a perf map. */
	FD_COPY = 3,
	/* The copy of that ELF file's debug file, or of the perf map of the process's parent. */
	FD_SECOND_COPY,
};

enum job_kind {
	/* These two reply with a struct copy_reply. A later one replaces an earlier one. */
	JOB_COPY_ELF,
	JOB_COPY_PERF_MAP,
	/* These two reply with a struct answer for each offset, and again the later one counts. */
	JOB_NAME_ELF,
	JOB_NAME_PERF_MAP,
	/*
	 * This replies with a u64 count, and that many of struct listed_mapping, each with its path
	 * as a string. It may then do so again, with build IDs.
	 */
	JOB_LIST_MAPPINGS,
};

/* perf's records hold this much of a build ID, and pad a shorter one with zeroes. */
#define PERF_BUILD_ID_SIZE	20
#define MAX_BUILD_ID_SIZE	64
#define UNKNOWN_UID		((u32)-1)

struct build_id {
	u32 size;
	u8 bytes[MAX_BUILD_ID_SIZE];
};

/* What the kernel said of a mapped file: its build ID, or else its inode. */
struct file_id {
	u64 inode, generation;
	u32 major, minor;
	struct build_id build_id;
	/* The build ID is not the kernel's word: perf read it by the path, after the recording. */
	u32 read_afterwards;
};

struct listed_mapping {
	u64 start, end, offset;
	struct file_id id;
};

/* While this stays the same, so does a file's content. */
struct stamp {
	u64 device, inode, size;
	s64 changed_at;
};

/* Times are in nanoseconds of CLOCK_REALTIME, as those of files are. */
struct request {
	enum job_kind kind;
	/* The recording is going on, so its processes and paths are this machine's. */
	bool live;

	/* The process, one of its threads, and an ancestor that may have the same root. */
	u32 pid, tid, ancestor;
	/* The ancestor is known to have the process's mount namespace. */
	bool same_namespace;
	/* The process lived from before the first time until after the second. */
	s64 started_at, seen_at;
	bool wants_build_ids;

	/* For an ELF file. */
	char path[PATH_MAX];
	struct file_id id;
	u64 start, end;
	s64 mapped_at, recording_ended_at;
	/* The reader already has a copy of the file with this stamp. */
	struct stamp known;
	/* The copy includes DWARF. */
	bool has_dwarf;
	/* The DWARF has taken too long before. */
	bool skips_dwarf;
	/* Ask debuginfod for what there is no copy of. */
	bool may_download;

	/* For a perf map: the process's user and its ID in its own namespace, if known. */
	u32 uid, inner_pid;
	/* Who made a stored recording. */
	u32 recording_uid;

	/* How many bytes the copies, or the answers, may take. */
	u64 room;
	/* This many offsets into the file, or addresses of generated code, follow in order. */
	u64 count;
};

enum outcome {
	OUTCOME_NONE,
	OUTCOME_COPIED,
	/* The file has the known stamp. */
	OUTCOME_UNCHANGED,
	OUTCOME_ABSENT,
	OUTCOME_REPLACED,
	OUTCOME_DENIED,
	OUTCOME_DAMAGED,
	OUTCOME_NO_ROOM,
	OUTCOME_TOO_SLOW,
	OUTCOME_NOT_REGULAR,
	OUTCOME_OTHER_OWNER,
	OUTCOME_STALE,
	NR_OUTCOMES,
};

struct copy_reply {
	u32 outcome;
	u32 has_dwarf, stripped;
	u32 inner_pid;
	struct build_id build_id;
	struct stamp stamp;
};

/* An unwind table describes a function that holds the offset. */
#define ANSWER_IN_TABLE	1
#define ANSWER_NAMED	2
/* The file has all its symbols, so nobody could name what we cannot. */
#define ANSWER_UNSTRIPPED	4

#define MAX_NAME_SIZE		2048
#define MAX_FRAMES_SIZE		16384

/*
 * After it come the frames, innermost first. Each is a u32 for the line, then the function
 * and the source file as strings. With no frames, only the function's start is known.
 */
struct answer {
	u32 index;
	u32 flags;
	u64 function_start;
	u64 frames_size;
};

#endif
