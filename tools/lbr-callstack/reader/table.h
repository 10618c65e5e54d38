/* SPDX-License-Identifier: GPL-2.0 */
/* A hash table whose keys are bytes. Its values never move, and keep the order of their adding. */
#ifndef LBR_CALLSTACK_TABLE_H
#define LBR_CALLSTACK_TABLE_H

#include "util.h"

struct table_entry;

struct table {
	size_t value_size, count, nr_buckets;
	struct table_entry **buckets, *first, *last;
};

#define TABLE_OF(type)	{ .value_size = sizeof(type) }

void *table_find(const struct table *table, const void *key, size_t key_size);
/* Like table_find(), but it adds a zeroed value if there is none. */
void *table_get(struct table *table, const void *key, size_t key_size);
void table_delete(struct table *table, void *value);
void table_free(struct table *table);

const void *table_key(const struct table *table, const void *value);
size_t table_key_size(const void *value);
void *table_first(const struct table *table);
void *table_next(const void *value);

/* The body may delete @value, but no other. */
#define table_for_each(value, table)							\
	for (typeof(value) following = table_first(table);				\
	     (value = following) && (following = table_next(value), true);)

#endif
