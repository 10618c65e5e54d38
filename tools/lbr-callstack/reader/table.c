// SPDX-License-Identifier: GPL-2.0
#include <sys/auxv.h>

#include "table.h"

#define FIRST_BUCKETS	64
#define GOLDEN_RATIO	0x9e3779b97f4a7c15ULL

/* The value follows, and then the key. */
struct table_entry {
	struct table_entry *in_bucket, *previous, *next;
	u32 hash, key_size;
};

static u64 mix(u64 a, u64 b)
{
	unsigned __int128 product = (unsigned __int128)a * b;

	return product ^ product >> 64;
}

/* Other users choose many of the keys. Without the seed they cannot make them collide. */
static u32 hash_of(const u8 *key, size_t size)
{
	static u64 seed;
	u64 hash, word;

	if (!seed)
		memcpy(&seed, (void *)getauxval(AT_RANDOM), sizeof(seed));
	for (hash = seed + size; size >= sizeof(word); size -= sizeof(word), key += sizeof(word)) {
		memcpy(&word, key, sizeof(word));
		hash = mix(hash ^ word, GOLDEN_RATIO);
	}
	for (word = 0; size; size--)
		word = word << 8 | *key++;
	return mix(hash ^ word, GOLDEN_RATIO);
}

static struct table_entry *entry_of(const void *value)
{
	return (struct table_entry *)value - 1;
}

static void *value_of(struct table_entry *entry)
{
	return entry ? entry + 1 : NULL;
}

static size_t key_offset(const struct table *table)
{
	return (table->value_size + sizeof(u64) - 1) & -sizeof(u64);
}

const void *table_key(const struct table *table, const void *value)
{
	return value + key_offset(table);
}

size_t table_key_size(const void *value)
{
	return entry_of(value)->key_size;
}

static struct table_entry **bucket_of(const struct table *table, u32 hash)
{
	return &table->buckets[hash & (table->nr_buckets - 1)];
}

static void *find(const struct table *table, const void *key, size_t key_size, u32 hash)
{
	struct table_entry *entry = table->buckets ? *bucket_of(table, hash) : NULL;

	while (entry && (entry->hash != hash || entry->key_size != key_size ||
			 memcmp(table_key(table, entry + 1), key, key_size)))
		entry = entry->in_bucket;
	return value_of(entry);
}

void *table_find(const struct table *table, const void *key, size_t key_size)
{
	return find(table, key, key_size, hash_of(key, key_size));
}

static void put_in_bucket(struct table *table, struct table_entry *entry)
{
	entry->in_bucket = *bucket_of(table, entry->hash);
	*bucket_of(table, entry->hash) = entry;
}

static void grow(struct table *table)
{
	free(table->buckets);
	table->nr_buckets = 2 * table->nr_buckets ?: FIRST_BUCKETS;
	table->buckets = allocate(table->nr_buckets * sizeof(*table->buckets));
	for (struct table_entry *entry = table->first; entry; entry = entry->next)
		put_in_bucket(table, entry);
}

void *table_get(struct table *table, const void *key, size_t key_size)
{
	u32 hash = hash_of(key, key_size);
	void *value = find(table, key, key_size, hash);
	struct table_entry *entry;

	if (value)
		return value;
	if (table->count++ == table->nr_buckets)
		grow(table);
	entry = allocate(sizeof(*entry) + key_offset(table) + key_size);
	entry->previous = table->last;
	entry->hash = hash;
	entry->key_size = key_size;
	memcpy((void *)table_key(table, entry + 1), key, key_size);
	put_in_bucket(table, entry);
	*(table->last ? &table->last->next : &table->first) = entry;
	table->last = entry;
	return entry + 1;
}

void table_delete(struct table *table, void *value)
{
	struct table_entry *entry = entry_of(value), **link = bucket_of(table, entry->hash);

	while (*link != entry)
		link = &(*link)->in_bucket;
	*link = entry->in_bucket;
	*(entry->previous ? &entry->previous->next : &table->first) = entry->next;
	*(entry->next ? &entry->next->previous : &table->last) = entry->previous;
	table->count--;
	free(entry);
}

void table_free(struct table *table)
{
	void *value;

	table_for_each(value, table)
		free(entry_of(value));
	free(table->buckets);
	*table = (struct table){ .value_size = table->value_size };
}

void *table_first(const struct table *table)
{
	return value_of(table->first);
}

void *table_next(const void *value)
{
	return value_of(entry_of(value)->next);
}
