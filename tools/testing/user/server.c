// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: server MODE...
 * A server in trouble. Each mode starts a thread or a process. Then it creates the file
 * "ready", and its first thread waits for ever.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Keep every function and every call: no inlining, cloning or tail calls. */
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#define PAGE 4096

static volatile unsigned long sink;
static char *volatile shared_page;

static FRAME void *spin(void *unused)
{
	for (;;)
		sink++;
}

static FRAME void *lock_twice(void *unused)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&mutex);
	pthread_mutex_lock(&mutex);
	return NULL;
}

static FRAME void *idle(void *unused)
{
	for (;;)
		pause();
}

static FRAME void *tick(void *unused)
{
	for (;;)
		usleep(20000);
}

/* The parent of vfork() is in uninterruptible sleep until its child ends. */
static FRAME void *await_child(void *unused)
{
	if (!vfork())
		for (;;)
			pause();
	return NULL;
}

/* A grandchild does the work. */
static FRAME void *prefork(void *unused)
{
	if (!fork()) {
		if (!fork())
			spin(NULL);
		idle(NULL);
	}
	return NULL;
}

/* Children that are gone almost at once. */
static FRAME void *churn(void *unused)
{
	for (;;) {
		if (!fork()) {
			usleep(30000);
			_exit(0);
		}
		wait(NULL);
	}
}

static FRAME void *unmap_page(void *unused)
{
	usleep(500000);
	munmap(shared_page, PAGE);
	return NULL;
}

/*
 * Once the file system of "frozen/file" is frozen, the write waits within its page fault,
 * and the munmap() waits for that fault while it holds or wants the mmap lock.
 */
static FRAME void *write_page(void *unused)
{
	pthread_t thread;

	shared_page = mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, open("frozen/file", O_RDWR), 0);
	if (shared_page == MAP_FAILED || system("fsfreeze -f frozen"))
		abort();
	pthread_create(&thread, NULL, unmap_page, NULL);
	*shared_page = 1;
	return NULL;
}

#define MODE(function) { #function, function }

static const struct {
	const char *name;
	void *(*function)(void *unused);
} modes[] = {
	MODE(spin), MODE(lock_twice), MODE(idle), MODE(tick), MODE(await_child), MODE(prefork),
	MODE(churn), MODE(write_page),
};

int main(int argc, char **argv)
{
	pthread_t thread;

	while (*++argv)
		for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
			if (!strcmp(*argv, modes[i].name))
				pthread_create(&thread, NULL, modes[i].function, NULL);
	usleep(100000);
	close(creat("ready", 0644));
	for (;;)
		sleep(1000);
}
