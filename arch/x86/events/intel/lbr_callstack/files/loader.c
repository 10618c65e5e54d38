// SPDX-License-Identifier: GPL-2.0
/*
 * A profiled process's own hooks keep its list of mappings and queue its files, so that its
 * first sample finds both. The worker here does that for a process that was running before its
 * event, that is too large for a hook, or whose list or tables were evicted. It waits for no file.
 */
#include <linux/delay.h>
#include <linux/pid_namespace.h>

#include "deferred.h"
#include "files/code_files.h"
#include "files/loader.h"
#include "files/mappings.h"
#include "files/reader.h"
#include "files/requests.h"
#include "files/visit.h"

/* On PREEMPT_RT spinlocks sleep, the allocator's too, so hooks leave everything to the worker. */
#define HOOKS_MAY_ALLOCATE	(!IS_ENABLED(CONFIG_PREEMPT_RT))
/* A list of so many mappings is about the most that a hook can allocate. */
#define MAX_VMAS_IN_A_HOOK	800
/* A new program's list has room for the libraries that most go on to map, within 512 bytes. */
#define MIN_ROOM_IN_A_HOOK	12U
#define LOCK_TRIES		4

static struct lbr_cs_requests requests;
static struct lbr_cs_deferred requests_work, everyone_work;
static bool is_stopping;

void lbr_cs_ask_about(struct task_struct *task, struct mm_struct *mm, u64 address)
{
	/* If the worker refuses as this may be its own echo, a later sample wakes it. */
	if (lbr_cs_post_request(&requests, mm->context.ctx_id, task->pid, address, jiffies))
		lbr_cs_defer(&requests_work);
}

void lbr_cs_load_ahead(struct task_struct *task)
{
	/* These keys differ from those of samples, so that neither holds off the other. */
	if (!task)
		lbr_cs_defer_reliably(&everyone_work);
	else if (lbr_cs_post_request(&requests, -(u64)task->tgid, task->pid, 0, jiffies))
		lbr_cs_defer_reliably(&requests_work);
}

/* Under the mmap lock. Queue the tables of all of @mm's code, and count its mappings. */
static unsigned int queue_reads(struct mm_struct *mm, enum lbr_cs_urgency urgency, bool may_sleep)
{
	VMA_ITERATOR(iterator, mm, 0);
	struct vm_area_struct *vma;
	unsigned int count = 0;

	for_each_vma(iterator, vma) {
		if (lbr_cs_maps_code_file(vma)) {
			lbr_cs_queue_read(vma->vm_file, urgency);
			count++;
		}
		if (may_sleep)
			cond_resched();
	}
	return min_t(unsigned int, count, LBR_CS_MAX_MAPPINGS);
}

/* Under the mmap lock. Return whether @mm has a complete list now. */
static bool load_in_hook(struct mm_struct *mm)
{
	struct lbr_cs_mappings *list;
	unsigned int count;

	if (mm->map_count > MAX_VMAS_IN_A_HOOK)
		return false;
	count = queue_reads(mm, LBR_CS_LATER, false);
	list = lbr_cs_alloc_mappings(max(count, MIN_ROOM_IN_A_HOOK), LBR_CS_AT_ONCE);
	return list && lbr_cs_list_mappings(mm, list, count);
}

void lbr_cs_note_mapping(struct vm_area_struct *vma, bool is_profiled)
{
	bool is_complete = lbr_cs_update_mappings(vma, is_profiled && HOOKS_MAY_ALLOCATE);

	/* A store through a shared mapping need not move the file's times. */
	if ((vma->vm_flags & VM_SHARED) && (vma->vm_flags & VM_MAYWRITE) && vma->vm_file)
		lbr_cs_inode_may_change(vma->vm_file->f_mapping->host);
	if (!is_profiled || !lbr_cs_maps_code_file(vma))
		return;
	if (!HOOKS_MAY_ALLOCATE) {
		lbr_cs_load_ahead(current);
		return;
	}
	lbr_cs_queue_read(vma->vm_file, LBR_CS_SOON);
	if (!is_complete)
		load_in_hook(vma->vm_mm);
}

/* Fork copies no page-table entry of code, so only a list can place a child's outer frames. */
void lbr_cs_note_fork(struct task_struct *child)
{
	struct mm_struct *mm = current->mm;
	bool is_listed = false;

	if (HOOKS_MAY_ALLOCATE) {
		if (lbr_cs_share_mappings(mm, child->mm))
			return;
		if (mmap_read_trylock(mm)) {
			is_listed = load_in_hook(mm);
			mmap_read_unlock(mm);
		}
		if (is_listed && lbr_cs_share_mappings(mm, child->mm))
			return;
		/* The parent's later children can then share its list. */
		lbr_cs_load_ahead(current);
	}
	lbr_cs_load_ahead(child);
}

/* Whether @mm has a complete list, and none of its files is worth reading ahead. */
static bool is_loaded(const struct mm_struct *mm)
{
	const struct lbr_cs_mappings *list;
	bool is_complete;
	unsigned int i;

	rcu_read_lock();
	list = lbr_cs_mappings_of(mm, &is_complete);
	for (i = 0; is_complete && i < list->count && lbr_cs_quota_has_spare(); i++) {
		const struct lbr_cs_code_file *file = lbr_cs_find_code_file(list->at[i].inode);

		is_complete = file && (READ_ONCE(file->queued) || !lbr_cs_read_is_due(file));
	}
	rcu_read_unlock();
	return is_complete;
}

/* A hook's request often finds the process still within that mmap(). */
static bool lock_patiently(struct mm_struct *mm)
{
	unsigned int tries;

	for (tries = 0; tries < LOCK_TRIES && atomic_read(&mm->mm_users); tries++) {
		if (lbr_cs_try_lock_mm(mm))
			return true;
		usleep_range(100 << tries, 200 << tries);
	}
	return false;
}

/* Return whether to back off: the work was dear, and doing it again soon would gain nothing. */
static bool load(struct mm_struct *mm, u64 address)
{
	struct lbr_cs_mappings *list;
	struct vm_area_struct *vma;
	unsigned int count;
	bool is_complete;

	if ((!address && is_loaded(mm)) || !lock_patiently(mm))
		return false;
	vma = address ? vma_lookup(mm, address) : NULL;
	if (vma && lbr_cs_maps_code_file(vma) && lbr_cs_queue_read(vma->vm_file, LBR_CS_SOON)) {
		mmap_read_unlock(mm);
		return false;
	}
	count = queue_reads(mm, LBR_CS_LATER, true);
	/* The process must not wait for our allocation. */
	mmap_read_unlock(mm);
	list = lbr_cs_alloc_mappings(count, address ? LBR_CS_SOON : LBR_CS_LATER);
	if (!list)
		return true;
	if (!lock_patiently(mm)) {
		lbr_cs_put_mappings(list);
		return address;
	}
	is_complete = lbr_cs_list_mappings(mm, list, count);
	mmap_read_unlock(mm);
	return address || (!is_complete && count == LBR_CS_MAX_MAPPINGS);
}

static bool load_process(pid_t pid, u64 address)
{
	struct task_struct *task;
	struct mm_struct *mm;
	bool backs_off;

	rcu_read_lock();
	task = pid_task(find_pid_ns(pid, &init_pid_ns), PIDTYPE_PID);
	mm = task ? lbr_cs_grab_mm(task) : NULL;
	rcu_read_unlock();
	if (!mm)
		return false;
	backs_off = load(mm, address);
	mmdrop(mm);
	cond_resched();
	return backs_off;
}

static void serve_requests(struct lbr_cs_deferred *deferred)
{
	struct lbr_cs_request *slot;

	for (slot = requests.slots; slot < requests.slots + ARRAY_SIZE(requests.slots); slot++) {
		if (!lbr_cs_take_request(slot))
			continue;
		if (load_process(slot->pid, slot->address))
			lbr_cs_back_off(&slot->backoff, jiffies);
		lbr_cs_finish_request(slot);
	}
}

static void load_everyone(struct lbr_cs_deferred *deferred)
{
	pid_t next;

	for (next = 1; !READ_ONCE(is_stopping); next++) {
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
			load_process(next, 0);
		cond_resched();
	}
}

unsigned long lbr_cs_loader_pending(void)
{
	/* The workers queue their reads before they end, so those are counted after them. */
	unsigned long pending = lbr_cs_deferred_is_busy(&requests_work) +
				lbr_cs_deferred_is_busy(&everyone_work);

	return pending + lbr_cs_reads_pending();
}

static void sweep(unsigned long idle, unsigned long goal)
{
	lbr_cs_sweep_code_files(idle, goal, false);
	lbr_cs_sweep_mappings(idle, goal, false);
}

int lbr_cs_loader_start(void)
{
	memset(&requests, 0, sizeof(requests));
	WRITE_ONCE(is_stopping, false);
	lbr_cs_deferred_init(&requests_work, lbr_cs_files_wq, serve_requests);
	lbr_cs_deferred_init(&everyone_work, lbr_cs_files_wq, load_everyone);
	return lbr_cs_quota_start(sweep);
}

void lbr_cs_loader_stop(void)
{
	WRITE_ONCE(is_stopping, true);
	lbr_cs_deferred_cancel(&everyone_work);
	lbr_cs_deferred_cancel(&requests_work);
	lbr_cs_quota_stop();
	lbr_cs_sweep_mappings(0, 0, true);
	lbr_cs_sweep_code_files(0, 0, true);
}
