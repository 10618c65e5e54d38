// SPDX-License-Identifier: GPL-2.0
/*
 * Write what an unwinder could read at a sample, as changes since the last one:
 * code, read-only data, the start of writable data (the GOT), and the stack.
 */
#include "qemu/osdep.h"
#include "shadow.h"
#include "truth-format.h"

#define TABLE_ENTRIES		512
#define TOP_SHIFT		39
#define GOT_PAGES		2
#define STACK_MARGIN		(3 * TRUTH_PAGE_SIZE)
#define MAX_FRAME_SIZE		(8 << 20)
/* Where Linux keeps the dirty bit of a page that is not writable. */
#define PG_SAVED_DIRTY_MASK	BIT_ULL(58)

/* By address, the pages that the file has mapped; by page, the contents that it has. */
static GHashTable *mappings, *contents;

struct scan {
	GHashTable *mappings, *stack;
	uint64_t got_end;
};

static void write_content(uint64_t page)
{
	struct truth_content now = { ROUND_DOWN(page, TRUTH_PAGE_SIZE) };
	struct truth_content *known = g_hash_table_lookup(contents, (void *)now.page);

	cpu_physical_memory_read(now.page, now.data, sizeof(now.data));
	if (known && !memcmp(known, &now, sizeof(now)))
		return;
	g_hash_table_insert(contents, (void *)now.page, g_memdup2(&now, sizeof(now)));
	truth_write(TRUTH_CONTENT, &now, sizeof(now));
}

static void visit(struct scan *scan, uint64_t address, uint64_t physical, uint64_t entry)
{
	struct truth_mapping mapping = { address, physical | TRUTH_PRESENT };
	bool executable = !(entry & PG_NX_MASK), writable = entry & PG_RW_MASK;
	bool dirty = entry & (PG_DIRTY_MASK | PG_SAVED_DIRTY_MASK);
	bool is_stack = g_hash_table_contains(scan->stack, (void *)address);
	bool is_new;

	if (!writable)
		scan->got_end = address + (1 + GOT_PAGES) * TRUTH_PAGE_SIZE;
	else if (!executable && !is_stack && address >= scan->got_end)
		return;

	mapping.page |= (executable ? TRUTH_EXECUTABLE : 0) | (writable ? TRUTH_WRITABLE : 0) |
			(dirty ? TRUTH_DIRTY : 0);
	is_new = g_hash_table_lookup(mappings, (void *)address) != (void *)mapping.page;
	if (is_new || writable || (executable && dirty))
		write_content(physical);
	if (is_new)
		truth_write(TRUTH_MAPPING, &mapping, sizeof(mapping));
	g_hash_table_insert(scan->mappings, (void *)address, (void *)mapping.page);
}

static void walk(struct scan *scan, uint64_t table, int shift, uint64_t base)
{
	uint64_t entries[TABLE_ENTRIES];

	cpu_physical_memory_read(table & PG_ADDRESS_MASK, entries, sizeof(entries));
	for (uint64_t i = 0; i < (shift == TOP_SHIFT ? TABLE_ENTRIES / 2 : TABLE_ENTRIES); i++) {
		uint64_t entry = entries[i], address = base + (i << shift);
		uint64_t physical = ROUND_DOWN(entry & PG_ADDRESS_MASK, BIT_ULL(shift));

		if (!(entry & PG_PRESENT_MASK) || !(entry & PG_USER_MASK))
			continue;
		if (shift > TARGET_PAGE_BITS && !(entry & PG_PSE_MASK))
			walk(scan, entry, shift - 9, address);
		else
			for (uint64_t at = 0; at < BIT_ULL(shift); at += TRUTH_PAGE_SIZE)
				visit(scan, address + at, physical + at, entry);
	}
}

static void add_stack(GHashTable *stack, uint64_t low, uint64_t high)
{
	low = high - low < MAX_FRAME_SIZE ? low : high;
	for (uint64_t at = low - STACK_MARGIN; at <= high + STACK_MARGIN; at += TRUTH_PAGE_SIZE)
		g_hash_table_add(stack, (void *)ROUND_DOWN(at, TRUTH_PAGE_SIZE));
}

static void write_if_gone(void *address, void *page, void *remaining)
{
	struct truth_mapping mapping = { (uint64_t)address };

	if (!g_hash_table_contains(remaining, address))
		truth_write(TRUTH_MAPPING, &mapping, sizeof(mapping));
}

void truth_write_memory(CPUX86State *env)
{
	struct scan scan = { g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL) };
	const struct shadow_thread *thread = shadow_of(env);
	uint64_t low = thread->left_sp ?: env->regs[R_ESP];

	if (!mappings) {
		mappings = g_hash_table_new(NULL, NULL);
		contents = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	}
	add_stack(scan.stack, env->regs[R_ESP], env->regs[R_ESP]);
	for (const struct shadow_frame *frame = thread->top; frame; frame = frame->caller) {
		add_stack(scan.stack, low, frame->slot);
		low = frame->left_sp ?: frame->slot;
	}

	walk(&scan, env->cr[3], TOP_SHIFT, 0);
	g_hash_table_foreach(mappings, write_if_gone, scan.mappings);
	g_hash_table_destroy(mappings);
	g_hash_table_destroy(scan.stack);
	mappings = scan.mappings;
}
