// SPDX-License-Identifier: GPL-2.0
/*
 * What a sample cannot do, since it may not sleep: map in a page of code, and
 * read a file's unwind tables. One worker does both, for later samples.
 */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/hash.h>
#include <linux/magic.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/userfaultfd_k.h>
#include <linux/workqueue.h>

#include "compat.h"
#include "deferred.h"
#include "files/loader.h"
#include "sample/chain.h"
#include "sample/user_memory.h"

#define QUEUE_BITS	7

enum { FREE, FILLING, READY };

/**
 * struct request - one place in the queue
 * @state: whoever moves it from FREE owns the rest, and READY hands it to the worker
 * @pid: a task that had the address space
 * @space: the address space's ID
 * @address: the code that is wanted
 * @page: that page's identity for a study, or 0 to map it in
 */
struct request {
	atomic_t state;
	pid_t pid;
	u64 space;
	u64 address;
	u64 page;
};

struct lbr_cs_file {
	struct file *file;
};

/* Indexed by hash, so a repeated request costs nothing. A dropped one comes again. */
static struct request queue[1 << QUEUE_BITS];
static struct workqueue_struct *pager_wq;

/*
 * Only through the page cache. kernel_read() would obey the user's O_DIRECT and
 * wait for locks that the user can hold. A hole in shared memory stays a hole.
 */
static struct folio *get_folio(struct file *file, u64 offset)
{
	struct address_space *mapping = file->f_mapping;
	struct folio *folio;

	if (offset >= i_size_read(mapping->host))
		return NULL;
	folio = filemap_get_folio(mapping, offset >> PAGE_SHIFT);
	if (!IS_ERR_OR_NULL(folio)) {
		if (folio_test_uptodate(folio))
			return folio;
		folio_put(folio);
	}
	if (!mapping->a_ops->read_folio || !filemap_invalidate_trylock_shared(mapping))
		return NULL;
	folio = read_mapping_folio(mapping, offset >> PAGE_SHIFT, file);
	filemap_invalidate_unlock_shared(mapping);
	return IS_ERR(folio) ? NULL : folio;
}

bool lbr_cs_read_file(struct lbr_cs_file *file, u64 offset, void *buffer, size_t size)
{
	u64 file_size = i_size_read(file->file->f_mapping->host);

	if (offset > file_size || size > file_size - offset)
		return false;
	while (size) {
		struct folio *folio = get_folio(file->file, offset);
		size_t part = min_t(size_t, size, PAGE_SIZE - offset_in_page(offset));

		if (!folio)
			return false;
		memcpy(buffer, folio_address(folio) + offset_in_folio(folio, offset), part);
		folio_put(folio);
		buffer += part;
		offset += part;
		size -= part;
	}
	return true;
}

/* The caller holds the mmap lock, which without retries the fault keeps. */
static void map_in(struct vm_area_struct *vma, u64 address, u64 offset)
{
	struct folio *folio = get_folio(vma->vm_file, offset);

	if (!folio)
		return;
	fixup_user_fault(vma->vm_mm, address, FAULT_FLAG_REMOTE, NULL);
	folio_put(folio);
}

/* Any user can make a FUSE mount or a userfaultfd wait for ever, and the worker with it. */
static bool is_servable(struct vm_area_struct *vma)
{
	return vma && (vma->vm_flags & VM_EXEC) && !(vma->vm_flags & (VM_IO | VM_PFNMAP)) &&
	       !is_vm_hugetlb_page(vma) && !userfaultfd_armed(vma) && vma->vm_file &&
	       S_ISREG(file_inode(vma->vm_file)->i_mode) &&
	       file_inode(vma->vm_file)->i_sb->s_magic != FUSE_SUPER_MAGIC;
}

static void serve_in(struct mm_struct *mm, const struct request *request)
{
	struct lbr_cs_file mapped = {};
	struct vm_area_struct *vma;
	u64 offset;

	/* The holder of the lock may be stalled too. */
	if (!mmap_read_trylock(mm))
		return;
	vma = vma_lookup(mm, request->address);
	if (is_servable(vma)) {
		offset = ((u64)vma->vm_pgoff << PAGE_SHIFT) + request->address - vma->vm_start;
		if (!request->page)
			map_in(vma, request->address, offset);
		else if (lbr_cs_remote_page(mm, request->address) == request->page)
			mapped.file = get_file(vma->vm_file);
	}
	mmap_read_unlock(mm);

	if (mapped.file) {
		lbr_cs_study(lbr_cs_rules, &mapped, request->space, request->address, request->page,
			     offset);
		fput(mapped.file);
	}
}

static void serve(const struct request *request)
{
	struct task_struct *task;
	struct mm_struct *mm;

	rcu_read_lock();
	task = pid_task(find_pid_ns(request->pid, &init_pid_ns), PIDTYPE_PID);
	mm = task ? get_task_mm(task) : NULL;
	rcu_read_unlock();
	if (!mm)
		return;
	if (mm->context.ctx_id == request->space)
		serve_in(mm, request);
	/* Tearing down an address space can wait for FUSE. */
	mmput_async(mm);
}

static void serve_queue(struct lbr_cs_deferred *deferred)
{
	struct request *request;

	for (request = queue; request < queue + ARRAY_SIZE(queue); request++) {
		/* Pairs with the release in post(). */
		if (atomic_read_acquire(&request->state) != READY)
			continue;
		serve(request);
		/* Pairs with the cmpxchg in post(). */
		atomic_set_release(&request->state, FREE);
		cond_resched();
	}
}

static struct lbr_cs_deferred pager_work;

/* Any context. */
static void post(struct lbr_cs_memory *memory, u64 address, u64 page)
{
	u64 space = memory->mm->context.ctx_id;
	struct request *request = &queue[hash_64(address ^ space, QUEUE_BITS)];

	if (address >= TASK_SIZE_MAX)
		return;
	if (atomic_cmpxchg(&request->state, FREE, FILLING) != FREE) {
		lbr_cs_defer(&pager_work);
		return;
	}
	request->pid = current->pid;
	request->space = space;
	request->address = address;
	request->page = page;
	/* Pairs with the acquire in serve_queue(). */
	atomic_set_release(&request->state, READY);
	lbr_cs_defer(&pager_work);
}

void lbr_cs_want_page(struct lbr_cs_memory *memory, u64 address)
{
	post(memory, address & PAGE_MASK, 0);
}

void lbr_cs_want_study(struct lbr_cs_memory *memory, u64 address, u64 page)
{
	if (page)
		post(memory, address, page);
}

int lbr_cs_pager_start(void)
{
	memset(queue, 0, sizeof(queue));
	/* Waiting for it delays the chains of a process that may not live long. */
	pager_wq = alloc_ordered_workqueue("lbr_callstack", WQ_HIGHPRI | WQ_FREEZABLE);
	lbr_cs_deferred_init(&pager_work, pager_wq, serve_queue);
	return pager_wq ? 0 : -ENOMEM;
}

void lbr_cs_pager_stop(void)
{
	lbr_cs_deferred_cancel(&pager_work);
	destroy_workqueue(pager_wq);
}
