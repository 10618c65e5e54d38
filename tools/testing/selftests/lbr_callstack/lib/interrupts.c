// SPDX-License-Identifier: GPL-2.0
/*
 * Every interrupt's handler runs between irq_enter_rcu() and irq_exit_rcu(). A kprobe on each
 * is in one group with a counter of instructions, so that its samples carry that count.
 */
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "interrupts.h"
#include "machine.h"
#include "profile.h"

#define BUFFER_SIZE	(64 * PAGE_SIZE)

/* The words of a sample: its header, the probe's ID, the group's size and the leader's count. */
enum { HEADER, ID, GROUP_SIZE, COUNT };

struct perf_event_attr instructions(void)
{
	struct perf_event_attr attr = clock_counts_instructions() ?
		event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, 0) :
		event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 0);

	attr.sample_type = 0;
	attr.inherit = 0;
	return attr;
}

static int open_in_group(struct perf_event_attr attr, pid_t pid, int leader)
{
	int fd;

	attr.sample_type = PERF_SAMPLE_ID | PERF_SAMPLE_READ;
	attr.read_format = PERF_FORMAT_GROUP;
	/* Nobody polls, and a wake-up would be an interrupt of its own. */
	attr.wakeup_events = 0;
	fd = syscall(SYS_perf_event_open, &attr, pid, -1, leader, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		die("cannot open the meter of interrupts");
	return fd;
}

void interrupt_meter_open(struct interrupt_meter *meter, pid_t pid)
{
	int *fds = meter->fds;

	*meter = (struct interrupt_meter){};
	fds[INSTRUCTIONS] = open_in_group(instructions(), pid, -1);
	fds[ENTRY_PROBE] = open_in_group(kprobe_at("irq_enter_rcu"), pid, fds[INSTRUCTIONS]);
	fds[EXIT_PROBE] = open_in_group(kprobe_at("irq_exit_rcu"), pid, fds[INSTRUCTIONS]);
	meter->buffer = mmap(NULL, PAGE_SIZE + BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
			     fds[ENTRY_PROBE], 0);
	if (meter->buffer == MAP_FAILED ||
	    ioctl(fds[EXIT_PROBE], PERF_EVENT_IOC_SET_OUTPUT, fds[ENTRY_PROBE]) ||
	    ioctl(fds[ENTRY_PROBE], PERF_EVENT_IOC_ID, &meter->entry_id))
		die("cannot join the meter's two probes");
}

static uint64_t word_at(const struct perf_event_mmap_page *buffer, uint64_t record, int index)
{
	const char *data = (const char *)buffer + PAGE_SIZE;

	return *(const uint64_t *)(data + (record + index * sizeof(uint64_t)) % BUFFER_SIZE);
}

void interrupt_meter_read(struct interrupt_meter *meter)
{
	struct perf_event_mmap_page *buffer = meter->buffer;
	uint64_t head = __atomic_load_n(&buffer->data_head, __ATOMIC_ACQUIRE);
	union {
		uint64_t word;
		struct perf_event_header fields;
	} header;

	for (uint64_t record = buffer->data_tail; record < head; record += header.fields.size) {
		header.word = word_at(buffer, record, HEADER);
		if (header.fields.type != PERF_RECORD_SAMPLE)
			die("the meter has lost interrupts");
		if (word_at(buffer, record, ID) == meter->entry_id) {
			meter->began = word_at(buffer, record, COUNT);
		} else if (meter->began) {
			uint64_t ended = word_at(buffer, record, COUNT);

			meter->peak = MAX(meter->peak, ended - meter->began);
			meter->began = 0;
		}
	}
	__atomic_store_n(&buffer->data_tail, head, __ATOMIC_RELEASE);
}

void interrupt_meter_close(struct interrupt_meter *meter)
{
	munmap(meter->buffer, PAGE_SIZE + BUFFER_SIZE);
	for (int i = 0; i < NR_METER_EVENTS; i++)
		close(meter->fds[i]);
}
