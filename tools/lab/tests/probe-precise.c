// SPDX-License-Identifier: GPL-2.0
/* What Linux's driver makes of a PEBS record, and how long after it the interrupt comes. */
#include <asm/perf_regs.h>

#include "probe.h"

/* A record takes one instruction more, which makes a prime. */
#define PERIOD		10006
#define MIN_SAMPLES	20
#define TINY_NOPS	3
#define SLIDE_NOPS	500
#define LONGEST_DELAY	200
#define MARK		0x0123456789abcdef

struct ring_sample {
	uint64_t ip, nr;
	struct perf_branch_entry entries[];
};

/* The driver takes the chain from the interrupt's registers. */
struct chain_sample {
	uint64_t ip, nr, context, interrupted_ip;
};

struct register_sample {
	uint64_t ip, abi, value;
};

static struct perf_event_attr precise(uint64_t sample_type)
{
	return (struct perf_event_attr){ .sample_period = PERIOD, .exclude_kernel = 1,
					 .precise_ip = 2, .sample_type = sample_type };
}

static bool is_within(uint64_t ip, const void *start, uint64_t length)
{
	return ip - (uint64_t)start < length;
}

static const char *whose_ring(struct sampler *sampler)
{
	const struct ring_sample *sample;
	int all = 0, own = 0;

	while ((sample = next_sample(sampler))) {
		void *function = is_within(sample->ip, tiny_a, TINY_NOPS) ? tiny_a : tiny_b;

		if (!is_within(sample->ip, function, TINY_NOPS))
			continue;
		all++;
		own += sample->nr && sample->entries[0].to == (uint64_t)function;
	}
	return all < MIN_SAMPLES ? "unsampled" : own == all ? "instruction" : "interrupt";
}

/* Only one of two events can have the fixed counter. */
static void probe_precise_ring(void)
{
	struct perf_event_attr attr = precise(PERF_SAMPLE_BRANCH_STACK);
	struct sampler first, second;

	attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK;
	first = start_sampling(attr);
	second = start_sampling(attr);
	call_tiny_functions(100000);
	found("precise-ring", "%s", whose_ring(&first));
	found("precise-ring-of-second-event", "%s", whose_ring(&second));
}

/* Another interrupt in between spoils a sample, so this goes by the majority. */
static void probe_delay(void)
{
	struct perf_event_attr attr = precise(PERF_SAMPLE_CALLCHAIN);
	const struct chain_sample *sample;
	int seen[LONGEST_DELAY] = { }, commonest = 0;
	struct sampler sampler;

	attr.exclude_callchain_kernel = 1;
	sampler = start_sampling(attr);
	slide(2000, 0);
	while ((sample = next_sample(&sampler))) {
		uint64_t between = sample->interrupted_ip - sample->ip - 1;

		if (is_within(sample->ip, slide_nops, SLIDE_NOPS - LONGEST_DELAY) &&
		    between < LONGEST_DELAY && ++seen[between] > seen[commonest])
			commonest = between;
	}
	found("pebs-delay", "%d", commonest);
}

static void probe_register(const char *key, uint64_t mask)
{
	struct perf_event_attr attr = precise(PERF_SAMPLE_REGS_INTR);
	const struct register_sample *sample;
	struct sampler sampler;
	int all = 0, marked = 0;

	attr.sample_regs_intr = mask;
	sampler = start_sampling(attr);
	if (sampler.fd < 0) {
		found(key, "refused");
		return;
	}
	slide(2000, MARK);
	while ((sample = next_sample(&sampler))) {
		if (is_within(sample->ip, slide_nops, SLIDE_NOPS)) {
			all++;
			marked += sample->value == MARK;
		}
	}
	found(key, "%s", all >= MIN_SAMPLES && marked == all ? "recorded" : "wrong");
}

void probe_precise(void)
{
	move_to_cpu(0);
	probe_precise_ring();
	probe_delay();
	probe_register("precise-rsi", 1ULL << PERF_REG_X86_SI);
	probe_register("precise-xmm0", 3ULL << PERF_REG_X86_XMM0);
}
