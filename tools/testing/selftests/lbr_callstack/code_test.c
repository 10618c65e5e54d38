// SPDX-License-Identifier: GPL-2.0
/* Whole chains through code that the compiler did not write, or that comes and goes. */
#include <dlfcn.h>
#include <elf.h>
#include <sys/auxv.h>
#include <time.h>

#include "lib/harness.h"
#include "shapes.h"

#define PLT_ENTRY_SIZE	16

typedef void (*code_t)(long argument, void *pointer);

/* The code that the workload runs, and what it gets to see. */
static struct {
	struct truth outer;
	struct truth inner;
	code_t entry;
	long argument;
	void *pointer;
} foreign;

/* Called from the place that the foreign code will be, so it has that code's callers. */
static FRAME void stand_in(long argument, void *pointer)
{
	struct truth *outer = &foreign.outer, *inner = &foreign.inner;
	struct truth own;

	truth_trace(&own);
	memcpy(outer->callers, own.callers, own.nr * sizeof(*own.callers));
	outer->nr = own.nr;
	truth_write(outer);
	if (inner->start) {
		memcpy(inner->callers + 1, own.callers, own.nr * sizeof(*own.callers));
		inner->nr = own.nr + 1;
		truth_write(inner);
	}
}

static FRAME void call_often(code_t code, unsigned int times)
{
	while (times--)
		code(foreign.argument, foreign.pointer);
}

static FRAME code_t next_code(void)
{
	return foreign.outer.nr ? foreign.entry : stand_in;
}

static FRAME void call_foreign_code(void)
{
	while (in_phase(0))
		call_often(next_code(), foreign.outer.nr ? 1000 : 1);
}

static void runs_foreign_code(void)
{
	relay(32, 2, call_foreign_code);
}

static void set_range(struct truth *truth, const char *start, const char *end)
{
	truth->start = (uintptr_t)start;
	truth->end = (uintptr_t)end;
}

/* @code is where the shape lies: in its own place, or in a copy. */
static void use_shape(const struct shape *shape, const char *code)
{
	const char *inner = code + (shape->inner - shape->outer);

	foreign.entry = (code_t)code;
	set_range(&foreign.outer, code, inner);
	set_range(&foreign.inner, inner, code + (shape->end - shape->outer));
	foreign.inner.callers[0] = (uintptr_t)code + (shape->return_address - shape->outer);
}

static struct profile *run(struct perf_event_attr attr)
{
	return profile_run(attr, workload_create(runs_foreign_code));
}

static struct profile *run_shape(struct perf_event_attr attr, const struct shape *shape)
{
	use_shape(shape, shape->outer);
	return run(attr);
}

static struct profile *run_generated(struct perf_event_attr attr, const struct shape *shape)
{
	char *code = mmap(NULL, PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (code == MAP_FAILED)
		die("cannot map memory for code");
	memcpy(code, shape->outer, shape->end - shape->outer);
	use_shape(shape, code);
	return run(attr);
}

CALL_GRAPH_FIXTURE(code)

TEST_F(code, hand_written)
{
	EXPECT_TRUE(chains_are_exact(run_shape(self->attr, &shape_hand_written), 2));
}

TEST_F(code, zero_length_call)
{
	EXPECT_TRUE(chains_are_exact(run_shape(self->attr, &shape_zero_length_call), 2));
}

TEST_F(code, pushed_address_as_jump)
{
	EXPECT_TRUE(chains_are_exact(run_shape(self->attr, &shape_return_as_jump), 2));
}

/* In a file's code, only a call can prove a return address, so these chains may be cut. */
TEST_F(code, pushed_address_as_call)
{
	foreign.inner.flags = TRUTH_WITHOUT_CALL;
	EXPECT_TRUE(chains_are_true(run_shape(self->attr, &shape_jump_as_call), 2));
}

TEST_F(code, retpolines)
{
	EXPECT_TRUE(chains_are_exact(run_shape(self->attr, &shape_retpoline), 2));
}

TEST_F(code, generated)
{
	EXPECT_TRUE(chains_are_exact(run_generated(self->attr, &shape_frame_pointers), 2));
}

/* Java's interpreter calls like this. */
TEST_F(code, generated_with_pushed_address)
{
	foreign.inner.flags = TRUTH_WITHOUT_CALL;
	EXPECT_TRUE(chains_are_exact(run_generated(self->attr, &shape_jump_as_call), 2));
}

TEST_F(code, plt)
{
	const char *after_call = shape_plt.return_address;
	int32_t distance;

	memcpy(&distance, after_call - sizeof(distance), sizeof(distance));
	use_shape(&shape_plt, shape_plt.outer);
	set_range(&foreign.inner, after_call + distance, after_call + distance + PLT_ENTRY_SIZE);
	EXPECT_TRUE(chains_are_exact(run(self->attr), 2));
}

TEST_F(code, vdso)
{
	const Elf64_Ehdr *header = (void *)getauxval(AT_SYSINFO_EHDR);
	struct timespec now;

	SKIP_UNLESS(header, "there is no vDSO");
	foreign.entry = dlsym(dlopen("linux-vdso.so.1", RTLD_NOW), "__vdso_clock_gettime");
	ASSERT_NE(foreign.entry, NULL);
	foreign.argument = CLOCK_MONOTONIC;
	foreign.pointer = &now;
	foreign.outer.flags = TRUTH_OPAQUE;
	set_range(&foreign.outer, (char *)header, (char *)header + header->e_shoff);
	EXPECT_TRUE(chains_are_exact(run(self->attr), 1));
}

/* See programs/plugin.S. Phases 0 and 2 run the small one, and phase 1 the large one. */
static FRAME void run_plugins(void)
{
	static const char * const names[] = { "plugin_small.so", "plugin_large.so" };
	void *first_entry = NULL;

	for (int phase = 0; phase < 3; phase++) {
		void *library = dlopen(beside_program(names[phase % 2]), RTLD_NOW);

		if (!library)
			die("%s", dlerror());
		foreign.entry = dlsym(library, "plugin");
		first_entry = first_entry ?: foreign.entry;
		if (foreign.entry != first_entry)
			die("the second library is not where the first was");
		set_range(&foreign.outer, first_entry, dlsym(library, "plugin_end"));
		while (in_phase(phase))
			call_often(next_code(), 1);
		dlclose(library);
	}
}

static void replaces_a_library(void)
{
	relay(32, 2, run_plugins);
}

TEST_F(code, library_replaced)
{
	struct profile *profile = profile_run(self->attr, workload_create(replaces_a_library));

	for (int phase = 0; phase < 3; phase++) {
		if (phase)
			workload_advance();
		profile_forget(profile);
		EXPECT_TRUE(chains_are_exact(profile, 1))
			TH_LOG("in phase %d", phase);
	}
}

SWITCH_FIXTURE(dwarf, true)

static bool is_exact_with_frames_of(const struct shape *shape, long bytes, unsigned int places)
{
	foreign.argument = bytes;
	return chains_are_exact(run_shape(cycles(), shape), places);
}

TEST_F(dwarf, frames_on_other_registers)
{
	EXPECT_TRUE(is_exact_with_frames_of(&shape_frames_on_other_registers, 200, 2));
}

TEST_F(dwarf, frames_by_expressions)
{
	EXPECT_TRUE(is_exact_with_frames_of(&shape_frames_by_expressions, 200, 2));
}

TEST_F(dwarf, return_address_in_register)
{
	EXPECT_TRUE(chains_are_exact(run_shape(cycles(), &shape_return_address_in_register), 2));
}

TEST_F(dwarf, call_to_next_function)
{
	EXPECT_TRUE(chains_are_exact(run_shape(cycles(), &shape_call_to_next_function), 1));
}

int main(int argc, char **argv)
{
	prepare_machine();
	return test_harness_run(argc, argv);
}
