// SPDX-License-Identifier: GPL-2.0
#include <linux/hashtable.h>
#include <linux/slab.h>

#include "files/mappings.h"

#define MAX_MAPPINGS	1024
/* Bounds a sample's lookup. */
#define MAX_BUCKET	16

/**
 * struct space - an address space, freed by RCU when it ends
 * @node: in the hash table
 * @id: the address space's, which is never reused
 * @list: its mappings, or NULL since something took the place of one
 * @changes: code that was mapped after @list was made
 * @rcu: for freeing
 */
struct space {
	struct hlist_node node;
	u64 id;
	struct lbr_cs_mappings __rcu *list;
	unsigned int changes;
	struct rcu_head rcu;
};

/* Guards the writers of spaces. Raw, since hooks take it. It nests inside the mmap lock. */
static DEFINE_RAW_SPINLOCK(spaces_lock);
static DEFINE_HASHTABLE(spaces, 12);

/* Under RCU or the lock. */
static struct space *find_space(u64 id, unsigned int *seen)
{
	struct space *space;

	*seen = 0;
	hash_for_each_possible_rcu_notrace(spaces, space, node, id)
		if (space->id == id || ++*seen == MAX_BUCKET)
			break;
	return space && space->id == id ? space : NULL;
}

static struct space *space_of(const struct mm_struct *mm)
{
	unsigned int seen;

	return find_space(mm->context.ctx_id, &seen);
}

/* The first mapping that ends above @address, or NULL. */
static const struct lbr_cs_mapping *search(const struct lbr_cs_mappings *list, u64 address)
{
	const struct lbr_cs_mapping *mapping = list->at;
	unsigned int count, half;

	if (!list->count)
		return NULL;
	/* Whichever way its branches are predicted, this stays within the list. */
	for (count = list->count; (half = count / 2); count -= half)
		if (mapping[half - 1].end <= address)
			mapping += half;
	return mapping->end > address ? mapping : NULL;
}

const struct lbr_cs_mappings *lbr_cs_mappings_of(const struct mm_struct *mm, unsigned int *changes)
{
	const struct space *space = space_of(mm);

	*changes = space ? READ_ONCE(space->changes) : UINT_MAX;
	return space ? rcu_dereference_raw(space->list) : NULL;
}

const struct lbr_cs_mapping *lbr_cs_find_mapping(const struct lbr_cs_mappings *list, u64 address)
{
	const struct lbr_cs_mapping *mapping = list ? search(list, address) : NULL;

	return mapping && mapping->start <= address ? mapping : NULL;
}

static struct lbr_cs_mappings *list_of(const struct space *space)
{
	return rcu_dereference_protected(space->list, lockdep_is_held(&spaces_lock));
}

static void put_list(struct lbr_cs_mappings *list)
{
	if (list && refcount_dec_and_test(&list->users))
		kfree_rcu(list, rcu);
}

/* Give @mm a user of @list. Takes over @spare. */
static bool publish(const struct mm_struct *mm, struct lbr_cs_mappings *list, struct space *spare)
{
	struct lbr_cs_mappings *old = list;
	struct space *space;
	unsigned int seen;

	raw_spin_lock(&spaces_lock);
	space = find_space(mm->context.ctx_id, &seen);
	/* A space beyond the bound of a lookup would never be freed. */
	if (!space && seen < MAX_BUCKET - 1) {
		swap(space, spare);
		*space = (struct space){ .id = mm->context.ctx_id, .changes = 1 };
		hash_add_rcu(spaces, &space->node, space->id);
	}
	if (space) {
		old = rcu_replace_pointer(space->list, list, true);
		WRITE_ONCE(space->changes, 0);
	}
	raw_spin_unlock(&spaces_lock);
	put_list(old);
	kfree(spare);
	return space;
}

/* Under the mmap lock. Count the mappings, and enter as many as @list has room for. */
static unsigned int collect(struct mm_struct *mm, struct lbr_cs_mappings *list, unsigned int room,
			    gfp_t gfp)
{
	VMA_ITERATOR(iterator, mm, 0);
	struct vm_area_struct *vma;
	unsigned int count = 0;

	for_each_vma(iterator, vma) {
		if (gfpflags_allow_blocking(gfp))
			cond_resched();
		if (!lbr_cs_maps_code_file(vma))
			continue;
		if (count < room)
			list->at[count] = (struct lbr_cs_mapping){
				vma->vm_start, vma->vm_end, PFN_PHYS(vma->vm_pgoff),
				lbr_cs_stamp(vma->vm_file->f_mapping->host),
			};
		if (++count == MAX_MAPPINGS)
			break;
	}
	return count;
}

int lbr_cs_list_mappings(struct mm_struct *mm, gfp_t gfp)
{
	struct lbr_cs_mappings *list;
	struct space *spare;
	unsigned int room;
	int err = -ENOMEM;

	/* Not under the lock: reclaim may wait for a disk. */
	if (!mmap_read_trylock(mm))
		return -EBUSY;
	room = collect(mm, NULL, 0, gfp);
	mmap_read_unlock(mm);
	list = kmalloc(struct_size(list, at, room), gfp);
	spare = kmalloc(sizeof(*spare), gfp);
	if (!list || !spare)
		goto free;

	err = -EBUSY;
	if (!mmap_read_trylock(mm))
		goto free;
	refcount_set(&list->users, 1);
	list->count = collect(mm, list, room, gfp);
	if (list->count <= room) {
		/* Under the lock, so that either the list or the hook has each new mapping. */
		err = publish(mm, list, spare) ? 0 : -ENOMEM;
		list = NULL;
		spare = NULL;
	}
	mmap_read_unlock(mm);
free:
	kfree(list);
	kfree(spare);
	return err;
}

static struct lbr_cs_mappings *get_complete_list(const struct mm_struct *mm)
{
	struct lbr_cs_mappings *list = NULL;
	struct space *space;

	raw_spin_lock(&spaces_lock);
	space = space_of(mm);
	if (space && !space->changes) {
		list = list_of(space);
		refcount_inc(&list->users);
	}
	raw_spin_unlock(&spaces_lock);
	return list;
}

bool lbr_cs_share_mappings(struct mm_struct *parent, struct mm_struct *child)
{
	const gfp_t gfp = GFP_NOWAIT | __GFP_ACCOUNT | __GFP_NOWARN;
	struct lbr_cs_mappings *list;
	struct space *spare;

	/* The allocator's locks sleep there, and ftrace does not wait for a hook that sleeps. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return false;
	list = get_complete_list(parent);
	if (!list && lbr_cs_is_quick_to_list(parent) && !lbr_cs_list_mappings(parent, gfp))
		list = get_complete_list(parent);
	spare = list ? kmalloc(sizeof(*spare), gfp) : NULL;
	if (spare)
		return publish(child, list, spare);
	put_list(list);
	return false;
}

/* The caller holds the mmap lock for writing. */
void lbr_cs_update_mappings(const struct vm_area_struct *vma)
{
	struct lbr_cs_mappings *list, *replaced = NULL;
	const struct lbr_cs_mapping *next;
	struct space *space;

	rcu_read_lock();
	space = space_of(vma->vm_mm);
	list = space ? rcu_dereference(space->list) : NULL;
	next = list ? search(list, vma->vm_start) : NULL;
	if (next && next->start >= vma->vm_end)
		next = NULL;
	/* Data and generated code come and go often, and are not listed. */
	if (space && (next || lbr_cs_maps_code_file(vma))) {
		raw_spin_lock(&spaces_lock);
		WRITE_ONCE(space->changes, space->changes + 1 ?: 1);
		if (next)
			replaced = rcu_replace_pointer(space->list, NULL, true);
		raw_spin_unlock(&spaces_lock);
	}
	rcu_read_unlock();
	put_list(replaced);
}

static void remove_space(struct space *space)
{
	struct lbr_cs_mappings *list;

	raw_spin_lock(&spaces_lock);
	hash_del_rcu(&space->node);
	list = list_of(space);
	raw_spin_unlock(&spaces_lock);
	put_list(list);
	kfree_rcu(space, rcu);
}

/* @mm has no user left, so nobody else changes its space. */
void lbr_cs_forget_mappings(struct mm_struct *mm)
{
	struct space *space;

	rcu_read_lock();
	space = space_of(mm);
	rcu_read_unlock();
	if (space)
		remove_space(space);
}

/* The hooks and the loader have stopped. */
void lbr_cs_mappings_stop(void)
{
	struct hlist_node *next;
	struct space *space;
	int bucket;

	hash_for_each_safe(spaces, bucket, next, space, node) {
		remove_space(space);
		cond_resched();
	}
}
