// SPDX-License-Identifier: GPL-2.0
/* The loader's pure parts: the back-off, the queue of requests, and arrays of mappings. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "files/mapping_array.h"
#include "files/requests.h"

/* Jiffies wrap around within each case. */
#define START		(-3UL * HZ)
#define ADDRESSES	64
#define CHANGES		5000

static void waits_double_up_to_a_limit(struct kunit *test)
{
	unsigned long now = START, wait = LBR_CS_FIRST_WAIT;
	struct lbr_cs_backoff backoff = {};
	int round;

	KUNIT_EXPECT_TRUE(test, lbr_cs_backoff_is_over(&backoff, now));
	for (round = 0; round < 12; round++) {
		lbr_cs_back_off(&backoff, now);
		now += wait;
		KUNIT_EXPECT_FALSE(test, lbr_cs_backoff_is_over(&backoff, now - 1));
		KUNIT_EXPECT_TRUE(test, lbr_cs_backoff_is_over(&backoff, now));
		wait = min_t(unsigned long, 2 * wait, LBR_CS_LONGEST_WAIT);
	}
	KUNIT_EXPECT_EQ(test, backoff.wait, LBR_CS_LONGEST_WAIT);
}

static void a_quiet_time_starts_the_waits_afresh(struct kunit *test)
{
	struct lbr_cs_backoff backoff = {};

	lbr_cs_back_off(&backoff, START);
	lbr_cs_back_off(&backoff, backoff.until + LBR_CS_FORGIVEN_AFTER - 1);
	KUNIT_EXPECT_EQ(test, backoff.wait, 2 * LBR_CS_FIRST_WAIT);
	lbr_cs_back_off(&backoff, backoff.until + LBR_CS_FORGIVEN_AFTER);
	KUNIT_EXPECT_EQ(test, backoff.wait, LBR_CS_FIRST_WAIT);
}

static struct lbr_cs_requests *new_queue(struct kunit *test)
{
	struct lbr_cs_requests *requests = kunit_kzalloc(test, sizeof(*requests), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, requests);
	return requests;
}

static struct lbr_cs_request *take(struct lbr_cs_requests *requests)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(requests->slots); i++)
		if (lbr_cs_take_request(&requests->slots[i]))
			return &requests->slots[i];
	return NULL;
}

static void a_process_has_one_request_waiting(struct kunit *test)
{
	struct lbr_cs_requests *requests = new_queue(test);
	struct lbr_cs_request *first;

	KUNIT_EXPECT_TRUE(test, lbr_cs_post_request(requests, 7, 100, 0x1000, START));
	KUNIT_EXPECT_TRUE(test, lbr_cs_post_request(requests, 7, 101, 0x2000, START));
	first = take(requests);
	KUNIT_ASSERT_NOT_NULL(test, first);
	KUNIT_EXPECT_EQ(test, first->pid, 100);
	KUNIT_EXPECT_EQ(test, first->address, 0x1000);
	KUNIT_EXPECT_NULL(test, take(requests));

	/* The loader may already be past what this one is about. */
	KUNIT_EXPECT_TRUE(test, lbr_cs_post_request(requests, 7, 102, 0x3000, START));
	KUNIT_EXPECT_EQ(test, first->pid, 100);
	KUNIT_EXPECT_NOT_NULL(test, take(requests));
}

static void only_a_request_in_vain_holds_off_the_next(struct kunit *test)
{
	struct lbr_cs_requests *requests = new_queue(test);
	struct lbr_cs_request *slot;
	unsigned long now = START;
	int round;

	lbr_cs_post_request(requests, 7, 100, 0x1000, now);
	lbr_cs_finish_request(take(requests));
	for (round = 0; round < 3; round++) {
		KUNIT_ASSERT_TRUE(test, lbr_cs_post_request(requests, 7, 100, 0x1000, now));
		slot = take(requests);
		lbr_cs_back_off(&slot->backoff, now);
		lbr_cs_finish_request(slot);
		now += LBR_CS_FIRST_WAIT << round;
		KUNIT_EXPECT_FALSE(test, lbr_cs_post_request(requests, 7, 100, 0x1000, now - 1));
	}
}

static void other_processes_neither_share_nor_end_a_wait(struct kunit *test)
{
	struct lbr_cs_requests *requests = new_queue(test);
	struct lbr_cs_request *slot;
	u64 key;

	lbr_cs_post_request(requests, 1, 100, 0x1000, START);
	slot = take(requests);
	lbr_cs_back_off(&slot->backoff, START);
	lbr_cs_finish_request(slot);
	for (key = 2; key < 10 * ARRAY_SIZE(requests->slots); key++) {
		KUNIT_ASSERT_TRUE(test, lbr_cs_post_request(requests, key, 101, 0, START));
		lbr_cs_finish_request(take(requests));
	}
	KUNIT_EXPECT_FALSE(test, lbr_cs_post_request(requests, 1, 100, 0x1000, START));
}

static void a_full_queue_refuses_and_loses_nothing(struct kunit *test)
{
	struct lbr_cs_requests *requests = new_queue(test);
	unsigned int accepted = 0, taken = 0;
	u64 key;

	for (key = 1; key < 10 * ARRAY_SIZE(requests->slots); key++)
		accepted += lbr_cs_post_request(requests, key, 100, 0, START);
	while (take(requests))
		taken++;
	KUNIT_EXPECT_EQ(test, accepted, ARRAY_SIZE(requests->slots));
	KUNIT_EXPECT_EQ(test, taken, accepted);
}

/* What each address holds: its mapping's tag, which is 0 for none, and its offset in the file. */
struct model {
	struct { u64 tag, offset; } at[ADDRESSES];
	struct lbr_cs_mapping arrays[2][ADDRESSES + 2];
};

static void compare(struct kunit *test, const struct model *model,
		    const struct lbr_cs_mapping *array, unsigned int count)
{
	u64 address;

	for (address = 0; address < ADDRESSES; address++) {
		const struct lbr_cs_mapping *found = lbr_cs_mapping_above(array, count, address);

		if (found && found->start > address)
			found = NULL;
		KUNIT_ASSERT_EQ(test, found ? found->tag : 0, model->at[address].tag);
		if (found)
			KUNIT_ASSERT_EQ(test, found->offset + address - found->start,
					model->at[address].offset);
	}
}

static void splicing_agrees_with_a_map_of_every_address(struct kunit *test)
{
	struct model *model = kunit_kzalloc(test, sizeof(*model), GFP_KERNEL);
	unsigned int change, count = 0, before;
	struct lbr_cs_mapping *from, *to;
	struct rnd_state random;

	KUNIT_ASSERT_NOT_NULL(test, model);
	to = model->arrays[0];
	prandom_seed_state(&random, 1);
	for (change = 1; change <= CHANGES; change++) {
		struct lbr_cs_mapping new = { prandom_u32_state(&random) % ADDRESSES };
		u64 address;

		new.end = min_t(u64, ADDRESSES, new.start + 1 + prandom_u32_state(&random) % 12);
		if (prandom_u32_state(&random) % 3) {
			new.inode = (const struct inode *)model;
			new.tag = change;
			new.offset = prandom_u32_state(&random);
		}
		for (address = new.start; address < new.end; address++) {
			model->at[address].tag = new.tag;
			model->at[address].offset = new.offset + address - new.start;
		}
		before = count;
		/* Half of the changes are made in place. */
		from = to;
		to = model->arrays[prandom_u32_state(&random) % 2];
		count = lbr_cs_splice_mapping(to, from, count, &new);
		KUNIT_ASSERT_LE(test, count, before + 2);
		compare(test, model, to, count);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(waits_double_up_to_a_limit),
	KUNIT_CASE(a_quiet_time_starts_the_waits_afresh),
	KUNIT_CASE(a_process_has_one_request_waiting),
	KUNIT_CASE(only_a_request_in_vain_holds_off_the_next),
	KUNIT_CASE(other_processes_neither_share_nor_end_a_wait),
	KUNIT_CASE(a_full_queue_refuses_and_loses_nothing),
	KUNIT_CASE(splicing_agrees_with_a_map_of_every_address),
	{}
};

static struct kunit_suite loader_suite = { .name = "lbr_callstack_loader", .test_cases = cases };

kunit_test_suite(loader_suite);

MODULE_DESCRIPTION("KUnit tests of lbr_callstack's loader");
MODULE_LICENSE("GPL");
