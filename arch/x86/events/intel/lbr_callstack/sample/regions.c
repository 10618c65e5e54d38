// SPDX-License-Identifier: GPL-2.0
/* From an address to its file and table: by the list of mappings, or by its page. */
#include <linux/mm.h>

#include "files/loader.h"
#include "files/mappings.h"
#include "files/records.h"
#include "sample/regions.h"

/* Instructions, for the budget. */
#define FILE_COST	260
#define LIST_COST	200
#define PAGE_CACHE_COST	450

/* A sample notes a table's use no more often than this, since all CPUs share it. */
#define USE_GRAIN	(HZ / 8)

/* So many samples in a row pay for the worker's listing of a process's mappings. */
#define WORTH_A_LIST	16

static __always_inline void note_use(struct lbr_cs_record *record)
{
	if (jiffies - READ_ONCE(record->used) > USE_GRAIN)
		WRITE_ONCE(record->used, jiffies);
}

static __always_inline void describe_file(struct lbr_cs_met_file *file,
					  struct lbr_cs_record *record,
					  const struct lbr_cs_stamp *stamp, u64 address)
{
	struct lbr_cs_held_table *held;
	u8 state;

	*file = (struct lbr_cs_met_file){ .kind = LBR_CS_REGION_UNREAD_FILE };
	if (!record || lbr_cs_record_is_due(record))
		lbr_cs_want_table(stamp, address);
	if (!record)
		return;

	/* Pairs with the release in lbr_cs_end_read(). */
	state = smp_load_acquire(&record->state);
	held = rcu_dereference_raw(record->table);
	file->table = held ? &held->table : NULL;
	file->id = record->id;
	/* After a failed read or an eviction, no table is on its way. */
	if (state == LBR_CS_READ || state == LBR_CS_UNREAD)
		file->kind = LBR_CS_REGION_FILE;
	note_use(record);
}

/* @mapping is that of a page which is mapped at @address. */
static const struct lbr_cs_met_file *meet_file(struct lbr_cs_memory *memory,
					       struct address_space *mapping, u64 address)
{
	struct lbr_cs_met_file *file = &memory->files[memory->nr_files++ % LBR_CS_RECENT_FILES];
	struct lbr_cs_stamp stamp;

	memory->budget -= FILE_COST;
	/* Some runtimes write their code through a second mapping. */
	if (mapping_writably_mapped(mapping)) {
		*file = (struct lbr_cs_met_file){ .kind = LBR_CS_REGION_GENERATED };
	} else {
		stamp = lbr_cs_stamp(mapping->host);
		describe_file(file, lbr_cs_find_record(&stamp), &stamp, address);
	}
	file->mapping = mapping;
	return file;
}

static void set_file(struct lbr_cs_region *region, const struct lbr_cs_met_file *file, u64 offset)
{
	region->bias = region->start - offset;
	region->table = file->table;
	region->file = file->id;
	region->kind = file->kind;
}

/* The list holds no inode, so only a record shows that this one is alive and unchanged. */
static struct lbr_cs_record *listed_record(const struct lbr_cs_mapping *mapping)
{
	struct lbr_cs_record *record = lbr_cs_find_record(&mapping->stamp);

	return record && lbr_cs_stamp_holds(&record->stamp) ? record : NULL;
}

/* For an absent page, or an anonymous one, which may be a private copy as under a uprobe. */
static noinline void find_in_list(struct lbr_cs_memory *memory, u64 address, bool anonymous)
{
	struct lbr_cs_region *region = &memory->region;
	const struct lbr_cs_mapping *mapping;
	struct lbr_cs_met_file file;

	memory->budget -= LIST_COST;
	mapping = lbr_cs_find_mapping(memory->list, address);
	if (mapping) {
		memory->budget -= FILE_COST;
		describe_file(&file, listed_record(mapping), &mapping->stamp, address);
		/* A forked child's callers would otherwise each pay for all this. */
		if (!anonymous) {
			region->start = mapping->start;
			region->size = mapping->end - mapping->start;
		}
		set_file(region, &file, mapping->offset + region->start - mapping->start);
	} else if (memory->changes) {
		lbr_cs_want_mappings(memory->changes);
		region->kind = anonymous ? LBR_CS_REGION_ANONYMOUS : LBR_CS_REGION_UNKNOWN;
	} else if (anonymous) {
		region->kind = LBR_CS_REGION_GENERATED;
	}
}

static void find_by_page(struct lbr_cs_memory *memory, u64 address,
			 const struct lbr_cs_user_page *page)
{
	struct folio *folio = page_folio(pfn_to_page(page->pfn));
	struct address_space *mapping = READ_ONCE(folio->mapping);
	pgoff_t index = READ_ONCE(folio->index) + (page->pfn - folio_pfn(folio));
	bool anonymous = folio_test_anon(folio);

	/* A page that is still mapped keeps its inode alive, and RCU does from then on. */
	if (!lbr_cs_page_stayed(page))
		return;
	if (anonymous)
		find_in_list(memory, address, true);
	else if (mapping && IS_ALIGNED((unsigned long)mapping, sizeof(long)))
		set_file(&memory->region,
			 lbr_cs_met_file(memory, mapping) ?: meet_file(memory, mapping, address),
			 PFN_PHYS(index));
	else
		memory->region.kind = LBR_CS_REGION_SPECIAL;
}

static noinline const struct lbr_cs_region *find_page(struct lbr_cs_memory *memory, u64 address)
{
	struct lbr_cs_region *region = &memory->region;
	struct lbr_cs_user_page page;

	*region = (struct lbr_cs_region){ address & PAGE_MASK, PAGE_SIZE };
	lbr_cs_mapped_page(memory, address, false, &page);
	if (likely(page.flags & LBR_CS_PAGE_EXECUTABLE))
		find_by_page(memory, address, &page);
	else if (!page.flags && address < TASK_SIZE_MAX)
		find_in_list(memory, address, false);
	return region;
}

/* Without the hook for mremap(), a listed file might have been replaced unseen. */
static noinline const struct lbr_cs_region *find_mapping(struct lbr_cs_memory *memory, u64 address)
{
	const struct lbr_cs_mapping *mapping = lbr_cs_find_mapping(memory->list, address);
	struct lbr_cs_record *record = mapping ? listed_record(mapping) : NULL;
	struct lbr_cs_held_table *held = record ? rcu_dereference_raw(record->table) : NULL;
	struct lbr_cs_region *region;

	memory->budget -= LIST_COST + FILE_COST;
	if (!held || !IS_ENABLED(CONFIG_USERFAULTFD))
		return find_page(memory, address);
	note_use(record);
	region = &memory->mappings[memory->nr_mappings++ % LBR_CS_RECENT_MAPPINGS];
	region->start = mapping->start;
	region->size = mapping->end - mapping->start;
	region->bias = mapping->start - mapping->offset;
	region->table = &held->table;
	region->file = record->id;
	region->kind = LBR_CS_REGION_FILE;
	return region;
}

const struct lbr_cs_region *lbr_cs_region(struct lbr_cs_memory *memory, u64 address)
{
	unsigned int i;

	if (address - memory->region.start < memory->region.size)
		return &memory->region;
	if (!memory->list)
		return find_page(memory, address);
#pragma GCC unroll 8
	for (i = 0; i < LBR_CS_RECENT_MAPPINGS; i++)
		if (address - memory->mappings[i].start < memory->mappings[i].size)
			return &memory->mappings[i];
	return find_mapping(memory, address);
}

void lbr_cs_regions_open(struct lbr_cs_memory *memory)
{
	struct mm_struct *mm = memory->mm;
	unsigned int i;

	memory->region.size = 0;
	memory->nr_files = 0;
	memory->nr_mappings = 0;
#pragma GCC unroll 8
	for (i = 0; i < LBR_CS_RECENT_FILES; i++)
		memory->files[i].mapping = LBR_CS_NO_MAPPING;
#pragma GCC unroll 8
	for (i = 0; i < LBR_CS_RECENT_MAPPINGS; i++)
		memory->mappings[i].size = 0;

	memory->list = lbr_cs_mappings_of(mm, &memory->changes);
	if (!memory->changes)
		return;
	memory->streak = memory->space == mm->context.ctx_id ? memory->streak + 1 : 1;
	memory->space = mm->context.ctx_id;
	if (memory->streak % WORTH_A_LIST == 0 && lbr_cs_is_quick_to_list(mm))
		lbr_cs_want_mappings(memory->changes);
}

void lbr_cs_absent_page(struct lbr_cs_memory *memory, u64 address, struct lbr_cs_user_page *page)
{
	const struct lbr_cs_mapping *mapping = lbr_cs_find_mapping(memory->list, address);

	memory->budget -= LIST_COST;
	if (!mapping)
		return;
	memory->budget -= FILE_COST + PAGE_CACHE_COST;
	if (listed_record(mapping))
		lbr_cs_find_cached_page(mapping->stamp.inode,
					PHYS_PFN(mapping->offset + address - mapping->start), page);
	else
		lbr_cs_want_table(&mapping->stamp, address);
}
