// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: TROUBLE=deadlock|contention|leak troubled
 * A server with one of the faults that the recipes find. It runs until it is killed.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Keep every function and every call: no inlining, cloning or tail calls. */
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#define PAGE_SIZE 4096

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t journal = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;
static void *volatile block;

static FRAME void lock_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&both_hold_one);
	pthread_mutex_lock(second);
}

static FRAME void *transfer(void *unused)
{
	lock_both(&accounts, &journal);
	return NULL;
}

static FRAME void *audit(void *unused)
{
	lock_both(&journal, &accounts);
	return NULL;
}

static FRAME void *update(void *unused)
{
	for (;;) {
		pthread_mutex_lock(&accounts);
		usleep(20000);
		pthread_mutex_unlock(&accounts);
		usleep(5000);
	}
	return NULL;
}

static FRAME void borrow(void)
{
	block = malloc(5000);
	free(block);
}

static FRAME void remember(void)
{
	block = malloc(1000);
}

static FRAME void grow_cache(void)
{
	char *page = mmap(NULL, PAGE_SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*page = 1;
}

static FRAME void *leak(void *unused)
{
	for (;;) {
		borrow();
		remember();
		grow_cache();
		usleep(20000);
	}
	return NULL;
}

static void start(void *(*function)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, function, NULL);
}

int main(void)
{
	const char *trouble = getenv("TROUBLE");

	pthread_barrier_init(&both_hold_one, NULL, 2);
	if (!strcmp(trouble, "deadlock")) {
		start(transfer);
		start(audit);
	} else if (!strcmp(trouble, "contention")) {
		start(update);
		start(update);
	} else {
		start(leak);
	}
	return pause();
}
