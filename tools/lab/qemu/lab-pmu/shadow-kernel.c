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

static void remember(GHashTable **table, void *key, uint64_t ip)
{
	struct entry entry = { shadow, ip };

	if (!*table)
		*table = g_hash_table_new_full(NULL, NULL, NULL, free_entry);
	g_rc_box_acquire(shadow.top);
	g_hash_table_insert(*table, key, g_memdup2(&entry, sizeof(entry)));
}

void shadow_enter_kernel(CPUX86State *env, uint64_t ip, uint64_t sp)
{
	uint64_t number = env->regs[R_EAX];

	remember(&entries, shadow_key(env, sp), ip);
	if ((number >= NR_CLONE && number <= NR_VFORK) || number == NR_CLONE3)
		remember(&forks, (void *)sp, ip);
}

static bool recall(GHashTable *table, void *key, uint64_t ip)
{
	struct entry *entry = table ? g_hash_table_lookup(table, key) : NULL;

	if (!entry || ip - entry->ip > SYSCALL_LENGTH)
		return false;
	shadow_release(shadow.top);
	shadow = entry->thread;
	g_rc_box_acquire(shadow.top);
	return true;
}

static bool resume(CPUX86State *env, uint64_t ip, uint64_t sp, uint64_t dx);

static bool enter_signal_handler(CPUX86State *env, uint64_t sp)
{
	uint64_t old_ip = shadow_peek(env, sp + SIGNAL_IP);
	uint64_t old_sp = shadow_peek(env, sp + SIGNAL_SP);
	uint64_t restorer = shadow_peek(env, sp);

	if (old_sp == sp || !resume(env, old_ip, old_sp, shadow_peek(env, sp + SIGNAL_DX)))
		return false;
	shadow.left_sp = shadow.left_sp ?: old_sp;
	shadow_push(old_ip, old_ip, sp + SIGNAL_IP);
	shadow.top->is_signal = true;
	shadow_push(restorer, restorer, sp);
	return true;
}

static bool resume(CPUX86State *env, uint64_t ip, uint64_t sp, uint64_t dx)
{
	uint64_t pushed;

	if (recall(entries, shadow_key(env, sp), ip) || recall(forks, (void *)sp, ip))
		return true;
	if (dx == sp + SIGNAL_CONTEXT && enter_signal_handler(env, sp))
		return true;

	/* A handler made the thread look as if it had called something, as Go's preemption does. */
	pushed = shadow_peek(env, sp);
	if (!recall(entries, shadow_key(env, sp + sizeof(pushed)), pushed))
		return false;
	shadow_push(pushed, pushed, sp);
	return true;
}

/* What has never entered the kernel is a new thread or a new program. */
void shadow_leave_kernel(CPUX86State *env)
{
	if (!resume(env, env->eip, env->regs[R_ESP], env->regs[R_EDX]))
		shadow_start(env->regs[R_ESP]);
}
