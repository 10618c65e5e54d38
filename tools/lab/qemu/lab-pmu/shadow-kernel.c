// SPDX-License-Identifier: GPL-2.0
/*
 * Carry shadow stacks through the kernel. A thread is known by the address space
 * and the RSP with which it entered, so nothing of Linux's insides is needed.
 */
#include "qemu/osdep.h"
#include "shadow.h"

#define SYSCALL_LENGTH	2
#define NR_CLONE	56
#define NR_VFORK	58
#define NR_CLONE3	435

/* In the frame that Linux builds for a signal handler, from its RSP. */
#define SIGNAL_CONTEXT	8
#define SIGNAL_DX	0x90
#define SIGNAL_SP	0xa8
#define SIGNAL_IP	0xb0

struct entry {
	struct shadow_thread thread;
	uint64_t ip;
};

/* An entry stays until it is replaced: fork and signals return from one twice. */
static GHashTable *entries, *forks;

static void free_entry(void *entry)
{
	shadow_release(((struct entry *)entry)->thread.top);
	g_free(entry);
}

static void remember(GHashTable **table, void *key, const struct entry *entry)
{
	if (!*table)
		*table = g_hash_table_new_full(NULL, NULL, NULL, free_entry);
	shadow_acquire(entry->thread.top);
	g_hash_table_insert(*table, key, g_memdup2(entry, sizeof(*entry)));
}

void shadow_enter_kernel(CPUX86State *env, uint64_t ip, uint64_t sp)
{
	struct entry entry = { *shadow_of(env), ip };
	uint64_t number = env->regs[R_EAX];

	QEMU_LOCK_GUARD(&shadow_lock);
	remember(&entries, shadow_key(env, sp), &entry);
	if ((number >= NR_CLONE && number <= NR_VFORK) || number == NR_CLONE3)
		remember(&forks, (void *)sp, &entry);
}

static const struct entry *find(GHashTable *table, void *key)
{
	return table ? g_hash_table_lookup(table, key) : NULL;
}

static bool is_at(const struct entry *entry, uint64_t ip)
{
	return entry && ip - entry->ip <= SYSCALL_LENGTH;
}

static bool recall(CPUX86State *env, const struct entry *entry)
{
	shadow_release(shadow_of(env)->top);
	*shadow_of(env) = entry->thread;
	shadow_acquire(entry->thread.top);
	return true;
}

static bool resume(CPUX86State *env, uint64_t ip, uint64_t sp, uint64_t dx);

static bool enter_signal_handler(CPUX86State *env, uint64_t sp)
{
	uint64_t old_ip = shadow_peek(env, sp + SIGNAL_IP);
	uint64_t old_sp = shadow_peek(env, sp + SIGNAL_SP);
	struct shadow_thread *thread = shadow_of(env);

	if (old_sp == sp || !resume(env, old_ip, old_sp, shadow_peek(env, sp + SIGNAL_DX)))
		return false;
	thread->left_sp = thread->left_sp ?: old_sp;
	shadow_plant(thread, SHADOW_SIGNAL, old_ip, sp + SIGNAL_IP);
	shadow_plant(thread, SHADOW_PLANTED, shadow_peek(env, sp), sp);
	return true;
}

static bool resume(CPUX86State *env, uint64_t ip, uint64_t sp, uint64_t dx)
{
	const struct entry *own = find(entries, shadow_key(env, sp));
	const struct entry *parent = find(forks, (void *)sp);
	const struct entry *above = find(entries, shadow_key(env, sp + WORD));

	/* A child may have got the page tables of a dead process, which forked from elsewhere. */
	if (is_at(parent, ip) && !(is_at(own, ip) && shadow_is_intact(env, own->thread.top, 0)))
		return recall(env, parent);
	if (is_at(own, ip))
		return recall(env, own);
	if (dx == sp + SIGNAL_CONTEXT && enter_signal_handler(env, sp))
		return true;

	/* A handler made the thread look as if it had called something, as Go's preemption does. */
	if (is_at(above, shadow_peek(env, sp))) {
		recall(env, above);
		shadow_plant(shadow_of(env), SHADOW_PLANTED, shadow_peek(env, sp), sp);
		return true;
	}
	/* A handler sent it elsewhere, and that code may push a way back. */
	if (own && own->thread.top->caller && shadow_is_intact(env, own->thread.top, 0)) {
		recall(env, own);
		shadow_plant(shadow_of(env), SHADOW_UNKNOWN, 0, sp - WORD);
		return true;
	}
	return false;
}

/* What has never entered the kernel is a new thread or a new program. */
void shadow_leave_kernel(CPUX86State *env)
{
	QEMU_LOCK_GUARD(&shadow_lock);
	if (!resume(env, env->eip, env->regs[R_ESP], env->regs[R_EDX]))
		shadow_start(shadow_of(env), env->regs[R_ESP]);
}
