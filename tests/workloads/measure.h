/*
 * Lets a workload measure its own waits, so that tests have a truth to compare with on a loaded
 * machine. A site prints as one line: NAME TID COUNT OFF_CPU_NS WALL_NS ENTERED_NS LEFT_NS.
 */
#pragma once

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Tests look for these in stacks, so the compiler must not clone, merge or rename them. */
#if __has_attribute(noipa)
#define SITE __attribute__((noipa))
#else
#define SITE __attribute__((noinline))
#endif

#define MUST(condition)                           \
	do {                                      \
		if (!(condition))                 \
			err(2, "%s", #condition); \
	} while (0)

struct site {
	uint64_t count, wall_ns, cpu_ns;
	uint64_t entered_ns, left_ns; /* first and last */
};

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* A first call faults pages in, and could be preempted inside a site but outside its measure. */
__attribute__((constructor)) static void warm_clock(void)
{
	clock_ns(CLOCK_MONOTONIC);
}

static inline void site_enter(struct site *site)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (!site->count)
		site->entered_ns = now;
	site->wall_ns -= now;
	site->cpu_ns -= clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static inline void site_leave(struct site *site)
{
	site->cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
	site->left_ns = clock_ns(CLOCK_MONOTONIC);
	site->wall_ns += site->left_ns;
	site->count++;
}

/* One write and no lock, so that thousands of threads can print without waiting for each other. */
static inline void site_print(const struct site *site, const char *name)
{
	uint64_t off_cpu_ns = site->wall_ns > site->cpu_ns ? site->wall_ns - site->cpu_ns : 0;
	char line[160];
	int size = snprintf(line, sizeof(line),
			    "%s %d %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
			    name, gettid(), site->count, off_cpu_ns, site->wall_ns,
			    site->entered_ns, site->left_ns);

	MUST(write(STDOUT_FILENO, line, size) == size);
}

static inline void sleep_at(struct site *site, long microseconds)
{
	site_enter(site);
	usleep(microseconds);
	site_leave(site);
}

static inline long number_argument(int argc, char **argv, int index, long otherwise)
{
	return index < argc ? strtol(argv[index], NULL, 10) : otherwise;
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 << 10);
	errno = pthread_create(&thread, &attr, run, argument);
	MUST(errno == 0);
	pthread_attr_destroy(&attr);
	return thread;
}

static inline void name_thread(const char *name)
{
	pthread_setname_np(pthread_self(), name);
}

/* A tid of 0 is the caller. */
static inline void pin_to_cpu(pid_t tid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	MUST(sched_setaffinity(tid, sizeof(set), &set) == 0);
}
