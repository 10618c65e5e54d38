// SPDX-License-Identifier: GPL-2.0
/* Count or sample this task's instructions. */
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe.h"

/* No probe fills the buffer, so it never wraps. */
#define MAP_SIZE	((1 + 16) * PAGE)

int open_event(struct perf_event_attr attr)
{
	attr.size = sizeof(attr);
	attr.config = PERF_COUNT_HW_INSTRUCTIONS;
	return syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
}

struct sampler start_sampling(struct perf_event_attr attr)
{
	struct sampler sampler = { };

	attr.sample_type |= PERF_SAMPLE_IP;
	sampler.fd = open_event(attr);
	sampler.map = mmap(NULL, MAP_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, sampler.fd, 0);
	return sampler;
}

/* The first call stops the event, and the one that returns NULL closes it. */
const void *next_sample(struct sampler *sampler)
{
	if (sampler->fd < 0)
		return NULL;
	ioctl(sampler->fd, PERF_EVENT_IOC_DISABLE, 0);
	while (sampler->read < sampler->map->data_head) {
		struct perf_event_header *header = (void *)sampler->map + PAGE + sampler->read;

		sampler->read += header->size;
		if (header->type == PERF_RECORD_SAMPLE)
			return header + 1;
	}
	munmap(sampler->map, MAP_SIZE);
	close(sampler->fd);
	return NULL;
}
