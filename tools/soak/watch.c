// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sched.h>
#include <string.h>

#include "memory.h"
#include "stand.h"
#include "watch.h"
#include "workload.h"

#define READ_PERIOD_MICROSECONDS	300000
#define WRONG_CHAINS_SHOWN		10

struct outages {
	unsigned long begun;
	unsigned long ended;
};

struct verdicts *verdicts;
pid_t known_workloads[NR_KNOWN];
static struct outages *outages;
static void (*next_workload)(void);

static unsigned long count(unsigned long *counter)
{
	return __atomic_add_fetch(counter, 1, __ATOMIC_SEQ_CST);
}

static void run_without_frame_pointer(void)
{
	call_with_null_bp(next_workload);
}

void watch_init(void)
{
	static void (*const workloads[NR_KNOWN])(void) = {
		stays_down, goes_up_and_down, makes_system_calls,
		takes_naps, takes_faults, makes_short_calls,
	};
	cpu_set_t all;

	verdicts = share(sizeof(*verdicts));
	outages = share(sizeof(*outages));
	memset(&all, 0xff, sizeof(all));
	for (int i = 0; i < NR_KNOWN; i++) {
		next_workload = workloads[i];
		known_workloads[i] = workload_create(run_without_frame_pointer);
		if (sched_setaffinity(known_workloads[i], sizeof(all), &all))
			die("cannot let a workload migrate");
	}
}

void outage_begins(void)
{
	count(&outages->begun);
}

void outage_ends(void)
{
	count(&outages->ended);
}

static unsigned long moment(void)
{
	return __atomic_load_n(&outages->ended, __ATOMIC_SEQ_CST);
}

static bool was_on_since(unsigned long earlier)
{
	return __atomic_load_n(&outages->begun, __ATOMIC_SEQ_CST) == earlier;
}

static void judge_sample(struct sample sample, bool was_on, bool adopted)
{
	const struct truth *truth = truth_at(sample.nr_frames ? sample.frames[0] : sample.ip);
	enum verdict verdict;

	if (!truth)
		return;
	if (!was_on && sample.nr_frames == 1) {
		count(&verdicts->stock);
		return;
	}
	if (!adopted)
		sample.records = NULL;
	verdict = sample.nr_frames ? judge(&sample, truth) : WRONG;
	if (count(&verdicts->chains[verdict]) <= WRONG_CHAINS_SHOWN && verdict == WRONG)
		print_sample("wrong", &sample);
}

bool watch(struct perf_event_attr attr, pid_t target, int cpu, double duration)
{
	struct profile profile = { .attr = attr };
	double deadline = seconds() + duration;
	unsigned long last_read = moment();
	bool adopted;

	test_cpus[0] = cpu;
	test_cpus[1] = cpu + 1;
	errno = profile_try_open(&profile, target);
	if (errno == ENODEV)
		return false;
	if (errno)
		die("cannot open event %#llx of type %u", attr.config, attr.type);
	adopted = attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK &&
		  was_on_since(last_read);

	do {
		unsigned long this_read;
		bool was_on;

		usleep(READ_PERIOD_MICROSECONDS);
		this_read = moment();
		profile.nr_samples = 0;
		profile_read(&profile);
		was_on = was_on_since(last_read);
		last_read = this_read;
		for (unsigned int i = 0; i < profile.nr_samples; i++)
			judge_sample(profile.samples[i], was_on, adopted);
	} while (seconds() < deadline);
	return true;
}
