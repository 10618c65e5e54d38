// SPDX-License-Identifier: GPL-2.0
/*
 * From an address to its file and table. The process's list of mappings names the file. Where
 * the list is missing or incomplete, or the code is generated, the page at the address tells.
 */
#include <linux/mm.h>

#include "files/code_files.h"
#include "files/loader.h"
#include "sample/regions.h"

/* Instructions, for the budget. */
#define FILE_COST	260
#define LIST_COST	200
#define PAGE_CACHE_COST	450

/* Without the hook for mremap(), a listed file might have been replaced unseen. */
#define LIST_OVERRULES_PAGES	IS_ENABLED(CONFIG_USERFAULTFD)

/* The loader takes one request for a process at a time. */
static noinline void ask_loader(struct lbr_cs_memory *memory, u64 address)
{
	if (!memory->has_asked)
		lbr_cs_ask_about(memory->task, memory->mm, address);
	memory->has_asked = true;
}

static __always_inline const struct lbr_cs_mapping *find_mapping(struct lbr_cs_memory *memory,
								 u64 address)
{
	const struct lbr_cs_mappings *list = memory->list;
	const struct lbr_cs_mapping *mapping;

	memory->budget -= LIST_COST;
	mapping = list ? lbr_cs_mapping_above(list->at, list->count, address) : NULL;
	return mapping && mapping->start <= address ? mapping : NULL;
}

/* A list holds no inode, so only its file shows that it is still alive. */
static __always_inline struct lbr_cs_code_file *listed_file(struct lbr_cs_memory *memory,
							    const struct lbr_cs_mapping *mapping)
{
	struct lbr_cs_code_file *file = lbr_cs_find_code_file(mapping->inode);

	memory->budget -= FILE_COST;
	return file && file->tag == mapping->tag ? file : NULL;
}

static noinline u8 kind_without_contents(struct lbr_cs_memory *memory,
					 const struct lbr_cs_code_file *file, u64 address)
{
	if (!file || lbr_cs_read_is_due(file)) {
		ask_loader(memory, address);
		return LBR_CS_REGION_UNREAD_FILE;
	}
	/* Some runtimes write their code through a second mapping. */
	if (mapping_writably_mapped(file->inode->i_mapping))
		return LBR_CS_REGION_GENERATED;
	/* During a back-off, no table is on its way. */
	return READ_ONCE(file->queued) ? LBR_CS_REGION_UNREAD_FILE : LBR_CS_REGION_FILE;
}

/* Every way to a table ends here. @file may be NULL, and @region lies at @offset in it. */
static __always_inline void set_file(struct lbr_cs_memory *memory, struct lbr_cs_region *region,
				     struct lbr_cs_code_file *file, u64 offset)
{
	const struct lbr_cs_contents *contents = file ? lbr_cs_current_contents(file) : NULL;

	region->bias = region->start - offset;
	if (likely(contents)) {
		lbr_cs_note_use(&file->used);
		region->table = contents->table.count ? &contents->table : NULL;
		region->file = contents->id;
		region->kind = LBR_CS_REGION_FILE;
	} else {
		region->kind = kind_without_contents(memory, file, region->start);
	}
}

/* For an absent page, or an anonymous one, which may be a private copy as under a uprobe. */
static void describe_without_page(struct lbr_cs_memory *memory, struct lbr_cs_region *region,
				  const struct lbr_cs_mapping *mapping, bool is_anonymous)
{
	if (mapping)
		set_file(memory, region, listed_file(memory, mapping),
			 mapping->offset + region->start - mapping->start);
	else if (!memory->list_is_complete)
		region->kind = is_anonymous ? LBR_CS_REGION_ANONYMOUS : LBR_CS_REGION_UNKNOWN;
	else if (is_anonymous)
		region->kind = LBR_CS_REGION_GENERATED;
}

static void describe_code_page(struct lbr_cs_memory *memory, struct lbr_cs_region *region,
			       const struct lbr_cs_mapping *mapping,
			       const struct lbr_cs_user_page *page)
{
	struct folio *folio = page_folio(pfn_to_page(page->pfn));
	struct address_space *page_cache = READ_ONCE(folio->mapping);
	pgoff_t index = READ_ONCE(folio->index) + (page->pfn - folio_pfn(folio));
	bool is_anonymous = folio_test_anon(folio);

	/* A page that is still mapped keeps its inode alive, and RCU does from then on. */
	if (!lbr_cs_page_stayed(page))
		return;
	if (is_anonymous) {
		describe_without_page(memory, region, mapping, true);
	} else if (page_cache && IS_ALIGNED((unsigned long)page_cache, sizeof(long))) {
		memory->budget -= FILE_COST;
		set_file(memory, region, lbr_cs_find_code_file(page_cache->host), PFN_PHYS(index));
	} else {
		region->kind = LBR_CS_REGION_SPECIAL;
	}
}

static noinline void describe_page(struct lbr_cs_memory *memory, struct lbr_cs_region *region,
				   const struct lbr_cs_mapping *mapping, u64 address)
{
	struct lbr_cs_user_page page;

	*region = (struct lbr_cs_region){ address & PAGE_MASK, PAGE_SIZE };
	if (!region->start || address >= TASK_SIZE_MAX)
		return;
	lbr_cs_mapped_page(memory, address, false, &page);
	if (page.flags & LBR_CS_PAGE_EXECUTABLE)
		describe_code_page(memory, region, mapping, &page);
	else if (!page.flags)
		describe_without_page(memory, region, mapping, false);
	if (!memory->list_is_complete)
		ask_loader(memory, address);
}

static noinline const struct lbr_cs_region *find_region(struct lbr_cs_memory *memory, u64 address)
{
	const struct lbr_cs_mapping *mapping = find_mapping(memory, address);
	struct lbr_cs_code_file *file = mapping ? listed_file(memory, mapping) : NULL;
	struct lbr_cs_region *region = &memory->regions[0];

	/* A search of the stack asks about many single pages, which must not push out the files. */
	if (!file || !LIST_OVERRULES_PAGES) {
		describe_page(memory, region, mapping, address);
		return region;
	}
	region += 1 + memory->nr_listed_regions++ % (LBR_CS_RECENT_REGIONS - 1);
	*region = (struct lbr_cs_region){ mapping->start, mapping->end - mapping->start };
	set_file(memory, region, file, mapping->offset);
	return region;
}

const struct lbr_cs_region *lbr_cs_region(struct lbr_cs_memory *memory, u64 address)
{
	unsigned int i;

#pragma GCC unroll 8
	for (i = 0; i < LBR_CS_RECENT_REGIONS; i++)
		if (address - memory->regions[i].start < memory->regions[i].size)
			return &memory->regions[i];
	return find_region(memory, address);
}

void lbr_cs_absent_page(struct lbr_cs_memory *memory, u64 address, struct lbr_cs_user_page *page)
{
	const struct lbr_cs_mapping *mapping = find_mapping(memory, address);
	const struct lbr_cs_code_file *file = mapping ? listed_file(memory, mapping) : NULL;

	if (file) {
		memory->budget -= PAGE_CACHE_COST;
		lbr_cs_find_cached_page(file->inode,
					PHYS_PFN(mapping->offset + address - mapping->start), page);
	} else if (mapping) {
		ask_loader(memory, address);
	}
}
