// SPDX-License-Identifier: GPL-2.0
/*
 * Write collect's profiles in pprof's format, laid out as pprof.py lays out the others. Python
 * would take more time for it than all the rest of collect does.
 *
 * A profile that a server would refuse as too large goes out in parts. Each is a whole profile
 * of some of the stacks, with its share of the interval, so that their sum is the whole.
 */
#include <stdio.h>
#include <zlib.h>

#include "records.h"

/* Pyroscope's default limits are 16,000 stacks, and 4 MiB before compression. */
#define MOST_STACKS	16000
#define MOST_BYTES	4000000
/* Bounds for what the fields around the strings take. */
#define STACK_OVERHEAD		256
#define FRAME_OVERHEAD		40
#define MAPPING_OVERHEAD	(128 + 2 * MAX_BUILD_ID_SIZE)

/*
 * Each part repeats the names that it uses. So that no user can fill the disk with long ones,
 * each may write this much, and a little more for every frame. Frames beyond that are unknown.
 */
#define FIRST_ALLOWANCE		(8 * MIB)
#define ALLOWANCE_PER_FRAME	64

#define MAPPING_SIZE	BIT(32)
/* zlib's way to ask for gzip's header. */
#define GZIP_WINDOW	(MAX_WBITS + 16)

/* The numbers of the fields in pprof's profile.proto. */
enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING_TABLE };
enum { TIME_NANOS = 9, DURATION_NANOS, PERIOD_TYPE, PERIOD };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_OFFSET, MAPPING_FILE };
enum { MAPPING_BUILD_ID = 6, HAS_FUNCTIONS, HAS_FILENAMES, HAS_LINE_NUMBERS, HAS_INLINE_FRAMES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SOURCE = 4 };
enum { WIRE_NUMBER = 0, WIRE_BYTES = 2 };

/* Each image of one path and build ID has the same. */
struct pprof_mapping {
	u64 id;
	bool lacks_names, has_lines;
};

struct part {
	struct buffer bytes;
	u32 serial;
	/* Of u64 numbers: by the text, and by the numbers of the name and the source. */
	struct table strings, functions;
	/* By the numbers of the path and the build ID, and the offset. Also by the image. */
	struct table mappings, mappings_by_image;
	u64 nr_locations, nr_stacks, samples, weight;
};

static void add_varint(struct buffer *message, u64 value)
{
	u8 *start = buffer_reserve(message, 10), *end = start;

	for (; value >= 0x80; value >>= 7)
		*end++ = value | 0x80;
	*end++ = value;
	message->size += end - start;
}

static void add_number(struct buffer *message, int field, u64 value)
{
	if (!value)
		return;
	add_varint(message, field << 3 | WIRE_NUMBER);
	add_varint(message, value);
}

/* It leaves @inner empty, for its next use. */
static void add_message(struct buffer *message, int field, struct buffer *inner)
{
	add_varint(message, field << 3 | WIRE_BYTES);
	add_varint(message, inner->size);
	buffer_add(message, inner->data, inner->size);
	inner->size = 0;
}

/* A ValueType, a Label and a Line are each two numbers, in the fields 1 and 2. */
static void add_pair(struct buffer *message, int field, u64 first, u64 second)
{
	static struct buffer pair;

	add_number(&pair, 1, first);
	add_number(&pair, 2, second);
	add_message(message, field, &pair);
}

/* The length of the UTF-8 character at @text, or 0 if it is none. */
static size_t character_length(const u8 *text)
{
	static const u32 least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = __builtin_clz(~((u32)text[0] << 24));
	u32 value = text[0] & (0x7f >> length);

	if (length < 2 || length > 4)
		return !length;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (text[i] & 0x3f);
	}
	if (value < least[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	return length;
}

/* Servers refuse a whole profile for one string that is not UTF-8. */
static u64 string_number(struct part *part, const char *text)
{
	static struct buffer clean;
	size_t length = strlen(text), count = part->strings.count;
	u64 *number = table_get(&part->strings, text, length);
	u8 *copy;

	if (part->strings.count == count)
		return *number;
	*number = count;
	buffer_add_string(&clean, text);
	clean.size--;
	for (copy = clean.data; *copy; copy++) {
		if (*copy < 0x80)
			continue;
		length = character_length(copy);
		if (length)
			copy += length - 1;
		else
			*copy = '?';
	}
	add_message(&part->bytes, STRING_TABLE, &clean);
	return *number;
}

static u64 function_number(struct part *part, const struct frame *frame)
{
	static struct buffer function;
	u64 key[] = { string_number(part, frame->function), string_number(part, frame->source) };
	u64 *number = table_get(&part->functions, key, sizeof(key));

	if (!*number) {
		*number = part->functions.count;
		add_number(&function, FUNCTION_ID, *number);
		add_number(&function, FUNCTION_NAME, key[0]);
		add_number(&function, FUNCTION_SOURCE, key[1]);
		add_message(&part->bytes, FUNCTION, &function);
	}
	return *number;
}

static struct pprof_mapping *mapping_of(struct part *part, struct image *image)
{
	struct pprof_mapping **mapping = table_get(&part->mappings_by_image, &image, sizeof(image));
	const struct build_id *id = build_id_of(image);
	char text[2 * MAX_BUILD_ID_SIZE + 1];
	u64 key[3];

	if (*mapping)
		return *mapping;
	text[0] = '\0';
	for (u32 i = 0; i < id->size; i++)
		sprintf(text + 2 * i, "%02x", id->bytes[i]);
	key[0] = string_number(part, image->is_generated ? "[JIT]" : image->path);
	key[1] = string_number(part, text);
	key[2] = code_offset(image);
	*mapping = table_get(&part->mappings, key, sizeof(key));
	(*mapping)->id = (*mapping)->id ?: part->mappings.count;
	return *mapping;
}

static struct place *affordable(const struct part *part, struct place *place)
{
	const struct account *account = place->image->account;

	return place->in_part != part->serial && account && account->allowance < 0 ?
	       unknown_place() : place;
}

static u64 location_number(struct part *part, struct place *place)
{
	static struct buffer location;
	struct cursor frames = frames_of(place);
	struct pprof_mapping *mapping;
	struct account *account = place->image->account;
	size_t size_before = part->bytes.size;
	struct frame frame;

	if (place->in_part == part->serial)
		return place->number;
	place->in_part = part->serial;
	place->number = ++part->nr_locations;
	mapping = mapping_of(part, place->image);
	mapping->lacks_names |= lacks_symbol(place);
	add_number(&location, LOCATION_ID, place->number);
	add_number(&location, LOCATION_MAPPING, mapping->id);
	add_number(&location, LOCATION_ADDRESS,
		   mapping->id * MAPPING_SIZE +
		   (file_offset(place) - code_offset(place->image)) % MAPPING_SIZE);
	while (take_frame(&frames, &frame)) {
		add_pair(&location, LOCATION_LINE, function_number(part, &frame), frame.line);
		mapping->has_lines |= frame.line;
	}
	add_message(&part->bytes, LOCATION, &location);
	if (account)
		account->allowance -= part->bytes.size - size_before;
	return place->number;
}

static void add_label(struct part *part, struct buffer *sample, const char *key, const char *text)
{
	u64 key_number = string_number(part, key);

	if (*text)
		add_pair(sample, SAMPLE_LABEL, key_number, string_number(part, text));
}

static void add_stack(struct part *part, const struct stack_key *key, const struct stack *stack)
{
	static struct buffer sample, numbers;

	for (size_t i = 0; i < depth_of(stack); i++) {
		struct account *account = key->places[i]->image->account;

		add_varint(&numbers, location_number(part, affordable(part, key->places[i])));
		if (account)
			account->allowance += ALLOWANCE_PER_FRAME;
	}
	add_message(&sample, SAMPLE_LOCATIONS, &numbers);
	add_varint(&numbers, stack->samples);
	add_varint(&numbers, stack->weight);
	add_message(&sample, SAMPLE_VALUES, &numbers);
	add_label(part, &sample, "comm", *key->command ? key->command : "[unknown]");
	add_label(part, &sample, "cgroup", key->cgroup);
	add_message(&part->bytes, SAMPLE, &sample);
	part->nr_stacks++;
	part->samples += stack->samples;
	part->weight += stack->weight;
}

/* At most: it assumes that each new place brings new strings, and a mapping. */
static u64 size_of_stack(const struct part *part, const struct stack_key *key,
			 const struct stack *stack)
{
	u64 size = STACK_OVERHEAD + strlen(key->cgroup) + depth_of(stack) * sizeof(u32);

	for (size_t i = 0; i < depth_of(stack); i++) {
		const struct place *place = key->places[i];
		struct cursor frames = frames_of(place);
		struct frame frame;

		if (place->in_part == part->serial)
			continue;
		size += place->frames_size + strlen(place->image->path) + MAPPING_OVERHEAD;
		while (take_frame(&frames, &frame))
			size += FRAME_OVERHEAD;
	}
	return size;
}

static bool has_room(const struct part *part, const struct stack_key *key,
		     const struct stack *stack)
{
	u64 size = part->bytes.size + part->mappings.count * MAPPING_OVERHEAD;

	return !part->nr_stacks || (part->nr_stacks < MOST_STACKS &&
				    size + size_of_stack(part, key, stack) <= MOST_BYTES);
}

static void begin_part(struct part *part)
{
	static u32 serial;

	*part = (struct part){
		.serial = ++serial,
		.strings = TABLE_OF(u64),
		.functions = TABLE_OF(u64),
		.mappings = TABLE_OF(struct pprof_mapping),
		.mappings_by_image = TABLE_OF(struct pprof_mapping *),
	};
	string_number(part, "");
}

static void add_type(struct part *part, int field, const char *name, const char *unit)
{
	u64 name_number = string_number(part, name);

	add_pair(&part->bytes, field, name_number, string_number(part, unit));
}

/* A mapping with a stand-in for a name claims nothing, so that a server can still name it. */
static void add_mappings(struct part *part)
{
	const struct pprof_mapping *mapping;
	struct buffer message = {};

	table_for_each(mapping, &part->mappings) {
		const u64 *key = table_key(&part->mappings, mapping);

		add_number(&message, MAPPING_ID, mapping->id);
		add_number(&message, MAPPING_START, mapping->id * MAPPING_SIZE);
		add_number(&message, MAPPING_LIMIT, (mapping->id + 1) * MAPPING_SIZE);
		add_number(&message, MAPPING_OFFSET, key[2]);
		add_number(&message, MAPPING_FILE, key[0]);
		add_number(&message, MAPPING_BUILD_ID, key[1]);
		add_number(&message, HAS_FUNCTIONS, !mapping->lacks_names);
		for (int field = HAS_FILENAMES; field <= HAS_INLINE_FRAMES; field++)
			add_number(&message, field, !mapping->lacks_names && mapping->has_lines);
		add_message(&part->bytes, MAPPING, &message);
	}
	buffer_free(&message);
}

static void send_compressed(const struct buffer *bytes)
{
	z_stream stream = { .next_in = bytes->data, .avail_in = bytes->size };
	u8 *output;

	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, 8, Z_DEFAULT_STRATEGY))
		die("out of memory.");
	stream.avail_out = deflateBound(&stream, bytes->size);
	output = allocate(stream.avail_out);
	stream.next_out = output;
	deflate(&stream, Z_FINISH);
	say("part %lu", stream.total_out);
	fwrite(output, 1, stream.total_out, stdout);
	deflateEnd(&stream);
	free(output);
}

static void end_part(struct part *part, s64 start, s64 duration)
{
	add_mappings(part);
	add_type(part, SAMPLE_TYPE, "samples", "count");
	add_type(part, SAMPLE_TYPE, "cpu", "nanoseconds");
	add_type(part, PERIOD_TYPE, "cpu", "nanoseconds");
	add_number(&part->bytes, PERIOD, part->weight / (part->samples ?: 1));
	add_number(&part->bytes, TIME_NANOS, start);
	add_number(&part->bytes, DURATION_NANOS, duration);
	send_compressed(&part->bytes);

	buffer_free(&part->bytes);
	table_free(&part->strings);
	table_free(&part->functions);
	table_free(&part->mappings_by_image);
	table_free(&part->mappings);
}

/* The @start is on CLOCK_REALTIME. */
void write_pprof(const struct profile *done, s64 start, s64 duration)
{
	const struct stack *stack;
	s64 end = start + duration;
	struct account *account;
	struct part part;

	table_for_each(account, &accounts)
		account->allowance = FIRST_ALLOWANCE;
	begin_part(&part);
	table_for_each(stack, &done->stacks) {
		if (!has_room(&part, key_of(done, stack), stack)) {
			s64 share = duration * ((double)part.nr_stacks / done->stacks.count);

			end_part(&part, start, share);
			start += share;
			begin_part(&part);
		}
		add_stack(&part, key_of(done, stack), stack);
	}
	end_part(&part, start, end - start);
}
