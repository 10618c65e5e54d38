/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The model's state for one CPU. Only that CPU's thread touches it, except
 * where a comment says otherwise.
 */
#ifndef LAB_PMU_PMU_H
#define LAB_PMU_PMU_H

#include "cpu.h"

#include "config.h"
#include "shadow-thread.h"

#define LAB_NEVER		(INT64_MAX / 2)
#define LAB_MAX_DEPTH		32
#define LAB_MAX_GENERAL		8
#define LAB_FIRST_FIXED		32
#define LAB_MAX_FIXED		4
#define LAB_MAX_COUNTERS	(LAB_FIRST_FIXED + LAB_MAX_FIXED)
#define LAB_COUNTER_MASK	MAKE_64BIT_MASK(0, 48)
#define LAB_COUNTED_MSRS	0x2000
#define LAB_LINE_SIZE		64

#define DEBUGCTL_LBR		BIT_ULL(0)
#define DEBUGCTL_FREEZE_LBR	BIT_ULL(11)
#define DEBUGCTL_FREEZE_PMU	BIT_ULL(12)
#define STATUS_LBR_FROZEN	BIT_ULL(58)
#define STATUS_PMU_FROZEN	BIT_ULL(59)
#define STATUS_PEBS		BIT_ULL(62)
#define LBR_CTL_ENABLE		BIT_ULL(0)

/* Run the statement that follows with "n" set to each counter in @mask. */
#define for_each_counter(mask) \
	for (uint64_t left = (mask), n; n = ctz64(left), left; left &= left - 1)

/* The first six are numbered as Architectural LBR's types and filter bits are. */
enum lab_branch {
	LAB_CONDITIONAL,
	LAB_INDIRECT_JUMP,
	LAB_DIRECT_JUMP,
	LAB_INDIRECT_CALL,
	LAB_DIRECT_CALL,
	LAB_RETURN,
	LAB_FAR,
	LAB_ZERO_LENGTH_CALL,
	LAB_STACK_LOAD,		/* no branch: a MOV or LEA to RSP, from its old value to the new */
	LAB_POP_TO_MEMORY,	/* no branch either: from the new RSP to the word's new place */
	LAB_FRAME_LINK,		/* nor this: a MOV of RSP to RBP, from RBP's old value to the new */
};

enum lab_access { LAB_NOT_OURS, LAB_DONE, LAB_FAULT };

struct lab_entry {
	uint64_t from, to, info;
};

/* Architectural LBR's entry N is the Nth below @tos, so both kinds share one ring. */
struct lab_lbr {
	struct lab_entry entries[LAB_MAX_DEPTH];
	unsigned int tos, depth;
	uint64_t filter;	/* LBR_SELECT or LBR_CTL */
	uint32_t recorded;	/* the kinds of branch that it takes right now */
	int64_t last_branch;
};

/* Counters are numbered as the bits of GLOBAL_CTRL are. */
struct lab_counters {
	uint64_t value[LAB_MAX_COUNTERS];
	uint64_t select[LAB_MAX_GENERAL];
	uint64_t fixed_ctrl, global_ctrl, status;
	uint64_t running;
};

struct lab_pebs {
	uint64_t enable, data_cfg, ds_area;
	uint64_t armed;		/* overflowed, and waiting for one more instruction */
	uint64_t event_ip;
	int64_t interrupt_at;
};

/* The longest has the basic, memory, register and XMM groups, and the whole ring. */
struct lab_pebs_record {
	uint64_t words[4 + 4 + 18 + 32 + 3 * LAB_MAX_DEPTH];
	unsigned int length;
};

struct lab_tripwire {
	bool armed;
	uint64_t passes;
	uint32_t delay, fired;
	int64_t interrupt_at;
};

/* Other CPUs read this once they see @waiting. */
struct lab_monitor {
	bool waiting, masked_interrupts_wake;
	const void *line;
	uint8_t copy[LAB_LINE_SIZE];
};

struct lab_accesses {
	uint32_t reads, writes;
};

/* The NMIs that interrupted user mode. Each lasts until the CPU is back there. */
struct lab_nmis {
	bool running;
	int64_t began, instructions;
	uint32_t count;
};

struct lab_pmu {
	CPUX86State *env;
	bool user;		/* the ring that instructions now count for */
	int64_t deadline;	/* the time, in instructions, when the budget ends */
	int64_t counted;	/* the time that the counters have reached */
	uint64_t interrupted_ip, interrupted_sp;
	uint64_t debugctl, xss;
	struct lab_counters counters;
	struct lab_pebs pebs;
	struct lab_lbr lbr;
	struct lab_tripwire tripwire;
	struct lab_nmis nmis;
	struct lab_monitor monitor;
	struct shadow_thread shadow;
	struct lab_accesses msr_accesses[LAB_COUNTED_MSRS], xsaves_accesses;
};

static inline int64_t lab_now(const struct lab_pmu *pmu)
{
	return pmu->deadline - pmu->env->lab.budget;
}

static inline unsigned int lab_version(void)
{
	return lab_config.leaf_a_eax & 0xff;
}

static inline bool lab_is_amd(void)
{
	return lab_config.amd_counters;
}

static inline bool lab_pebs_is_adaptive(void)
{
	return lab_config.pebs_format >= 4;
}

/* A hybrid CPU's cores alternate, so that a guest with two has both types. */
static inline bool lab_is_atom(const struct lab_pmu *pmu)
{
	return lab_config.hybrid && env_cpu(pmu->env)->cpu_index % 2;
}

/* clock.c. A change to what counts or records goes between these two. */
void lab_catch_up(struct lab_pmu *pmu);
void lab_plan(struct lab_pmu *pmu);

/* counters.c */
uint64_t lab_counters_present(const struct lab_pmu *pmu);
bool lab_counter_is_adaptive(const struct lab_counters *counters, unsigned int n);
int64_t lab_counters_plan(struct lab_pmu *pmu);
void lab_counters_advance(struct lab_pmu *pmu, int64_t instructions);
uint64_t lab_counters_interrupting(const struct lab_pmu *pmu);
void lab_raise_pmi(struct lab_pmu *pmu, uint64_t status);
enum lab_access lab_counters_msr(struct lab_pmu *pmu, uint32_t msr, uint64_t *value, bool write);

/* lbr.c */
uint32_t lab_lbr_plan(struct lab_pmu *pmu);
void lab_lbr_branch(struct lab_pmu *pmu, enum lab_branch kind, uint64_t from, uint64_t to);
void lab_lbr_far_branch(struct lab_pmu *pmu, uint64_t from, bool from_user);
struct lab_entry *lab_lbr_newest(struct lab_lbr *lbr, unsigned int age);
void lab_lbr_clear(struct lab_lbr *lbr);
void lab_lbr_disable(struct lab_pmu *pmu);
void lab_lbr_freeze(struct lab_pmu *pmu);

/* lbr-msr.c */
enum lab_access lab_lbr_msr(struct lab_pmu *pmu, uint32_t msr, uint64_t *value, bool write);

/* msr.c */
enum lab_access lab_register(uint64_t *reg, uint64_t valid, uint64_t *value, bool write);
enum lab_access lab_control(struct lab_pmu *pmu, uint64_t *reg, uint64_t valid, uint64_t *value,
			    bool write);
struct lab_accesses lab_count_accesses(const struct lab_pmu *pmu, uint32_t first, uint32_t last);

/* pebs.c */
void lab_pebs_catch_up(struct lab_pmu *pmu);
enum lab_access lab_pebs_msr(struct lab_pmu *pmu, uint32_t msr, uint64_t *value, bool write);

/* pebs-record.c */
void lab_pebs_fill(struct lab_pebs_record *record, struct lab_pmu *pmu, unsigned int n);

/* power.c */
void lab_wake_monitors(void);

/* tripwire.c. All CPUs share the address, since they share translated code. */
extern uint64_t lab_tripwire_address;
uint32_t lab_tripwire_arm(struct lab_pmu *pmu, uint64_t address, uint32_t delay, uint32_t passes);
void lab_tripwire_catch_up(struct lab_pmu *pmu);

#endif
