// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "jobs.h"

#define MOST_RUNNING		16
#define MOST_RUNNING_FOR_ONE	4
#define MOST_STUCK_FOR_ONE	32

struct table accounts = TABLE_OF(struct account);
/* The account of each killed worker, by its process ID. */
static struct table stuck = TABLE_OF(struct account *);
static struct job *running;
static u32 nr_queued, nr_running;
static const char *worker_path;
static int signals, null;

void jobs_init(const char *worker)
{
	sigset_t set;

	worker_path = worker;
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	/* No descriptor that we pass on may have a number that a worker expects another at. */
	do {
		null = open("/dev/null", O_RDWR | O_CLOEXEC);
		if (signals < 0 || null < 0)
			die("cannot prepare for workers: %m");
	} while (null <= FD_SECOND_COPY);
}

int jobs_fd(void)
{
	return signals;
}

struct account *account_of(u32 uid)
{
	struct account *account = table_get(&accounts, &uid, sizeof(uid));

	account->uid = uid;
	return account;
}

void submit_job(struct job job)
{
	struct job *queued = duplicate(&job, sizeof(job));
	struct account *account = job.account;

	queued->copies[0] = -1;
	queued->copies[1] = -1;
	queued->reply = -1;
	queued->deadline = job.deadline ?: INT64_MAX;
	if (account->first && job.deadline) {
		queued->next = account->first;
		account->first = queued;
	} else {
		*(account->first ? &account->last->next : &account->first) = queued;
		account->last = queued;
	}
	account->queued++;
	nr_queued++;
}

static void finish(struct job *job)
{
	struct buffer reply = {};

	if (job->reply >= 0) {
		lseek(job->reply, 0, SEEK_SET);
		buffer_read(&reply, job->reply);
		close(job->reply);
	}
	job->finish(job, (struct cursor){ reply.data, reply.size });
	buffer_free(&reply);
	buffer_free(&job->offsets);
	free(job);
}

static bool spawn(struct job *job, int request)
{
	const int fds[] = {
		[FD_REQUEST] = request, [FD_REPLY] = job->reply, [STDERR_FILENO] = null,
		[FD_COPY] = job->copies[0], [FD_SECOND_COPY] = job->copies[1],
	};
	char *arguments[2] = { (char *)worker_path };
	posix_spawn_file_actions_t actions;
	int error;

	posix_spawn_file_actions_init(&actions);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		posix_spawn_file_actions_adddup2(&actions, fds[i] < 0 ? null : fds[i], i);
	error = posix_spawn(&job->pid, worker_path, &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	return !error;
}

static bool start(struct job *job)
{
	struct request request = { .live = recording.live };
	bool started;
	int fd;

	job->timed_out = now() >= job->deadline || job->account->stuck >= MOST_STUCK_FOR_ONE;
	if (job->timed_out || !job->prepare(job, &request))
		return false;
	request.count = buffer_count(&job->offsets, u64);
	job->deadline = MIN(job->deadline, now() + job->time_limit);
	job->reply = memfd_create("reply", MFD_CLOEXEC);
	fd = memfd_create("request", MFD_CLOEXEC);
	started = job->reply >= 0 && write_all(fd, &request, sizeof(request)) &&
		  write_all(fd, job->offsets.data, job->offsets.size) && !lseek(fd, 0, SEEK_SET) &&
		  spawn(job, fd);
	close(fd);
	return started;
}

/* Root's jobs do not wait for others', and one that is too late needs no worker. */
static bool may_go(const struct account *account)
{
	if (!account->first)
		return false;
	if (account->first->deadline <= now())
		return true;
	return account->running < MOST_RUNNING_FOR_ONE &&
	       (!account->uid || nr_running < MOST_RUNNING);
}

/* The users take turns. */
static struct job *take_next(void)
{
	struct account *account, *best = NULL;
	struct job *job;

	if (!nr_queued)
		return NULL;
	table_for_each(account, &accounts)
		if (may_go(account) && (!best || account->last_start < best->last_start))
			best = account;
	if (!best)
		return NULL;
	job = best->first;
	best->first = job->next;
	best->queued--;
	nr_queued--;
	return job;
}

static void end_running(struct job **link)
{
	struct job *job = *link;

	*link = job->next;
	job->account->running--;
	nr_running--;
	finish(job);
}

/* We do not wait for a killed worker, which may be in a sleep that no signal ends. */
static void abandon(struct job **link)
{
	struct job *job = *link;
	struct account **account = table_get(&stuck, &job->pid, sizeof(job->pid));

	kill(job->pid, SIGKILL);
	*account = job->account;
	job->account->stuck++;
	job->timed_out = true;
	end_running(link);
}

/* Ends late jobs and starts the next ones. Returns when to call again: 0 if any has finished. */
s64 jobs_advance(void)
{
	s64 next = INT64_MAX;
	struct job *job;

	for (struct job **link = &running; *link;) {
		if (now() >= (*link)->deadline) {
			abandon(link);
			next = 0;
		} else {
			link = &(*link)->next;
		}
	}
	while ((job = take_next())) {
		if (!start(job)) {
			finish(job);
			next = 0;
			continue;
		}
		job->next = running;
		running = job;
		job->account->running++;
		job->account->last_start = now();
		nr_running++;
	}
	for (job = running; job; job = job->next)
		next = MIN(next, job->deadline);
	return next;
}

void jobs_reap(void)
{
	struct signalfd_siginfo info;
	int pid;

	while (read(signals, &info, sizeof(info)) > 0)
		;
	while ((pid = waitpid(-1, NULL, WNOHANG)) > 0) {
		struct account **account = table_find(&stuck, &pid, sizeof(pid));
		struct job **link = &running;

		if (account) {
			(*account)->stuck--;
			table_delete(&stuck, account);
		}
		while (*link && (*link)->pid != pid)
			link = &(*link)->next;
		if (*link)
			end_running(link);
	}
}
