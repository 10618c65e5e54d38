// SPDX-License-Identifier: GPL-2.0
/* The way from an address to its table, with the real cache of files, and a fake address space. */
#include <kunit/test.h>

#include "files/code_files.h"
#include "files/loader.h"
#include "sample/regions.h"

#define CODE		0x400000ULL
#define CODE_SIZE	(4 * PAGE_SIZE)
#define CODE_OFFSET	(7 * PAGE_SIZE)

enum page_kind { ABSENT, DATA, ANONYMOUS, OF_THE_FILE };

/* The cases run one at a time. */
static struct world {
	struct lbr_cs_memory memory;
	struct file_system_type type;
	struct super_block sb;
	struct inode inode;
	struct lbr_cs_mappings *list;
	struct folio *folio;
	enum page_kind page;
	unsigned int requests;
	unsigned long quota_used;
} *world;

void lbr_cs_ask_about(struct task_struct *task, struct mm_struct *mm, u64 address)
{
	world->requests++;
}

void lbr_cs_find_ptes(struct mm_struct *mm, u64 address, struct lbr_cs_ptes *ptes)
{
}

bool lbr_cs_page_tables_stay(struct mm_struct *mm, u64 address)
{
	return true;
}

void lbr_cs_find_cached_page(struct inode *inode, pgoff_t index, struct lbr_cs_user_page *page)
{
}

void lbr_cs_find_mapped_page(const struct lbr_cs_ptes *ptes, u64 address,
			     struct lbr_cs_user_page *page)
{
	static const unsigned long pte;
	/* The lowest bit of a folio's mapping marks it as anonymous. */
	unsigned long mapping = (unsigned long)world->inode.i_mapping | (world->page == ANONYMOUS);

	world->folio->mapping = (struct address_space *)mapping;
	world->folio->index = PHYS_PFN(CODE_OFFSET + address - CODE);
	*page = (struct lbr_cs_user_page){ folio_pfn(world->folio), 0, &pte, pte };
	if (world->page != ABSENT)
		page->flags = LBR_CS_PAGE_PRESENT |
			      (world->page == DATA ? 0 : LBR_CS_PAGE_EXECUTABLE);
}

unsigned long lbr_cs_quota_used(void)
{
	return world->quota_used;
}

void *lbr_cs_quota_alloc(size_t size, enum lbr_cs_urgency urgency, size_t *bytes)
{
	*bytes += size;
	world->quota_used += size;
	return kzalloc(size, GFP_ATOMIC);
}

void lbr_cs_quota_release(size_t bytes)
{
	world->quota_used -= bytes;
}

void lbr_cs_sweep_soon(void)
{
}

static int make_world(struct kunit *test)
{
	world = kunit_kzalloc(test, sizeof(*world), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, world);
	world->list = kunit_kzalloc(test, struct_size(world->list, at, 1), GFP_KERNEL);
	world->folio = folio_alloc(GFP_KERNEL, 0);
	KUNIT_ASSERT_TRUE(test, world->list && world->folio);
	world->type.name = "ext4";
	world->sb.s_type = &world->type;
	world->inode.i_sb = &world->sb;
	world->inode.i_mapping = &world->inode.i_data;
	world->inode.i_data.host = &world->inode;
	world->list->count = 1;
	world->list->at[0] = (struct lbr_cs_mapping){
		CODE, CODE + CODE_SIZE, CODE_OFFSET, &world->inode, lbr_cs_inode_tag(&world->inode),
	};
	return 0;
}

static void end_world(struct kunit *test)
{
	lbr_cs_sweep_code_files(0, 0, true);
	rcu_barrier();
	KUNIT_EXPECT_EQ(test, world->quota_used, 0);
	world->folio->mapping = NULL;
	folio_put(world->folio);
}

/* Do what the reader does. */
static struct lbr_cs_code_file *read_file(struct kunit *test)
{
	struct lbr_cs_contents *contents;
	struct lbr_cs_code_file *file;
	size_t bytes = 0;

	rcu_read_lock();
	file = lbr_cs_add_code_file(&world->inode);
	rcu_read_unlock();
	contents = lbr_cs_quota_alloc(sizeof(*contents), LBR_CS_SOON, &bytes);
	KUNIT_ASSERT_TRUE(test, file && contents);
	*contents = (struct lbr_cs_contents){
		lbr_cs_stamp(file), .table.count = 1, .bytes = bytes,
	};
	lbr_cs_set_contents(file, contents);
	return file;
}

enum list_kind { NO_LIST, INCOMPLETE, COMPLETE };

/* A new sample's answer. */
static struct lbr_cs_region look_up(u64 address, enum list_kind list, enum page_kind page)
{
	struct lbr_cs_region region;

	memset(&world->memory, 0, sizeof(world->memory));
	world->memory.list = list == NO_LIST ? NULL : world->list;
	world->memory.list_is_complete = list == COMPLETE;
	world->page = page;
	world->requests = 0;
	rcu_read_lock();
	region = *lbr_cs_region(&world->memory, address);
	rcu_read_unlock();
	return region;
}

static const struct way {
	const char *name;
	u64 address;
	enum list_kind list;
	enum page_kind page;
	enum lbr_cs_region_kind kind;
	bool asks;
} ways[] = {
	{ "listed", CODE + 5000, COMPLETE, OF_THE_FILE, LBR_CS_REGION_FILE },
	{ "listed and absent", CODE + 5000, COMPLETE, ABSENT, LBR_CS_REGION_FILE },
	{ "a private copy", CODE + 5000, COMPLETE, ANONYMOUS, LBR_CS_REGION_FILE },
	{ "by its page", CODE + 5000, NO_LIST, OF_THE_FILE, LBR_CS_REGION_FILE, true },
	{ "beyond the list", 2 * CODE, INCOMPLETE, OF_THE_FILE, LBR_CS_REGION_FILE, true },
	{ "generated", 2 * CODE, COMPLETE, ANONYMOUS, LBR_CS_REGION_GENERATED },
	{ "perhaps generated", 2 * CODE, INCOMPLETE, ANONYMOUS, LBR_CS_REGION_ANONYMOUS, true },
	{ "nothing", 2 * CODE, COMPLETE, ABSENT, LBR_CS_REGION_NO_CODE },
	{ "perhaps nothing", 2 * CODE, INCOMPLETE, ABSENT, LBR_CS_REGION_UNKNOWN, true },
	{ "data", 2 * CODE, COMPLETE, DATA, LBR_CS_REGION_NO_CODE },
	{ "the kernel's", -CODE, NO_LIST, OF_THE_FILE, LBR_CS_REGION_NO_CODE },
};

static void name_way(const struct way *way, char *name)
{
	strscpy(name, way->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(way, ways, name_way);

static void places_an_address(struct kunit *test)
{
	const struct way *way = test->param_value;
	struct lbr_cs_region region;

	read_file(test);
	region = look_up(way->address, way->list, way->page);
	KUNIT_EXPECT_EQ(test, region.kind, way->kind);
	KUNIT_EXPECT_EQ(test, world->requests, way->asks);
	KUNIT_EXPECT_LT(test, way->address - region.start, region.size);
	KUNIT_EXPECT_EQ(test, !!region.table, way->kind == LBR_CS_REGION_FILE);
	if (region.table)
		KUNIT_EXPECT_EQ(test, region.bias, CODE - CODE_OFFSET);
}

static void a_changed_file_is_asked_for_after_its_wait(struct kunit *test)
{
	struct lbr_cs_code_file *file = read_file(test);
	u32 id = look_up(CODE, COMPLETE, ABSENT).file;

	lbr_cs_back_off(&file->backoff, jiffies + 60 * HZ);
	lbr_cs_inode_may_change(&world->inode);
	KUNIT_EXPECT_NULL(test, look_up(CODE, COMPLETE, ABSENT).table);
	KUNIT_EXPECT_EQ(test, world->requests, 0);

	file->backoff.until = jiffies;
	KUNIT_EXPECT_EQ(test, look_up(CODE, COMPLETE, ABSENT).kind, LBR_CS_REGION_UNREAD_FILE);
	KUNIT_EXPECT_EQ(test, world->requests, 1);
	read_file(test);
	KUNIT_EXPECT_GT(test, look_up(CODE, COMPLETE, ABSENT).file, id);
}

/* The process has unmapped the file, and another has come to lie at its inode's address. */
static void a_list_leads_to_no_later_inode(struct kunit *test)
{
	read_file(test);
	lbr_cs_inode_is_freed(&world->inode);
	KUNIT_EXPECT_NULL(test, look_up(CODE, COMPLETE, ABSENT).table);
	world->inode.i_generation++;
	read_file(test);
	KUNIT_EXPECT_NULL(test, look_up(CODE, COMPLETE, ABSENT).table);
}

static void only_an_idle_table_is_evicted_and_its_wait_stays(struct kunit *test)
{
	struct lbr_cs_code_file *file = read_file(test);

	lbr_cs_back_off(&file->backoff, jiffies + 60 * HZ);
	lbr_cs_sweep_code_files(60 * HZ, 0, false);
	KUNIT_EXPECT_EQ(test, lbr_cs_table_files(), 1);
	file->used = jiffies - 61 * HZ;
	lbr_cs_sweep_code_files(60 * HZ, world->quota_used, false);
	KUNIT_EXPECT_EQ(test, lbr_cs_table_files(), 1);
	lbr_cs_sweep_code_files(60 * HZ, 0, false);
	KUNIT_EXPECT_NULL(test, look_up(CODE, COMPLETE, ABSENT).table);
	KUNIT_EXPECT_EQ(test, world->requests, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(places_an_address, way_gen_params),
	KUNIT_CASE(a_changed_file_is_asked_for_after_its_wait),
	KUNIT_CASE(a_list_leads_to_no_later_inode),
	KUNIT_CASE(only_an_idle_table_is_evicted_and_its_wait_stays),
	{}
};

static struct kunit_suite regions_suite = {
	.name = "lbr_callstack_regions",
	.init = make_world,
	.exit = end_world,
	.test_cases = cases,
};

kunit_test_suite(regions_suite);

MODULE_DESCRIPTION("KUnit tests of lbr_callstack's way from an address to its table");
MODULE_LICENSE("GPL");
