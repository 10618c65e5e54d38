// SPDX-License-Identifier: GPL-2.0
/*
 * perf.data: as a file, as the directory of --threads, and in the format for pipes, each
 * compressed or not. Linux's tools/perf/Documentation/perf.data-file-format.txt describes them.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "input.h"
#include "kernel.h"

#define MAGIC			"PERFILE2"
#define PIPE_HEADER_SIZE	16
#define RECORDS_PER_REPORT	65536
#define BUILD_ID_HAS_SIZE	BIT(15)
#define UPDATE_OF_NAME		2

/* The records that perf adds to the kernel's. */
enum {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_FINISHED_INIT = 82,
	RECORD_COMPRESSED2 = 83,
};

enum {
	FEATURE_BUILD_ID = 2,
	FEATURE_OSRELEASE = 4,
	FEATURE_EVENT_DESC = 12,
	FEATURE_CLOCK_DATA = 29,
	NR_FEATURES = 256,
};

struct section {
	u64 offset, size;
};

struct file_header {
	char magic[8];
	u64 size, attr_size;
	struct section attrs, data, unused;
	u64 features[NR_FEATURES / 64];
};

struct stream {
	bool stays_in_memory;
	bool is_decompressed;
	/* The threads of --threads share no rounds. */
	bool ignores_rounds;
	/* One compressed record continues the previous, and may end within a record. */
	ZSTD_DStream *decompressor;
	struct buffer decompressed;
};

static struct table listed_build_ids = TABLE_OF(struct build_id);
/* perf ends each round, also the last, with a record. 'perf inject' may drop them all. */
static bool has_rounds, round_is_open;

static size_t read_records(struct stream *stream, struct cursor input);

/* Of a path that had two, nobody knows which process mapped which. */
const struct build_id *listed_build_id(const char *path)
{
	const struct build_id *id = table_find(&listed_build_ids, path, strlen(path));

	return id && id->size <= PERF_BUILD_ID_SIZE ? id : NULL;
}

static void list_build_id(u16 misc, struct cursor body)
{
	struct build_id id = { PERF_BUILD_ID_SIZE }, *listed;
	const char *path;
	u8 size;

	take_u32(&body);
	take_into(&body, id.bytes, PERF_BUILD_ID_SIZE);
	size = take_u32(&body);
	path = take_string(&body);
	if (misc & BUILD_ID_HAS_SIZE)
		id.size = MIN(size, PERF_BUILD_ID_SIZE);
	memset(id.bytes + id.size, 0, PERF_BUILD_ID_SIZE - id.size);
	listed = table_get(&listed_build_ids, path, strlen(path));
	if (listed->size && memcmp(listed, &id, sizeof(id)))
		id.size = UINT32_MAX;
	*listed = id;
}

static void read_event_names(struct cursor body)
{
	u32 count = take_u32(&body), attr_size = take_u32(&body);

	for (u32 i = 0; i < count && !body.overrun; i++) {
		struct cursor name, ids;
		u32 nr_ids;

		take(&body, attr_size, 1);
		nr_ids = take_u32(&body);
		name = take_part(&body, take_u32(&body));
		ids = take_part(&body, nr_ids * sizeof(u64));
		name_event(event_with_id(take_u64(&ids)) ?: event_at(i), take_string(&name));
	}
}

static void read_feature(u64 feature, struct cursor body)
{
	struct perf_event_header header;
	u64 real_time;

	switch (feature) {
	case FEATURE_BUILD_ID:
		while (body.left) {
			take_into(&body, &header, sizeof(header));
			list_build_id(header.misc, take_part(&body, header.size - sizeof(header)));
		}
		break;
	case FEATURE_OSRELEASE:
		take_u32(&body);
		kernel_released(take_string(&body));
		break;
	case FEATURE_EVENT_DESC:
		read_event_names(body);
		break;
	case FEATURE_CLOCK_DATA:
		take_u64(&body);
		real_time = take_u64(&body);
		recording.clock_offset = (s64)((real_time - take_u64(&body)) << 1) >> 1;
		break;
	}
}

static void decompress(struct stream *stream, struct cursor body)
{
	struct stream inner = { .is_decompressed = true, .ignores_rounds = stream->ignores_rounds };
	struct buffer *records = &stream->decompressed;
	ZSTD_inBuffer input = { body.at, body.left };
	ZSTD_outBuffer output;

	if (stream->is_decompressed)
		die("the recording is damaged: it is compressed twice.");
	stream->decompressor = stream->decompressor ?: ZSTD_createDStream();
	do {
		size_t used;

		output = (ZSTD_outBuffer){ buffer_reserve(records, ZSTD_DStreamOutSize()),
					   ZSTD_DStreamOutSize() };
		if (ZSTD_isError(ZSTD_decompressStream(stream->decompressor, &output, &input)))
			die("the recording is damaged: it cannot be decompressed.");
		records->size += output.pos;
		used = read_records(&inner, (struct cursor){ records->data, records->size });
		buffer_splice(records, 0, used, 0);
	} while (input.pos < input.size || output.pos == output.size);
}

static void read_attr_record(struct cursor body)
{
	struct cursor peek = body, attr;

	take_u32(&peek);
	attr = take_part(&body, take_u32(&peek));
	add_event(attr, body);
}

static void read_record(struct stream *stream, const struct perf_event_header *record)
{
	struct cursor body = body_of(record);
	u64 word;

	switch (record->type) {
	case 0 ... RECORD_ATTR - 1:
		round_is_open |= record->type == PERF_RECORD_SAMPLE;
		queue_record(record, stream->stays_in_memory);
		break;
	case RECORD_ATTR:
		read_attr_record(body);
		break;
	case RECORD_BUILD_ID:
		list_build_id(record->misc, body);
		break;
	case RECORD_FINISHED_ROUND:
		has_rounds = true;
		round_is_open = false;
		if (!stream->ignores_rounds)
			end_round();
		break;
	case RECORD_FINISHED_INIT:
		has_rounds = true;
		break;
	case RECORD_EVENT_UPDATE:
		if (take_u64(&body) == UPDATE_OF_NAME) {
			word = take_u64(&body);
			name_event(event_with_id(word), take_string(&body));
		}
		break;
	case RECORD_FEATURE:
		word = take_u64(&body);
		read_feature(word, body);
		break;
	case RECORD_COMPRESSED:
		decompress(stream, body);
		break;
	case RECORD_COMPRESSED2:
		decompress(stream, take_part(&body, take_u64(&body)));
		break;
	}
}

/* Two kinds of record are followed by data that their size does not count. */
static u64 trailing_size(const struct perf_event_header *record)
{
	struct cursor body = body_of(record);

	if (record->type == RECORD_TRACING_DATA)
		return (take_u32(&body) + 7ULL) & -8;
	return record->type == RECORD_AUXTRACE ? take_u64(&body) : 0;
}

/* Returns how many bytes the whole records took. */
static size_t read_records(struct stream *stream, struct cursor input)
{
	static u64 count;
	size_t size = input.left, used = 0;

	for (;; used = size - input.left) {
		const struct perf_event_header *record = take(&input, 1, sizeof(*record));

		/* A file system may fill the end of a file with zeroes after a crash. */
		if (!record || record->size < sizeof(*record) ||
		    !take(&input, record->size - sizeof(*record), 1) ||
		    !take(&input, trailing_size(record), 1))
			return used;
		if (recording.live && record->type < RECORD_ATTR && live_holds_back(record))
			continue;
		keep_raw(record, size - input.left - used);
		read_record(stream, record);
		if (!recording.live && !(++count % RECORDS_PER_REPORT))
			say("progress Reading: %llu records", count);
	}
}

/* Takes what has come from a running perf, and returns how many of the bytes it used. */
size_t read_pipe_format(const void *data, size_t size)
{
	static struct stream stream;
	static bool has_begun;
	struct cursor input = { data, size };

	if (!has_begun) {
		if (!take(&input, PIPE_HEADER_SIZE, 1))
			return 0;
		keep_raw(data, PIPE_HEADER_SIZE);
		has_begun = true;
	}
	return size - input.left + read_records(&stream, input);
}

/* Our own records may have come after perf's last round, which would look like a truncation. */
void end_pipe_format(void)
{
	struct perf_event_header end = { RECORD_FINISHED_ROUND, 0, sizeof(end) };

	if (events.count && !recording.truncated)
		keep_raw(&end, sizeof(end));
	flush_raw();
}

static void read_all_records(struct cursor input, bool ignores_rounds)
{
	struct stream stream = { .stays_in_memory = true, .ignores_rounds = ignores_rounds };

	if (read_records(&stream, input) != input.left || stream.decompressed.size)
		recording.truncated = true;
	ZSTD_freeDStream(stream.decompressor);
	buffer_free(&stream.decompressed);
}

/* The result has no address if there is no such file. */
static struct cursor map_file(int directory, const char *name)
{
	int fd = openat(directory, name, O_RDONLY | O_CLOEXEC);
	struct stat status;
	const void *data;

	if (fd < 0 && errno == ENOENT)
		return (struct cursor){};
	if (fd < 0 || fstat(fd, &status))
		die("%m");
	data = status.st_size ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : "";
	if (data == MAP_FAILED)
		die("%m");
	close(fd);
	recording.uid = status.st_uid;
	recording.written_at = MAX(recording.written_at, nanoseconds(status.st_mtim));
	return (struct cursor){ data, status.st_size };
}

static struct cursor section_of(struct cursor file, struct section section)
{
	take(&file, section.offset, 1);
	return take_part(&file, section.size);
}

static void read_attrs(struct cursor file, const struct file_header *header)
{
	struct cursor attrs = section_of(file, header->attrs);

	if (attrs.overrun || header->attr_size <= sizeof(struct section))
		die("the recording is truncated or damaged within its header.");
	while (attrs.left >= header->attr_size) {
		struct cursor attr = take_part(&attrs, header->attr_size - sizeof(struct section));
		struct section ids;

		take_into(&attrs, &ids, sizeof(ids));
		add_event(attr, section_of(file, ids));
	}
}

/* A table of their sections follows the data. */
static void read_features(struct cursor file, const struct file_header *header)
{
	struct cursor table = file;

	take(&table, header->data.offset + header->data.size, 1);
	for (int feature = 0; feature < NR_FEATURES; feature++) {
		struct section section;
		struct cursor body;

		if (!(header->features[feature / 64] >> feature % 64 & 1))
			continue;
		take_into(&table, &section, sizeof(section));
		body = section_of(file, section);
		if (table.overrun || body.overrun)
			recording.truncated = true;
		else
			read_feature(feature, body);
	}
}

static void read_file_format(struct cursor file, bool ignores_rounds)
{
	struct cursor start = file, data;
	struct file_header header;

	take_into(&start, &header, sizeof(header));
	read_attrs(file, &header);
	data = section_of(file, header.data);
	/* perf fills in the size when it ends, so a perf that was killed leaves 0. */
	if (header.data.size && !data.overrun) {
		read_features(file, &header);
	} else {
		recording.truncated = true;
		data = file;
		take(&data, header.data.offset, 1);
	}
	read_all_records(data, ignores_rounds);
}

void read_stored(const char *path)
{
	int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct cursor file = directory < 0 ? map_file(AT_FDCWD, path) : map_file(directory, "data");
	struct cursor rest = file;
	const char *magic = take(&rest, strlen(MAGIC), 1);

	if (!file.at)
		die("%s", strerror(ENOENT));
	if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)))
		die("this is not a perf.data file.");
	if (take_u64(&rest) == PIPE_HEADER_SIZE) {
		read_all_records(rest, false);
		recording.truncated |= has_rounds && round_is_open;
	} else {
		read_file_format(file, directory >= 0);
	}

	for (int i = 0; directory >= 0 && file.at; i++) {
		char name[32];

		snprintf(name, sizeof(name), "data.%d", i);
		file = map_file(directory, name);
		read_all_records(file, true);
	}
	if (!events.count)
		die("the recording is truncated or damaged within its header.");
	flush_until(INT64_MAX);
	recording.clock_is_estimated = !recording.clock_offset;
	if (recording.clock_is_estimated)
		recording.clock_offset = recording.written_at - recording.last_time;
}
