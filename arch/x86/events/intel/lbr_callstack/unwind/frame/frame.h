/* SPDX-License-Identifier: GPL-2.0 */
/* The state of one sample's unwinding. */
#ifndef LBR_CS_UNWIND_SCRATCH_H
#define LBR_CS_UNWIND_SCRATCH_H

#include <linux/types.h>

#include "unwind/code/learned.h"
#include "unwind/x86/flow.h"
#include "unwind/x86/reader.h"

/* A kept register. A saved one is read only if a rule turns out to need it. */
struct lbr_cs_lazy {
	u64 word;
	enum { LBR_CS_HELD_VALUE, LBR_CS_HELD_ADDRESS, LBR_CS_HELD_NOTHING } held;
};

/**
 * struct lbr_cs_frame - one function's activation
 * @ip: where it will go on
 * @sp: its stack pointer there
 * @slot: where @ip was read from
 * @kept: its kept registers
 * @interrupted: no call lies before @ip
 * @cached: whether the cache knew @key
 * @regs: all its registers, if a sample or a signal caught it; else NULL
 * @key: for its rule
 * @rule: the rule, if @cached
 */
struct lbr_cs_frame {
	u64 ip;
	u64 sp;
	u64 slot;
	struct lbr_cs_lazy kept[LBR_CS_NR_KEPT];
	bool interrupted;
	bool cached;
	const u64 *regs;
	struct lbr_cs_key key;
	struct lbr_cs_rule rule;
};

/**
 * struct lbr_cs_witness - how far the chain has come in the ring
 * @next: the entry that should be the current frame's
 * @end: behind the oldest entry
 * @in_step: the hop into the current frame matched the entry before @next
 */
struct lbr_cs_witness {
	const struct lbr_cs_call *next, *end;
	bool in_step;
};

#define LBR_CS_RECENT_BITS	8

/**
 * struct lbr_cs_recent - a return address that this CPU has lately found in the cache
 * @ip: the address
 * @slot: where it lay
 * @space: in which address space
 * @sample: in which sample
 * @rule: its rule
 */
struct lbr_cs_recent {
	u64 ip;
	u64 slot;
	u64 space;
	u64 sample;
	struct lbr_cs_rule rule;
};

/**
 * struct lbr_cs_scratch - everything that the steps share
 * @cache: the rules
 * @sample: what is being unwound
 * @frame: the frame whose caller is wanted
 * @caller: the candidate from the last hop
 * @frames: storage for those two
 * @ring: the position in the ring
 * @callee_stuck: the function that @frame called seems unable to return
 * @by_frame_record: @frame is unreadable, but a frame record nearby led to it
 * @hidden: @caller is where a jump goes, and no frame of the chain
 * @tentative: @caller counts only once a later hop is proved
 * @stack_switches: hops that went down the stack
 * @scan_budget: stack words that may still be examined
 * @samples: counts samples, so that some work is done only now and then
 * @signal_regs: the registers from the last signal frame
 * @code: the reader of code
 * @recent: see plain.c
 * @to_exit: the walk from the frame's address to a return
 * @from_entry: the walk from a function's entry to the frame's address
 */
struct lbr_cs_scratch {
	struct lbr_cs_cache *cache;
	const struct lbr_cs_sample *sample;
	struct lbr_cs_frame *frame, *caller;
	struct lbr_cs_frame frames[2];
	struct lbr_cs_witness ring;
	bool callee_stuck, by_frame_record;
	bool hidden, tentative;
	unsigned int stack_switches;
	int scan_budget;
	u64 samples;
	u64 signal_regs[LBR_CS_NR_REGS];
	struct lbr_cs_code code;
	struct lbr_cs_recent recent[1 << LBR_CS_RECENT_BITS];
	struct lbr_cs_flow to_exit, from_entry;
};

#endif
