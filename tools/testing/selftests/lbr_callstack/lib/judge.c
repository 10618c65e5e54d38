// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "judge.h"
#include "machine.h"
#include "workload.h"

#define MIN_SAMPLES		200
#define MIN_SAMPLES_PER_PLACE	10
/*
 * A process's first chains may be cut, until the module's worker has had its turn.
 * To show 99% all the same, a test takes more samples, up to this many.
 */
#define MAX_SAMPLES		20000
#define FRAMES_SHOWN		24

#define MIN_CALL_SIZE		2
#define MAX_CALL_SIZE		7
#define MAX_LIBC_FRAMES		3
#define ENTRY_CODE_SIZE		64
#define PROLOGUE_SIZE		32
#define LOWEST_CODE		0x1000
#define END_OF_USER_SPACE	0x800000000000

static bool covers(const struct truth *truth, uint64_t address)
{
	return address >= truth->start && address < truth->end;
}

const struct truth *truth_at(uint64_t address)
{
	const struct truth *truths;
	unsigned int nr = workload_truths(&truths);

	for (unsigned int i = 0; i < nr; i++) {
		if (covers(&truths[i], address))
			return &truths[i];
	}
	return NULL;
}

bool has_marker(const struct sample *sample)
{
	return sample->nr_frames && sample->frames[sample->nr_frames - 1] == LBR_CALLSTACK_CUT;
}

/* How many frames come before the first marker. */
unsigned int established_frames(const struct sample *sample)
{
	unsigned int nr = 0;

	while (nr < sample->nr_frames && sample->frames[nr] != LBR_CALLSTACK_CUT)
		nr++;
	return nr;
}

bool is_opaque_chain(const struct sample *sample)
{
	if (sample->nr_frames == 4 && established_frames(sample) == 1 && has_marker(sample) &&
	    sample->frames[2] - (uintptr_t)calls_from_opaque_code < PAGE_SIZE)
		return true;
	print_sample("unexpected", sample);
	return false;
}

/* At most two markers, with a frame between them, and the last at the end. */
static bool markers_are_in_place(const struct sample *sample)
{
	unsigned int first = established_frames(sample), nr = sample->nr_frames;

	for (unsigned int i = first + 1; i + 1 < nr; i++) {
		if (sample->frames[i] == LBR_CALLSTACK_CUT)
			return false;
	}
	return first == nr || (has_marker(sample) && first + 2 != nr);
}

static bool sample_shows(const struct sample *sample, bool (*matches)(uint64_t address))
{
	for (unsigned int i = 0; i < sample->nr_frames; i++) {
		if (matches(sample->frames[i]))
			return true;
	}
	for (unsigned int i = 0; i < sample->nr_records; i++) {
		if (matches(sample->records[i].from) || matches(sample->records[i].to))
			return true;
	}
	return false;
}

bool shows(const struct profile *profile, bool (*matches)(uint64_t address))
{
	for (unsigned int i = 0; i < profile->nr_samples; i++) {
		if (sample_shows(&profile->samples[i], matches))
			return true;
	}
	return false;
}

static enum verdict judge_frames(const struct sample *sample, const struct truth *truth)
{
	const uint64_t *end = sample->frames + established_frames(sample);
	const uint64_t *frame = sample->frames + 1;
	unsigned int nr_true = truth->nr;

	while (truth->flags & TRUTH_OPAQUE && frame < end && covers(truth, *frame))
		frame++;
	if (truth->flags & TRUTH_UNKNOWN_LIBC) {
		unsigned int known = truth->nr - 1;
		long in_libc = end - frame - known;

		/* Of libc's frames, only the number and the last one can be checked. */
		if (in_libc > 0 && in_libc <= MAX_LIBC_FRAMES &&
		    (has_marker(sample) || end[-1] - truth->callers[known] < ENTRY_CODE_SIZE)) {
			end -= in_libc;
			nr_true = known;
		}
	}
	return verdict_on(frame, MAX(end - frame, 0), has_marker(sample), truth->callers, nr_true);
}

static bool is_call_before(uint64_t from, uint64_t return_address, const struct truth *truth)
{
	uint64_t size = return_address - from;

	if (is_relay(return_address))
		return size == MIN_CALL_SIZE;
	if (!size)
		return truth->flags & TRUTH_WITHOUT_CALL;
	return size >= MIN_CALL_SIZE && size <= MAX_CALL_SIZE;
}

/* Without the ring, an indirect call's target is wherever the inner frame is. */
static bool is_plausible_target(const struct perf_branch_entry *record)
{
	if (is_relay(record->from))
		return record->to == relay_stub(record->from) || record->to == record[-1].from;
	return record->to >= LOWEST_CODE && record->to < END_OF_USER_SPACE;
}

/*
 * The records must be the innermost calls of the same chain, with the marker if it goes on.
 * Those of a call whose code was out of reach are true, but do not count as exact.
 */
static enum verdict judge_records(const struct sample *sample, const struct truth *truth)
{
	unsigned int nr_callers = sample->nr_frames - 1;
	unsigned int nr = MIN(nr_callers, ring_depth());
	bool cut = has_marker(sample) || nr_callers > nr;
	enum verdict verdict = EXACT;

	if (!sample->nr_records || sample->nr_records > nr || sample->hw_idx != -1ULL)
		return WRONG;
	/* The frame before a cut may have no record, and two markers in a row become one. */
	if (sample->nr_records + (has_marker(sample) ? 2 : 0) < nr)
		return WRONG;
	nr = sample->nr_records;
	/* A 32-bit program has the raw ring, whose first target is the function's start. */
	if (sample->records[0].to != sample->frames[0] &&
	    !(truth->flags & TRUTH_32_BIT && truth->start - sample->records[0].to < PROLOGUE_SIZE))
		return WRONG;
	if (cut && sample->records[nr - 1].from != LBR_CALLSTACK_CUT)
		return WRONG;

	for (unsigned int i = 0; i < nr && sample->records[i].from != LBR_CALLSTACK_CUT; i++) {
		if (i && !is_plausible_target(&sample->records[i]))
			return WRONG;
		if (sample->records[i].from == sample->frames[i + 1] - 1)
			verdict = CUT;
		else if (!is_call_before(sample->records[i].from, sample->frames[i + 1], truth))
			return WRONG;
	}
	return verdict;
}

/* The kernel part comes first, and a sample from user mode starts at its own address. */
static bool starts_right(const struct sample *sample)
{
	if (sample->in_kernel || !sample->ip || sample->precise)
		return true;
	/* The copy of an instruction that a uprobe steps is shown at its original's address. */
	return !sample->nr_kernel_frames &&
	       (sample->frames[0] == sample->ip || !truth_at(sample->ip));
}

enum verdict judge(const struct sample *sample, const struct truth *truth)
{
	enum verdict of_records = EXACT, of_frames;

	if (!starts_right(sample) || !markers_are_in_place(sample))
		return WRONG;
	/* A precise sample's records may be older than its chain. records_test.c judges those. */
	if (sample->records && !sample->precise)
		of_records = judge_records(sample, truth);
	of_frames = judge_frames(sample, truth);
	return MAX(of_records, of_frames);
}

static void tally_ring(struct tally *tally, const struct sample *sample)
{
	unsigned int seen = 0, kept = 0;

	/* The first record's target is the sampled address, whatever the ring has. */
	for (unsigned int i = 1; i < sample->nr_records; i++) {
		const struct perf_branch_entry *record = &sample->records[i];

		if (is_relay(record->from)) {
			seen++;
			kept += record->to == relay_stub(record->from);
		}
	}
	tally->ring_kept += seen && kept == seen;
	/* A sample from the middle of a save or restore has no ring to read. */
	tally->ring_lost += kept < seen && !sample->in_kernel;
}

static uint64_t sampled_address(const struct sample *sample)
{
	return sample->nr_frames ? sample->frames[0] : sample->ip;
}

struct tally tally_of(const struct profile *profile)
{
	const struct truth *truths;
	unsigned int nr_truths = workload_truths(&truths);
	unsigned int hits[MAX_TRUTHS] = {};
	struct tally tally = {};

	for (unsigned int i = 0; i < profile->nr_samples; i++) {
		const struct sample *sample = &profile->samples[i];
		uint64_t address = sampled_address(sample);
		unsigned int place = 0;
		enum verdict verdict;

		while (place < nr_truths && !covers(&truths[place], address))
			place++;
		if (place == nr_truths)
			continue;

		verdict = sample->nr_frames ? judge(sample, &truths[place]) : WRONG;
		tally.judged++;
		tally.verdicts[verdict]++;
		tally.examples[verdict] = sample;
		tally.in_kernel += sample->in_kernel && sample->nr_kernel_frames;
		tally.places += ++hits[place] == MIN_SAMPLES_PER_PLACE;
		tally_ring(&tally, sample);
	}
	return tally;
}

struct tally collect(struct profile *profile, unsigned int places, unsigned int nr)
{
	double deadline = seconds() + PATIENCE_SECONDS;
	struct tally tally = tally_of(profile);

	while (tally.judged < nr || tally.places < places) {
		unsigned int enough = profile->nr_samples + nr - MIN(nr, tally.judged);

		if (seconds() > deadline)
			die("of %u samples, %u are in noted functions, and in %u of %u",
			    profile->nr_samples, tally.judged, tally.places, places);
		do {
			profile_read(profile);
		} while (profile->nr_samples < enough && seconds() <= deadline);
		tally = tally_of(profile);
	}
	return tally;
}

static void print_addresses(const char *title, const uint64_t *addresses, unsigned int nr)
{
	printf("#   %s (%u):", title, nr);
	for (unsigned int i = 0; i < MIN(nr, FRAMES_SHOWN); i++)
		printf(" %" PRIx64, addresses[i]);
	printf("\n");
}

void print_sample(const char *title, const struct sample *sample)
{
	const struct truth *truth = sample->nr_frames ? truth_at(sample->frames[0]) : NULL;

	printf("# %s, sampled at %" PRIx64 ":\n", title, sample->ip);
	print_addresses("frames", sample->frames, sample->nr_frames);
	if (truth) {
		printf("#   in the function at %" PRIx64 "\n", truth->start);
		print_addresses("true callers", truth->callers, truth->nr);
	}
	if (sample->records) {
		printf("#   records (%u, index %" PRId64 "):", sample->nr_records, sample->hw_idx);
		for (unsigned int i = 0; i < sample->nr_records; i++)
			printf(" %llx>%llx", sample->records[i].from, sample->records[i].to);
		printf("\n");
	}
}

static bool explain_unless(bool holds, const struct tally *tally)
{
	static const char * const titles[] = { "exact", "cut", "wrong" };

	if (holds)
		return true;
	printf("# of %u chains, %u are cut and %u wrong; the ring was kept in %u and lost in %u\n",
	       tally->judged, tally->verdicts[CUT], tally->verdicts[WRONG],
	       tally->ring_kept, tally->ring_lost);
	for (int verdict = 0; verdict < NR_VERDICTS; verdict++) {
		if (tally->examples[verdict])
			print_sample(titles[verdict], tally->examples[verdict]);
	}
	return false;
}

static bool is_99_percent(unsigned int part, unsigned int whole)
{
	return part * 100 >= whole * 99;
}

static bool is_exact(const struct tally *tally)
{
	return !tally->verdicts[WRONG] && is_99_percent(tally->verdicts[EXACT], tally->judged);
}

static bool kept_ring(const struct tally *tally)
{
	return tally->ring_kept > tally->judged / 2 &&
	       is_99_percent(tally->ring_kept, tally->ring_kept + tally->ring_lost);
}

bool chains_are_exact(struct profile *profile, unsigned int places)
{
	struct tally tally = collect(profile, places, MIN_SAMPLES);

	while (!is_exact(&tally) && !tally.verdicts[WRONG] &&
	       tally.verdicts[CUT] * 100 < MAX_SAMPLES)
		tally = collect(profile, places, tally.verdicts[CUT] * 100);
	return explain_unless(is_exact(&tally), &tally);
}

bool none_is_wrong(struct tally tally)
{
	return explain_unless(!tally.verdicts[WRONG], &tally);
}

bool chains_are_true(struct profile *profile, unsigned int places)
{
	return none_is_wrong(collect(profile, places, MIN_SAMPLES));
}

bool ring_is_kept(struct profile *profile, unsigned int places)
{
	struct tally tally;

	if (!chains_are_exact(profile, places))
		return false;
	tally = tally_of(profile);
	return explain_unless(!has_ring() || kept_ring(&tally), &tally);
}

bool ring_recovers(struct profile *profile)
{
	double deadline = seconds() + PATIENCE_SECONDS;
	struct tally tally;

	for (;;) {
		tally = collect(profile, 1, MIN_SAMPLES);
		if ((!has_ring() || kept_ring(&tally)) && is_exact(&tally))
			return true;
		if (tally.verdicts[WRONG] || seconds() > deadline)
			return explain_unless(false, &tally);
		profile_forget(profile);
	}
}

bool chains_are_stock(struct profile *profile)
{
	struct tally tally = collect(profile, 1, MIN_SAMPLES);
	unsigned int marked = 0;

	for (unsigned int i = 0; i < profile->nr_samples; i++)
		marked += has_marker(&profile->samples[i]);
	return explain_unless(!marked && !tally.verdicts[EXACT], &tally);
}

/* A ring that was not restored holds relays' calls too, but another task's. */
static bool starts_with_own_relay(const struct sample *sample)
{
	const struct truth *truth = truth_at(sampled_address(sample));

	return truth && sample->nr_records && is_relay(sample->records[0].from) &&
	       sample->records[0].from + MIN_CALL_SIZE == truth->callers[0];
}

/* The in-tree driver's first target is the last relay's stub, and ours the sampled address. */
static bool records_come_from(struct profile *profile, bool mainline)
{
	struct tally tally = collect(profile, 1, MIN_SAMPLES);
	unsigned int theirs = 0, ours = 0;

	for (unsigned int i = 0; i < profile->nr_samples; i++) {
		const struct sample *sample = &profile->samples[i];

		if (starts_with_own_relay(sample)) {
			theirs += sample->records[0].to == relay_stub(sample->records[0].from);
			ours += !is_relay(sample->records[0].to);
		}
	}
	return explain_unless(is_99_percent(mainline ? theirs : ours, tally.judged) &&
			      kept_ring(&tally), &tally);
}

bool records_are_mainline(struct profile *profile)
{
	return records_come_from(profile, true);
}

bool records_are_ours(struct profile *profile)
{
	return records_come_from(profile, false);
}

/* An inherited event with branch records goes through most of the hooks. */
static void forks_and_works(void)
{
	if (fork_tied())
		pause();
	goes_up_and_down();
}

/* In a child, since a process can note only one chain for each function. */
bool module_works(void)
{
	pid_t child = fork_tied();

	if (!child)
		_exit(!ring_recovers(profile_run(with_any_lbr(cycles()),
						 workload_create(forks_and_works))));
	return succeeds(child);
}
