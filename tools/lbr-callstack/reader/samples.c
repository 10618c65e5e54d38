// SPDX-License-Identifier: GPL-2.0
/* Add up the samples, and the waits between context switches. */
#include "records.h"

struct profile *profile;

/* Returns the previous one. */
struct profile *begin_profile(void)
{
	struct profile *previous = profile;

	profile = allocate(sizeof(*profile));
	profile->number = previous ? previous->number + 1 : 1;
	profile->stacks = (struct table)TABLE_OF(struct stack);
	return previous;
}

void free_profile(struct profile *old)
{
	table_free(&old->stacks);
	table_free(&old->cgroups);
	buffer_free(&old->timeline);
	free(old);
}

static const char *own_copy(const char *path)
{
	return table_key(&profile->cgroups, table_get(&profile->cgroups, path, strlen(path) + 1));
}

/* The result is NULL for a sample without any address. */
static struct stack *stack_of(const struct sample *sample, struct thread *thread, bool is_waiting)
{
	static struct buffer whole_key;
	struct stack_key key = { .event = sample->event->index, .is_waiting = is_waiting };

	memcpy(key.command, thread->command, COMMAND_SIZE);
	key.cgroup = own_copy(cgroup_of(sample->cgroup, thread->process));
	if (!recording.continuous && (s32)sample->tid > 0) {
		key.pid = thread->process->pid;
		key.tid = sample->tid;
		memcpy(key.process, thread->process->command, COMMAND_SIZE);
	}
	whole_key.size = 0;
	buffer_push(&whole_key, key);
	add_places(&whole_key, sample, thread);
	if (whole_key.size == sizeof(key))
		return NULL;
	return table_get(&profile->stacks, whole_key.data, whole_key.size);
}

static void add(struct stack *stack, s64 time, u64 weight)
{
	struct moment moment = { time, weight, stack };

	stack->samples++;
	stack->weight += weight;
	if (recording.timeline)
		buffer_push(&profile->timeline, moment);
}

static void add_wait(struct stack *stack, s64 since, s64 until)
{
	if (stack)
		add(stack, since, MAX(until - since, 0));
	else
		profile->missing_waits++;
}

static void end_wait(struct thread *thread, s64 time)
{
	if (thread->is_waiting)
		add_wait(thread->wait, thread->waiting_since, time);
	thread->is_waiting = false;
}

static bool has_user_frames(const struct stack *stack)
{
	return key_of(profile, stack)->places[depth_of(stack) - 1]->image->kind != IMAGE_KERNEL;
}

static void begin_wait(const struct sample *sample, struct thread *thread)
{
	struct stack *stack = stack_of(sample, thread, true);

	/* Kernel threads wait nearly always, and would dwarf all else. */
	if (stack && !has_user_frames(stack))
		return;
	if (sample->time >= thread->last_switch) {
		thread->is_waiting = !thread->has_exited;
		thread->wait = stack;
		thread->waiting_since = sample->time;
		return;
	}
	/* This is the chain of a thread that slept at the start, and it comes after the waking. */
	if (thread->first_was_in && thread->first_switch > sample->time)
		add_wait(stack, sample->time, thread->first_switch);
}

void take_switch(const struct sample *sample, bool is_in)
{
	struct thread *thread;

	if (recording.view == VIEW_SAMPLES || (s32)sample->tid <= 0)
		return;
	thread = get_thread(sample->pid, sample->tid);
	if (!thread->first_switch) {
		thread->first_switch = sample->time;
		thread->first_was_in = is_in;
	}
	thread->last_switch = sample->time;
	if (is_in)
		end_wait(thread, sample->time);
}

void end_waits(s64 time)
{
	struct thread *thread;

	table_for_each(thread, &threads)
		if (!thread->has_exited)
			end_wait(thread, time);
}

void take_sample(const struct sample *sample)
{
	struct thread *thread;
	struct stack *stack;

	if (recording.launcher && sample->pid == recording.launcher)
		return;
	thread = get_thread(sample->pid, sample->tid);
	if (recording.view != VIEW_SAMPLES && is_context_switch(sample->event)) {
		if ((s32)sample->tid > 0)
			begin_wait(sample, thread);
		return;
	}
	if (recording.view == VIEW_OFF_CPU ||
	    (recording.view == VIEW_WALL && (!is_clock(sample->event) || !sample->tid)))
		return;
	stack = stack_of(sample, thread, false);
	if (stack)
		add(stack, sample->time, sample->period);
}
