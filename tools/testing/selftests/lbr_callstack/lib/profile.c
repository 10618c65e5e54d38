// SPDX-License-Identifier: GPL-2.0
#include <asm/perf_regs.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/const.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "profile.h"
#include "workload.h"

/* A prime, so that samples fall on every instruction of a loop. */
#define CYCLES_PERIOD		50021
#define CLOCK_PERIOD		500009
#define USER_STACK_SIZE		4096
#define BUFFER_SIZE		(64 * PAGE_SIZE)
#define MAX_SAMPLES		100000
#define POLL_MILLISECONDS	100

/* Newer than some distributions' headers. */
#define RECORD_CALLCHAIN_DEFERRED	22
#define CONTEXT_USER_DEFERRED		((uint64_t)-640)
#define ATTR_DEFER_CALLCHAIN		_BITULL(38)
#define ATTR_DEFER_OUTPUT		_BITULL(39)

struct perf_event_attr event(uint32_t type, uint64_t config, uint64_t period)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = type,
		.config = config,
		.sample_period = period,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN,
		.wakeup_events = 50,
		.inherit = 1,
		.exclude_guest = 1,
	};
}

struct perf_event_attr cpu_clock(void)
{
	return event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, CLOCK_PERIOD);
}

struct perf_event_attr cycles_every(uint64_t period)
{
	return event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, period);
}

struct perf_event_attr cycles(void)
{
	if (!has_pmu())
		return cpu_clock();
	return cycles_every(CYCLES_PERIOD);
}

static const char *id_path(const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/kernel/tracing/events/%s/id", name);
	return path;
}

struct perf_event_attr tracepoint(const char *name)
{
	return event(PERF_TYPE_TRACEPOINT, read_number(id_path(name)), 1);
}

struct perf_event_attr getppid_calls(void)
{
	return tracepoint("syscalls/sys_enter_getppid");
}

struct perf_event_attr kprobe_at(const char *function)
{
	struct perf_event_attr attr = event(read_number(PMU_DIR "/kprobe/type"), 0, 1);

	attr.kprobe_func = (uintptr_t)function;
	attr.inherit = 0;
	return attr;
}

int open_unbuffered(struct perf_event_attr attr, pid_t target)
{
	return syscall(SYS_perf_event_open, &attr, target, target == ALL_TASKS ? test_cpus[0] : -1,
		       -1, PERF_FLAG_FD_CLOEXEC);
}

bool is_tracepoint(const char *place)
{
	return strchr(place, '/');
}

int open_probe(const char *place, uint64_t sample_type)
{
	static const char * const suffixes[] = { "", ".isra.0", ".constprop.0", ".part.0", NULL };
	struct perf_event_attr attr;
	char function[128];
	int fd = -1;

	if (is_tracepoint(place) && !exists(id_path(place)))
		return -1;
	attr = is_tracepoint(place) ? tracepoint(place) : kprobe_at(function);
	attr.sample_type = sample_type;
	for (const char * const *suffix = suffixes; fd < 0 && *suffix; suffix++) {
		snprintf(function, sizeof(function), "%s%s", place, *suffix);
		fd = open_unbuffered(attr, ALL_TASKS);
	}
	return fd;
}

static uint64_t file_offset(const void *code)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	uint64_t start, end, offset;

	while (maps && fscanf(maps, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 "%*[^\n]",
			      &start, &end, &offset) == 3) {
		if ((uintptr_t)code >= start && (uintptr_t)code < end) {
			fclose(maps);
			return (uintptr_t)code - start + offset;
		}
	}
	die("cannot find code in /proc/self/maps");
}

struct perf_event_attr uprobe_at(const void *code, bool on_return)
{
	struct perf_event_attr attr = event(read_number(PMU_DIR "/uprobe/type"), on_return, 1);

	attr.uprobe_path = (uintptr_t)"/proc/self/exe";
	attr.probe_offset = file_offset(code);
	attr.inherit = 0;
	return attr;
}

struct perf_event_attr in_user_mode(struct perf_event_attr attr)
{
	attr.exclude_kernel = 1;
	return attr;
}

struct perf_event_attr without_kernel(struct perf_event_attr attr)
{
	attr.exclude_callchain_kernel = 1;
	return in_user_mode(attr);
}

struct perf_event_attr with_lbr(struct perf_event_attr attr)
{
	attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
	attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
				  PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_NO_FLAGS |
				  PERF_SAMPLE_BRANCH_HW_INDEX;
	return attr;
}

struct perf_event_attr with_any_lbr(struct perf_event_attr attr)
{
	return has_ring() ? with_lbr(attr) : attr;
}

struct perf_event_attr with_user_stack(struct perf_event_attr attr)
{
	attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr.sample_regs_user = 1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP;
	attr.sample_stack_user = USER_STACK_SIZE;
	return attr;
}

struct perf_event_attr with_deferred_chain(struct perf_event_attr attr)
{
	char *bit_fields = (char *)&attr + offsetof(struct perf_event_attr, read_format) +
			   sizeof(attr.read_format);
	uint64_t bits;

	memcpy(&bits, bit_fields, sizeof(bits));
	bits |= ATTR_DEFER_CALLCHAIN | ATTR_DEFER_OUTPUT;
	memcpy(bit_fields, &bits, sizeof(bits));
	return attr;
}

static int open_on_pmu(const struct profile *profile, pid_t target, int index, uint64_t pmu)
{
	int leader = profile->leader ? profile->leader->fds[index] : -1;
	struct perf_event_attr attr = profile->attr;

	attr.config |= pmu << PERF_PMU_TYPE_SHIFT;
	return syscall(SYS_perf_event_open, &attr, target, test_cpus[index], leader,
		       profile->flags | PERF_FLAG_FD_CLOEXEC);
}

static int open_on_cpu(const struct profile *profile, pid_t target, int index)
{
	int fd;

	if (profile->attr.type != PERF_TYPE_HARDWARE || !is_hybrid())
		return open_on_pmu(profile, target, index, 0);
	/* Each type of core has a PMU of its own, which refuses the other type's CPUs. */
	fd = open_on_pmu(profile, target, index, read_number(PMU_DIR "/cpu_core/type"));
	if (fd < 0 && errno == ENOENT)
		fd = open_on_pmu(profile, target, index, read_number(PMU_DIR "/cpu_atom/type"));
	return fd;
}

int profile_try_open(struct profile *profile, pid_t target)
{
	for (int i = 0; i < nr_test_cpus; i++) {
		profile->fds[i] = open_on_cpu(profile, target, i);
		if (profile->fds[i] < 0)
			return errno;
		profile->buffers[i] = mmap(NULL, PAGE_SIZE + BUFFER_SIZE, PROT_READ | PROT_WRITE,
					   MAP_SHARED, profile->fds[i], 0);
		if (profile->buffers[i] == MAP_FAILED)
			die("cannot map an event's buffer");
	}
	profile->samples = calloc(MAX_SAMPLES, sizeof(*profile->samples));
	return profile->samples ? 0 : ENOMEM;
}

struct profile *profile_open(struct perf_event_attr attr, pid_t target)
{
	struct profile *profile = calloc(1, sizeof(*profile));

	if (!profile)
		die("out of memory");
	profile->attr = attr;
	if (profile_try_open(profile, target))
		die("cannot open event %#llx of type %u", attr.config, attr.type);
	return profile;
}

struct profile *profile_run(struct perf_event_attr attr, pid_t workload)
{
	struct profile *profile = profile_open(attr, workload);

	workload_resume(workload);
	return profile;
}

void profile_close(struct profile *profile)
{
	for (int i = 0; i < nr_test_cpus; i++) {
		munmap(profile->buffers[i], PAGE_SIZE + BUFFER_SIZE);
		close(profile->fds[i]);
	}
}

static const uint64_t *parse_chain(struct sample *sample, const uint64_t *word)
{
	const uint64_t *end = word + 1 + *word;
	uint64_t context = 0;

	while (++word < end) {
		if (*word >= PERF_CONTEXT_MAX) {
			context = *word;
			if (context == PERF_CONTEXT_USER)
				sample->frames = word + 1;
			sample->deferred |= context == CONTEXT_USER_DEFERRED;
		} else if (context == PERF_CONTEXT_KERNEL) {
			sample->nr_kernel_frames++;
		} else if (context == PERF_CONTEXT_USER) {
			sample->nr_frames++;
		}
	}
	return end;
}

static void parse_sample(struct sample *sample, const struct perf_event_attr *attr,
			 const struct perf_event_header *header)
{
	const uint64_t *word = (const void *)(header + 1);

	sample->in_kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
	sample->precise = header->misc & PERF_RECORD_MISC_EXACT_IP;
	sample->ip = *word++;
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
		word = parse_chain(sample, word);
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) {
		sample->nr_records = *word++;
		/* A sample that has no branch stack at all has no index either. */
		if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX && sample->nr_records)
			sample->hw_idx = *word++;
		sample->records = (const void *)word;
		word = (const void *)(sample->records + sample->nr_records);
	}
	if (attr->sample_type & PERF_SAMPLE_REGS_USER && *word++ == PERF_SAMPLE_REGS_ABI_64) {
		sample->bp = word[0];
		sample->sp = word[1];
		sample->stack = &word[3];
		sample->stack_size = word[2] ? sample->stack[word[2] / sizeof(*word)] : 0;
	}
}

static void parse_deferred_chain(struct sample *sample, const struct perf_event_header *header)
{
	const struct {
		uint64_t cookie;
		uint64_t nr;
		uint64_t frames[];
	} *record = (const void *)(header + 1);

	sample->deferred = true;
	sample->frames = record->frames;
	sample->nr_frames = record->nr;
}

/* Samples point into the copy, which lives as long as the test's process. */
static void read_buffer(struct profile *profile, struct perf_event_mmap_page *buffer)
{
	size_t size = __atomic_load_n(&buffer->data_head, __ATOMIC_ACQUIRE) - buffer->data_tail;
	size_t offset = buffer->data_tail % BUFFER_SIZE;
	size_t before_wrap = MIN(size, BUFFER_SIZE - offset);
	const char *data = (char *)buffer + PAGE_SIZE;
	const struct perf_event_header *header;
	char *copy = malloc(size + 1);

	if (!copy)
		die("out of memory");
	memcpy(mempcpy(copy, data + offset, before_wrap), data, size - before_wrap);
	__atomic_store_n(&buffer->data_tail, buffer->data_tail + size, __ATOMIC_RELEASE);

	for (offset = 0; offset < size && profile->nr_samples < MAX_SAMPLES;
	     offset += header->size) {
		struct sample sample = {};

		header = (void *)&copy[offset];
		profile->throttles += header->type == PERF_RECORD_THROTTLE;
		if (header->type == PERF_RECORD_SAMPLE)
			parse_sample(&sample, &profile->attr, header);
		else if (header->type == RECORD_CALLCHAIN_DEFERRED)
			parse_deferred_chain(&sample, header);
		else
			continue;
		/* A sample that only announces its chain is of no use here. */
		if (sample.frames || !sample.deferred)
			profile->samples[profile->nr_samples++] = sample;
	}
}

void profile_read(struct profile *profile)
{
	struct pollfd fds[NR_TEST_CPUS] = {};

	for (int i = 0; i < nr_test_cpus; i++)
		fds[i] = (struct pollfd){ .fd = profile->fds[i], .events = POLLIN };
	poll(fds, nr_test_cpus, POLL_MILLISECONDS);
	if (fds[0].revents & POLLHUP)
		die("the workload has died");
	for (int i = 0; i < nr_test_cpus; i++)
		read_buffer(profile, profile->buffers[i]);
}

void read_samples(struct profile *profile, unsigned int nr)
{
	double deadline = seconds() + PATIENCE_SECONDS;

	while (profile->nr_samples < nr) {
		if (seconds() > deadline)
			die("only %u of %u samples came", profile->nr_samples, nr);
		profile_read(profile);
	}
}

void profile_forget(struct profile *profile)
{
	for (int i = 0; i < nr_test_cpus; i++) {
		struct perf_event_mmap_page *buffer = profile->buffers[i];
		uint64_t count;

		/* Reading interrupts the event's CPU, and so waits for a sample in flight. */
		if (read(profile->fds[i], &count, sizeof(count)) < 0)
			die("cannot read an event");
		buffer->data_tail = __atomic_load_n(&buffer->data_head, __ATOMIC_ACQUIRE);
	}
	profile->nr_samples = 0;
}
