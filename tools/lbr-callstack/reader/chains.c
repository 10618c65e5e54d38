// SPDX-License-Identifier: GPL-2.0
/* From a sample's addresses to places. */
#include <linux/lbr_callstack.h>
#include <unistd.h>

#include "records.h"

struct unwound_key {
	u64 tid, time;
};

/* The user chains that perf has unwound, as cursors: pairs of a u64 offset and a path. */
static struct table unwound = TABLE_OF(struct cursor);
static bool has_unwound;

static bool is_context(u64 address)
{
	return address >= PERF_CONTEXT_MAX;
}

static void add_place(struct buffer *found, struct place *place)
{
	buffer_push(found, place);
}

/*
 * A return address is looked up one byte earlier, within its call. That gives the call's own
 * line, and a call that never returns can be its function's last instruction.
 */
static void add_user_place(struct buffer *found, struct thread *thread, u64 address,
			   bool is_return)
{
	if (address == LBR_CALLSTACK_CUT)
		add_place(found, marker_place());
	else if (!is_context(address))
		add_place(found, user_place(thread, address - is_return));
}

/* A branch record has the address of the call itself. */
static void add_lbr_calls(struct buffer *found, const struct sample *sample,
			  struct thread *thread, u64 user_ip)
{
	/* The first target is the sampled address with the module, but not with Linux's driver. */
	if (sample->cpu_mode == PERF_RECORD_MISC_USER)
		user_ip = sample->ip;
	if (!is_context(sample->branches[0].to) && sample->branches[0].to != LBR_CALLSTACK_CUT)
		add_user_place(found, thread, user_ip ?: sample->branches[0].to, false);
	else
		add_user_place(found, thread, sample->branches[0].to, false);
	for (u64 i = 0; i < sample->nr_branches; i++)
		add_user_place(found, thread, sample->branches[i].from, false);
}

/* Each is a struct unwound_key, its size as a u64, and the frames. reader.py writes them. */
void read_unwound_chains(int fd)
{
	static struct buffer input;
	struct cursor cursor;

	has_unwound = true;
	buffer_read(&input, fd);
	for (cursor = (struct cursor){ input.data, input.size }; cursor.left;) {
		struct unwound_key key;
		struct cursor *frames;

		take_into(&cursor, &key, sizeof(key));
		frames = table_get(&unwound, &key, sizeof(key));
		*frames = take_part(&cursor, take_u64(&cursor));
	}
}

/* perf prints an offset for what lies in a file, and else an address. */
static u64 address_of(const struct process *process, const char *path, u64 offset)
{
	const struct mapping *mapping;

	buffer_for_each(mapping, &process->mappings)
		if (offset - mapping->offset < mapping->end - mapping->start &&
		    !strcmp(mapping->file->path, path))
			return mapping->start + offset - mapping->offset;
	mapping = find_mapping(process, offset);
	return offset == LBR_CALLSTACK_CUT || (mapping && mapping->file->is_anonymous) ? offset : 0;
}

static void add_unwound(struct buffer *found, const struct sample *sample, struct thread *thread)
{
	struct unwound_key key = { sample->tid, sample->time };
	struct cursor *chain = table_find(&unwound, &key, sizeof(key));
	/* perf's own unwinder has already stepped back from each return address. */
	bool has_returns = !(sample->event->attr.sample_type & PERF_SAMPLE_STACK_USER);
	bool is_first = true;

	if (!has_unwound) {
		say("unwind");
		exit(0);
	}
	for (struct cursor frames = chain ? *chain : (struct cursor){}; frames.left;) {
		u64 offset = take_u64(&frames);
		u64 address = address_of(thread->process, take_string(&frames), offset);

		add_user_place(found, thread, address, has_returns && !is_first);
		is_first = false;
	}
}

static u64 first_context(const struct sample *sample)
{
	if (sample->cpu_mode == PERF_RECORD_MISC_KERNEL)
		return PERF_CONTEXT_KERNEL;
	return sample->cpu_mode == PERF_RECORD_MISC_USER ? PERF_CONTEXT_USER : PERF_CONTEXT_GUEST;
}

static void add_address(struct buffer *found, struct thread *thread, u64 context, u64 address,
			bool is_return)
{
	if (context == PERF_CONTEXT_USER)
		add_user_place(found, thread, address, is_return);
	else if (context == PERF_CONTEXT_KERNEL)
		add_place(found, kernel_place(address - is_return));
	else
		add_place(found, unknown_place());
}

/*
 * collect counts its own samples, but gives each only one user frame. Naming them would start
 * workers, whose samples would start more. On an idle machine that would be most of its cost.
 */
static bool is_own(const struct process *process)
{
	const u32 *pids = recording.own_pids;

	return recording.continuous && (process->parent == pids[0] || process->pid == pids[0] ||
					process->pid == pids[1] || process->pid == pids[2]);
}

/* Adds a pointer to each, innermost first. */
void add_places(struct buffer *found, const struct sample *sample, struct thread *thread)
{
	bool from_lbr = has_lbr_calls(sample->event) && sample->nr_branches;
	bool from_perf = needs_unwinding(sample->event) && !recording.live;
	u64 context = first_context(sample), user_ip = 0;
	size_t size_before = found->size;
	bool is_return = false;

	for (u64 i = 0; i < sample->nr_addresses; i++) {
		u64 address = sample->addresses[i];

		if (is_context(address)) {
			context = address;
			is_return = false;
			continue;
		}
		if (context != PERF_CONTEXT_KERNEL && (from_lbr || from_perf)) {
			user_ip = address;
			break;
		}
		if (context != PERF_CONTEXT_KERNEL && is_own(thread->process)) {
			add_place(found, own_place());
			break;
		}
		add_address(found, thread, context, address, is_return);
		is_return = true;
	}
	if (from_lbr)
		add_lbr_calls(found, sample, thread, user_ip);
	else if (from_perf)
		add_unwound(found, sample, thread);
	if (found->size == size_before && sample->ip)
		add_address(found, thread, first_context(sample), sample->ip, false);
}
