// SPDX-License-Identifier: GPL-2.0
/*
 * Turns requests into lists of mappings and queued reads. The worker here waits for
 * no file, and only tries the mmap lock, whose holder may be stalled.
 */
#include <linux/file.h>
#include <linux/hash.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>

#include "deferred.h"
#include "files/loader.h"
#include "files/mappings.h"
#include "files/reader.h"
#include "files/records.h"

#define QUEUE_BITS	8
#define QUEUE_PROBES	4
#define REPEAT_AFTER	HZ

enum { FREE, FILLING, READY };

enum kind {
	TABLE,		/* of the file at @address in @pid's process */
	MAPPINGS,	/* of @pid's process */
	PROCESS,	/* both, and for all of its files */
	FILE,		/* the table of @file */
};

/**
 * struct request - one place in the queue
 * @state: whoever moves it from FREE owns the rest, and READY hands it to the worker
 * @key: what was asked for. It stays in a free place, to hold off repeats.
 * @quiet_until: until when it does
 * @kind: what to do
 * @pid: a task of the process
 * @address: of code
 * @file: with a reference
 * @memcg: who pays for @file, likewise
 */
struct request {
	atomic_t state;
	u64 key;
	unsigned long quiet_until;
	enum kind kind;
	pid_t pid;
	u64 address;
	struct file *file;
	struct mem_cgroup *memcg;
};

static struct request queue[1 << QUEUE_BITS];
static struct lbr_cs_deferred queue_work_item, all_work_item;
static atomic_t all_pending;

/* Any context. Return a place to fill in, unless @key was asked for lately or there is none. */
static struct request *claim(u64 key)
{
	unsigned int first = hash_64(key, QUEUE_BITS), i;
	struct request *request, *oldest = NULL;

	for (i = 0; i < QUEUE_PROBES; i++) {
		request = &queue[(first + i) % ARRAY_SIZE(queue)];
		if (READ_ONCE(request->key) == key &&
		    time_before(jiffies, READ_ONCE(request->quiet_until)))
			return NULL;
		if (atomic_read(&request->state) == FREE &&
		    (!oldest || time_before(READ_ONCE(request->quiet_until),
					    READ_ONCE(oldest->quiet_until))))
			oldest = request;
	}
	if (!oldest || atomic_cmpxchg(&oldest->state, FREE, FILLING) != FREE)
		return NULL;
	WRITE_ONCE(oldest->key, key);
	WRITE_ONCE(oldest->quiet_until, jiffies + REPEAT_AFTER);
	return oldest;
}

/* After too many echoes. A later sample asks again. */
static void withdraw(struct request *request)
{
	/* Ours was served, and a hook has taken the place. No sample can repeat that. */
	if (request->kind == FILE) {
		/* Pairs with the cmpxchg in serve_queue(). */
		atomic_set_release(&request->state, READY);
		lbr_cs_defer_reliably(&queue_work_item);
		return;
	}
	WRITE_ONCE(request->quiet_until, jiffies);
	/* Pairs with the cmpxchg in claim(). */
	atomic_set_release(&request->state, FREE);
}

static void post(u64 key, enum kind kind, pid_t pid, u64 address, bool from_sample)
{
	struct request *request = claim(key);

	if (!request)
		return;
	request->kind = kind;
	request->pid = pid;
	request->address = address;
	/* Pairs with the acquire in serve_queue(). */
	atomic_set_release(&request->state, READY);
	if (!from_sample) {
		lbr_cs_defer_reliably(&queue_work_item);
	} else if (!lbr_cs_defer(&queue_work_item) &&
		   atomic_cmpxchg(&request->state, READY, FILLING) == READY) {
		withdraw(request);
	}
}

static u64 file_key(const struct lbr_cs_stamp *stamp, enum kind kind)
{
	return ((u64)stamp->inode + stamp->ctime + stamp->ino * GOLDEN_RATIO_64) * 4 + kind;
}

void lbr_cs_want_table(const struct lbr_cs_stamp *stamp, u64 address)
{
	post(file_key(stamp, TABLE), TABLE, current->pid, address, true);
}

static u64 space_key(const struct mm_struct *mm, unsigned int changes)
{
	/* However often a huge address space changes, it is listed once a second. */
	if (!lbr_cs_is_quick_to_list(mm))
		changes = 0;
	return (mm->context.ctx_id << 32 | changes) * 4 + MAPPINGS;
}

void lbr_cs_want_mappings(unsigned int changes)
{
	post(space_key(current->mm, changes), MAPPINGS, current->pid, 0, true);
}

void lbr_cs_prefetch_process(struct task_struct *task)
{
	if (task) {
		post((u64)task->tgid * 4 + PROCESS, PROCESS, task->pid, 0, false);
	} else {
		atomic_set(&all_pending, 1);
		lbr_cs_defer_reliably(&all_work_item);
	}
}

/* By the file, since the process may be gone, or still hold its lock, when the worker runs. */
void lbr_cs_prefetch_mapping(struct vm_area_struct *vma)
{
	struct lbr_cs_stamp stamp = lbr_cs_stamp(vma->vm_file->f_mapping->host);
	struct request *request = claim(file_key(&stamp, FILE));

	if (!request)
		return;
	request->kind = FILE;
	request->file = get_file(vma->vm_file);
	request->memcg = get_mem_cgroup_from_mm(vma->vm_mm);
	/* Pairs with the acquire in serve_queue(). */
	atomic_set_release(&request->state, READY);
	lbr_cs_defer_reliably(&queue_work_item);
}

static bool needs_read(struct vm_area_struct *vma)
{
	struct lbr_cs_record *record;
	struct lbr_cs_stamp stamp;
	bool due;

	if (!lbr_cs_maps_code_file(vma) || mapping_writably_mapped(vma->vm_file->f_mapping))
		return false;
	stamp = lbr_cs_stamp(vma->vm_file->f_mapping->host);
	rcu_read_lock();
	record = lbr_cs_find_record(&stamp);
	due = !record || lbr_cs_record_is_due(record);
	rcu_read_unlock();
	return due;
}

bool lbr_cs_note_mapping(struct vm_area_struct *vma)
{
	/* A store through a shared mapping need not move the file's time of change. */
	if ((vma->vm_flags & VM_SHARED) && (vma->vm_flags & VM_MAYWRITE) && vma->vm_file)
		lbr_cs_forget_inode(vma->vm_file->f_mapping->host);
	lbr_cs_update_mappings(vma);
	return needs_read(vma);
}

/* Fork copies no page-table entry of code, so a child's outer frames lie in absent pages. */
void lbr_cs_note_fork(struct task_struct *child)
{
	if (child->mm && current->mm && child->mm != current->mm &&
	    !lbr_cs_share_mappings(current->mm, child->mm))
		post(space_key(child->mm, UINT_MAX), MAPPINGS, child->pid, 0, false);
}

/* The first file that needs a read from @address on and below @end, with a reference. */
static struct file *next_unread(struct mm_struct *mm, unsigned long *address, unsigned long end)
{
	VMA_ITERATOR(iterator, mm, *address);
	struct vm_area_struct *vma;
	struct file *file = NULL;

	if (!mmap_read_trylock(mm))
		return ERR_PTR(-EBUSY);
	for_each_vma_range(iterator, vma, end) {
		if (needs_read(vma)) {
			file = get_file(vma->vm_file);
			*address = vma->vm_end;
			break;
		}
		cond_resched();
	}
	mmap_read_unlock(mm);
	return file;
}

static int queue_reads(struct mm_struct *mm, struct mem_cgroup *memcg, unsigned long address,
		       unsigned long end, bool soon)
{
	while (address < end) {
		struct file *file = next_unread(mm, &address, end);

		if (IS_ERR_OR_NULL(file))
			return PTR_ERR_OR_ZERO(file);
		lbr_cs_queue_read(file, memcg, soon);
		fput(file);
		cond_resched();
	}
	return 0;
}

/* Whether the list of @mm's mappings has a file at @address that is no longer as it was. */
static bool list_is_stale(struct mm_struct *mm, u64 address)
{
	const struct lbr_cs_mapping *mapping;
	unsigned int changes;
	bool stale;

	rcu_read_lock();
	mapping = lbr_cs_find_mapping(lbr_cs_mappings_of(mm, &changes), address);
	stale = mapping && !lbr_cs_find_record(&mapping->stamp);
	rcu_read_unlock();
	return stale;
}

static int serve_process(enum kind kind, pid_t pid, u64 address)
{
	struct mem_cgroup *memcg, *old;
	struct task_struct *task;
	struct mm_struct *mm;
	int err = 0;

	rcu_read_lock();
	task = pid_task(find_pid_ns(pid, &init_pid_ns), PIDTYPE_PID);
	mm = task ? get_task_mm(task) : NULL;
	rcu_read_unlock();
	if (!mm)
		return -ESRCH;

	memcg = get_mem_cgroup_from_mm(mm);
	if (lbr_cs_is_throttled(memcg))
		err = -EBUSY;
	else if (kind == TABLE)
		err = queue_reads(mm, memcg, address, address + 1, true);
	/* A file's stamp also changes when it is renamed or unlinked. */
	if (!err && (kind != TABLE || list_is_stale(mm, address))) {
		old = set_active_memcg(memcg);
		err = lbr_cs_list_mappings(mm, LBR_CS_GFP_LOADER);
		set_active_memcg(old);
	}
	if (!err && kind == PROCESS)
		err = queue_reads(mm, memcg, 0, TASK_SIZE_MAX, false);
	mem_cgroup_put(memcg);
	/* Tearing down an address space can wait for FUSE. */
	mmput_async(mm);
	return err;
}

static void put_file(struct request *request)
{
	fput(request->file);
	mem_cgroup_put(request->memcg);
}

static void serve(struct request *request)
{
	int err = 0;

	if (request->kind == FILE) {
		if (lbr_cs_is_throttled(request->memcg))
			err = -EBUSY;
		else
			lbr_cs_queue_read(request->file, request->memcg, true);
		put_file(request);
	} else {
		err = serve_process(request->kind, request->pid, request->address);
	}
	/* A later sample has better luck, or comes from another process. */
	if (err == -EBUSY || err == -ESRCH)
		WRITE_ONCE(request->quiet_until, jiffies + 1);
}

static void serve_queue(struct lbr_cs_deferred *deferred)
{
	struct request *request;

	for (request = queue; request < queue + ARRAY_SIZE(queue); request++) {
		/* Pairs with the release of READY. FILLING keeps a sample from withdrawing it. */
		if (atomic_read(&request->state) != READY ||
		    atomic_cmpxchg(&request->state, READY, FILLING) != READY)
			continue;
		serve(request);
		/* Pairs with the cmpxchg in claim(). */
		atomic_set_release(&request->state, FREE);
		cond_resched();
	}
}

static void serve_all_processes(struct lbr_cs_deferred *deferred)
{
	pid_t next = 1;

	atomic_set(&all_pending, 2);
	while (atomic_read(&all_pending)) {
		struct pid *pid;
		bool is_process;

		rcu_read_lock();
		pid = find_ge_pid(next, &init_pid_ns);
		is_process = pid && pid_has_task(pid, PIDTYPE_TGID);
		next = pid_nr(pid);
		rcu_read_unlock();
		if (!pid)
			break;
		if (is_process)
			serve_process(PROCESS, next, 0);
		next++;
		cond_resched();
	}
	atomic_cmpxchg(&all_pending, 2, 0);
}

unsigned long lbr_cs_loader_pending(void)
{
	unsigned long pending = !!atomic_read(&all_pending);
	const struct request *request;

	/* A request queues its reads before it ends, so they are counted after it. */
	for (request = queue; request < queue + ARRAY_SIZE(queue); request++)
		pending += atomic_read_acquire(&request->state) != FREE;
	return pending + lbr_cs_reads_pending();
}

int lbr_cs_loader_start(void)
{
	struct request *request;

	for (request = queue; request < queue + ARRAY_SIZE(queue); request++)
		*request = (struct request){ .quiet_until = jiffies };
	lbr_cs_deferred_init(&queue_work_item, lbr_cs_files_wq, serve_queue);
	lbr_cs_deferred_init(&all_work_item, lbr_cs_files_wq, serve_all_processes);
	return lbr_cs_records_start();
}

void lbr_cs_loader_stop(void)
{
	struct request *request;

	atomic_set(&all_pending, 0);
	lbr_cs_deferred_cancel(&all_work_item);
	lbr_cs_deferred_cancel(&queue_work_item);
	for (request = queue; request < queue + ARRAY_SIZE(queue); request++)
		if (atomic_xchg(&request->state, FREE) == READY && request->kind == FILE)
			put_file(request);
	lbr_cs_cancel_reads();
	lbr_cs_mappings_stop();
	lbr_cs_records_stop();
}
