/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints that say where each frame of a chain came from, and why the chain ended. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM lbr_callstack

#if !defined(LBR_CS_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define LBR_CS_TRACE_H

#include <linux/tracepoint.h>

#include "unwind/unwind.h"

TRACE_DEFINE_ENUM(LBR_CS_TABLE);
TRACE_DEFINE_ENUM(LBR_CS_KERNEL);
TRACE_DEFINE_ENUM(LBR_CS_PATTERN);
TRACE_DEFINE_ENUM(LBR_CS_RETURN_PATH);
TRACE_DEFINE_ENUM(LBR_CS_ENTRY_PATH);
TRACE_DEFINE_ENUM(LBR_CS_EPILOGUE);
TRACE_DEFINE_ENUM(LBR_CS_PROLOGUE);
TRACE_DEFINE_ENUM(LBR_CS_LIKELY_PROLOGUE);
TRACE_DEFINE_ENUM(LBR_CS_RING);
TRACE_DEFINE_ENUM(LBR_CS_RBP);
TRACE_DEFINE_ENUM(LBR_CS_ABI);
TRACE_DEFINE_ENUM(LBR_CS_NEAREST);
TRACE_DEFINE_ENUM(LBR_CS_THIS_STACK);
TRACE_DEFINE_ENUM(LBR_CS_CACHED);
TRACE_DEFINE_ENUM(LBR_CS_WHOLE);
TRACE_DEFINE_ENUM(LBR_CS_CUT_TOO_DEEP);
TRACE_DEFINE_ENUM(LBR_CS_CUT_NO_RULE);
TRACE_DEFINE_ENUM(LBR_CS_CUT_MISSING_PAGE);
TRACE_DEFINE_ENUM(LBR_CS_CUT_BAD_STACK);
TRACE_DEFINE_ENUM(LBR_CS_CUT_LOW_ADDRESS);
TRACE_DEFINE_ENUM(LBR_CS_CUT_BUDGET);
TRACE_DEFINE_ENUM(LBR_CS_CUT_NO_CONTEXT);

TRACE_EVENT(lbr_callstack_frame,
	    TP_PROTO(unsigned int index, u64 ip, u64 sp, const char *method, u16 evidence),
	    TP_ARGS(index, ip, sp, method, evidence),
	    TP_STRUCT__entry(__field(u64, ip)
			     __field(u64, sp)
			     __field(u16, index)
			     __field(u16, evidence)
			     __array(char, method, 20)),
	    TP_fast_assign(__entry->ip = ip;
			   __entry->sp = sp;
			   __entry->index = index;
			   __entry->evidence = evidence;
			   strscpy_pad(__entry->method, method, sizeof(__entry->method));),
	    TP_printk("index=%u ip=0x%llx sp=0x%llx method=%s evidence=%s",
		      __entry->index, __entry->ip, __entry->sp, __entry->method,
		      __print_flags(__entry->evidence, "|",
				    { LBR_CS_TABLE, "table" },
				    { LBR_CS_KERNEL, "kernel" },
				    { LBR_CS_PATTERN, "pattern" },
				    { LBR_CS_RETURN_PATH, "return_path" },
				    { LBR_CS_ENTRY_PATH, "entry_path" },
				    { LBR_CS_EPILOGUE, "epilogue" },
				    { LBR_CS_PROLOGUE, "prologue" },
				    { LBR_CS_LIKELY_PROLOGUE, "likely_prologue" },
				    { LBR_CS_RING, "ring" },
				    { LBR_CS_RBP, "rbp" },
				    { LBR_CS_ABI, "abi" },
				    { LBR_CS_NEAREST, "nearest" },
				    { LBR_CS_THIS_STACK, "this_stack" },
				    { LBR_CS_CACHED, "cached" })));

TRACE_EVENT(lbr_callstack_chain,
	    TP_PROTO(const struct lbr_cs_sample *sample, const struct lbr_cs_chain *chain),
	    TP_ARGS(sample, chain),
	    TP_STRUCT__entry(__field(u64, ip)
			     __field(u64, last_ip)
			     __field(int, budget_left)
			     __field(u16, established)
			     __field(u16, by_frame_pointer)
			     __field(u8, end)),
	    TP_fast_assign(__entry->ip = sample->ip;
			   __entry->last_ip = chain->nr ? chain->ip[chain->nr - 1] : 0;
			   __entry->budget_left = *sample->budget;
			   __entry->established = chain->nr;
			   __entry->by_frame_pointer = max(chain->length - chain->nr, 1U) - 1;
			   __entry->end = chain->end;),
	    TP_printk("ip=%#llx last_ip=%#llx established=%u by_frame_pointer=%u end=%s budget_left=%d",
		      __entry->ip, __entry->last_ip, __entry->established,
		      __entry->by_frame_pointer,
		      __print_symbolic(__entry->end,
				       { LBR_CS_WHOLE, "whole" },
				       { LBR_CS_CUT_TOO_DEEP, "too_deep" },
				       { LBR_CS_CUT_NO_RULE, "no_rule" },
				       { LBR_CS_CUT_MISSING_PAGE, "missing_page" },
				       { LBR_CS_CUT_BAD_STACK, "bad_stack" },
				       { LBR_CS_CUT_LOW_ADDRESS, "low_address" },
				       { LBR_CS_CUT_BUDGET, "budget" },
				       { LBR_CS_CUT_NO_CONTEXT, "no_context" }),
		      __entry->budget_left));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH sample
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
