/* SPDX-License-Identifier: GPL-2.0 */
/* What every test program includes. */
#ifndef HARNESS_H
#define HARNESS_H

#include "kselftest_harness.h"

#include "judge.h"
#include "machine.h"
#include "memory.h"
#include "profile.h"
#include "workload.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	(5 * PATIENCE_SECONDS)

#define SKIP_UNLESS(condition, reason) do {				\
	if (!(condition))						\
		SKIP(return, reason);					\
} while (0)

/* For a test of the ring itself, or the setup of its fixture. */
#define SKIP_WITHOUT_RING()	SKIP_UNLESS(has_ring(), "the module uses no LBR here")

/* A fixture that only sets the switch. Its name selects a group of tests. */
#define SWITCH_FIXTURE(name, on)					\
	FIXTURE(name) {};						\
	FIXTURE_SETUP(name) { set_switch(on); }				\
	FIXTURE_TEARDOWN(name) {}

/* The same for tests of the ring itself. */
#define RING_FIXTURE(name, on)						\
	FIXTURE(name) {};						\
	FIXTURE_SETUP(name)						\
	{								\
		SKIP_WITHOUT_RING();					\
		set_switch(on);						\
	}								\
	FIXTURE_TEARDOWN(name) {}

/* With the switch on, once for "perf record -g" and once for "--call-graph lbr". */
#define CALL_GRAPH_FIXTURE(name)					\
	FIXTURE(name) { struct perf_event_attr attr; };			\
	FIXTURE_VARIANT(name) { bool lbr; };				\
	FIXTURE_VARIANT_ADD(name, g) { .lbr = false };			\
	FIXTURE_VARIANT_ADD(name, lbr) { .lbr = true };			\
	FIXTURE_SETUP(name)						\
	{								\
		if (variant->lbr)					\
			SKIP_WITHOUT_RING();				\
		set_switch(true);					\
		self->attr = variant->lbr ? with_lbr(cycles()) : cycles(); \
	}								\
	FIXTURE_TEARDOWN(name) {}

/* The chains are exact, and where there are branch records, they show the ring intact. */
static inline bool all_is_kept(struct profile *profile, unsigned int places)
{
	if (profile->attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
		return ring_is_kept(profile, places);
	return chains_are_exact(profile, places);
}

#endif
