// SPDX-License-Identifier: GPL-2.0
#include <linux/hashtable.h>
#include <linux/slab.h>

#include "files/code_files.h"
#include "files/mappings.h"

/* This bounds a sample's lookup. */
#define MAX_BUCKET		16
/* Ended address spaces are swept out each time that so many have been added. */
#define SPACES_PER_SWEEP	256

enum { COMPLETE, INCOMPLETE, VOID };

/**
 * struct space - an address space that has a list. It is freed by RCU.
 * @node: in the hash table
 * @mm: the key, which is only compared. The kernel soon reuses an ended mm_struct's memory, and
 *	the new address space then takes this over, which spares an allocation and a sweep.
 * @id: the kernel's number for the address space that @list is of. It is never reused.
 * @list: its mappings
 * @state: how far @list holds. Hooks make it worse without the lock.
 * @bytes: what this takes of the quota
 * @used: when a sample or a hook last needed it, in jiffies
 * @rcu: for freeing
 */
struct space {
	struct hlist_node node;
	const struct mm_struct *mm;
	u64 id;
	struct lbr_cs_mappings __rcu *list;
	int state;
	u32 bytes;
	unsigned long used;
	struct rcu_head rcu;
};

/* Guards the writers of the hash table and of each space's list. It nests in the mmap lock. */
static DEFINE_SPINLOCK(spaces_lock);
static DEFINE_HASHTABLE(spaces, 12);
static unsigned int spaces_added;

/* Under RCU or the lock. */
static __always_inline struct space *find_space(const struct mm_struct *mm, unsigned int *seen)
{
	struct space *space;

	*seen = 0;
	hash_for_each_possible_rcu_notrace(spaces, space, node, (unsigned long)mm) {
		if (space->mm == mm)
			return space;
		if (++*seen == MAX_BUCKET)
			break;
	}
	return NULL;
}

static __always_inline struct lbr_cs_mappings *list_of(const struct mm_struct *mm,
						       struct space **space, bool *is_complete)
{
	unsigned int seen;
	int state = VOID;

	*space = find_space(mm, &seen);
	/* Pairs with the last release in publish(): the rest is not an earlier address space's. */
	if (*space && smp_load_acquire(&(*space)->id) == mm->context.ctx_id) {
		/* Pairs with the first release in publish(): the list is no older than this. */
		state = smp_load_acquire(&(*space)->state);
	}
	*is_complete = state == COMPLETE;
	return state == VOID ? NULL : rcu_dereference_raw((*space)->list);
}

const struct lbr_cs_mappings *lbr_cs_mappings_of(const struct mm_struct *mm, bool *is_complete)
{
	struct space *space;
	const struct lbr_cs_mappings *list = list_of(mm, &space, is_complete);

	if (list)
		lbr_cs_note_use(&space->used);
	return list;
}

struct lbr_cs_mappings *lbr_cs_alloc_mappings(unsigned int count, enum lbr_cs_urgency urgency)
{
	struct lbr_cs_mappings *list;
	size_t bytes = 0;

	list = lbr_cs_quota_alloc(struct_size(list, at, count), urgency, &bytes);
	if (list) {
		refcount_set(&list->users, 1);
		list->bytes = bytes;
	}
	return list;
}

void lbr_cs_put_mappings(struct lbr_cs_mappings *list)
{
	if (list && refcount_dec_and_test(&list->users)) {
		lbr_cs_quota_release(list->bytes);
		kvfree_rcu(list, rcu);
	}
}

static struct space *add_space(const struct mm_struct *mm)
{
	size_t bytes = 0;
	struct space *space = lbr_cs_quota_alloc(sizeof(*space), LBR_CS_AT_ONCE, &bytes);

	if (!space)
		return NULL;
	*space = (struct space){ .mm = mm, .state = VOID, .bytes = bytes };
	hash_add_rcu(spaces, &space->node, (unsigned long)mm);
	if (++spaces_added % SPACES_PER_SWEEP == 0)
		lbr_cs_sweep_soon();
	return space;
}

/* Hand the caller's reference to @list over to @mm. Return whether that has worked. */
static bool publish(const struct mm_struct *mm, struct lbr_cs_mappings *list, bool is_complete)
{
	struct space *space;
	unsigned int seen;

	spin_lock(&spaces_lock);
	space = find_space(mm, &seen);
	/* The hooks would not find a space beyond the bound of a lookup. */
	if (!space && seen < MAX_BUCKET - 1)
		space = add_space(mm);
	if (space) {
		list = rcu_replace_pointer(space->list, list, true);
		WRITE_ONCE(space->used, jiffies);
		/* Pairs with the second acquire in list_of(). */
		smp_store_release(&space->state, is_complete ? COMPLETE : INCOMPLETE);
		/* Pairs with the first. */
		smp_store_release(&space->id, mm->context.ctx_id);
	}
	spin_unlock(&spaces_lock);
	lbr_cs_put_mappings(list);
	return space;
}

/* It has no inode unless @vma is a file's code. */
static struct lbr_cs_mapping describe(const struct vm_area_struct *vma)
{
	struct lbr_cs_mapping mapping = { vma->vm_start, vma->vm_end, PFN_PHYS(vma->vm_pgoff) };

	if (lbr_cs_maps_code_file(vma)) {
		mapping.inode = vma->vm_file->f_mapping->host;
		mapping.tag = lbr_cs_inode_tag(mapping.inode);
	}
	return mapping;
}

bool lbr_cs_list_mappings(struct mm_struct *mm, struct lbr_cs_mappings *list, unsigned int room)
{
	VMA_ITERATOR(iterator, mm, 0);
	struct vm_area_struct *vma;

	for_each_vma(iterator, vma) {
		if (!lbr_cs_maps_code_file(vma))
			continue;
		if (list->count == room)
			break;
		list->at[list->count++] = describe(vma);
	}
	return publish(mm, list, !vma) && !vma;
}

bool lbr_cs_share_mappings(struct mm_struct *parent, struct mm_struct *child)
{
	struct lbr_cs_mappings *list;
	struct space *space;
	bool is_complete;

	rcu_read_lock();
	list = list_of(parent, &space, &is_complete);
	if (list)
		WRITE_ONCE(list->was_shared, true);
	if (!list || !refcount_inc_not_zero(&list->users) || !publish(child, list, is_complete))
		is_complete = false;
	rcu_read_unlock();
	return is_complete;
}

/*
 * Most libraries are mapped while a program has one thread. No other CPU can then take a sample
 * of it, so a list of its own needs no copy. Return whether @list could be changed in place.
 */
static bool splice_in_place(const struct mm_struct *mm, struct space *space,
			    struct lbr_cs_mappings *list, const struct lbr_cs_mapping *new)
{
	unsigned int count = list->count;
	int state = READ_ONCE(space->state);

	if (atomic_read(&mm->mm_users) != 1 || READ_ONCE(list->was_shared) ||
	    struct_size(list, at, count + 2) > list->bytes)
		return false;
	/* Meanwhile a sample on this CPU finds an empty list that is not complete. */
	WRITE_ONCE(space->state, INCOMPLETE);
	WRITE_ONCE(list->count, 0);
	barrier();
	count = lbr_cs_splice_mapping(list->at, list->at, count, new);
	barrier();
	WRITE_ONCE(list->count, count);
	WRITE_ONCE(space->state, state);
	return true;
}

bool lbr_cs_update_mappings(const struct vm_area_struct *vma, bool may_allocate)
{
	struct lbr_cs_mappings *list, *copy = NULL;
	const struct lbr_cs_mapping *next;
	struct lbr_cs_mapping new;
	bool is_complete, replaces;
	struct space *space;

	rcu_read_lock();
	list = list_of(vma->vm_mm, &space, &is_complete);
	next = list ? lbr_cs_mapping_above(list->at, list->count, vma->vm_start) : NULL;
	replaces = next && next->start < vma->vm_end;
	/* Data and generated code come and go often, and are not listed. */
	if (!list || !(replaces || lbr_cs_maps_code_file(vma)))
		goto unlock;
	new = describe(vma);
	if (splice_in_place(vma->vm_mm, space, list, &new))
		goto unlock;
	if (may_allocate)
		copy = lbr_cs_alloc_mappings(list->count + 2, LBR_CS_AT_ONCE);
	if (copy) {
		copy->count = lbr_cs_splice_mapping(copy->at, list->at, list->count, &new);
		is_complete &= publish(vma->vm_mm, copy, is_complete);
	} else {
		WRITE_ONCE(space->state, replaces ? VOID : INCOMPLETE);
		is_complete = false;
	}
unlock:
	rcu_read_unlock();
	return is_complete;
}

void lbr_cs_forget_mappings(struct mm_struct *mm)
{
	struct space *space;
	unsigned int seen;

	rcu_read_lock();
	space = find_space(mm, &seen);
	if (space)
		WRITE_ONCE(space->state, VOID);
	rcu_read_unlock();
}

void lbr_cs_sweep_mappings(unsigned long idle, unsigned long goal, bool all)
{
	struct hlist_head *bucket;
	struct hlist_node *next;
	struct space *space;

	for (bucket = spaces; bucket < spaces + HASH_SIZE(spaces); bucket++) {
		if (hlist_empty(bucket))
			continue;
		spin_lock(&spaces_lock);
		hlist_for_each_entry_safe(space, next, bucket, node) {
			if (!all && READ_ONCE(space->state) != VOID &&
			    !lbr_cs_may_evict(READ_ONCE(space->used), idle, goal))
				continue;
			hash_del_rcu(&space->node);
			lbr_cs_put_mappings(rcu_dereference_protected(space->list, true));
			lbr_cs_quota_release(space->bytes);
			kfree_rcu(space, rcu);
		}
		spin_unlock(&spaces_lock);
		cond_resched();
	}
}
