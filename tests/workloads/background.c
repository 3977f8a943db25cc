/*
 * background nap|told|exit|leave
 * Sleeps 300 ms in real_cause, beside a thread that naps.
 *   nap    the napper dies with the process
 *   told   it is told to stop, and joined
 *   exit   another thread sleeps and then calls exit, while the main one naps
 *   leave  the main thread exits alone, and the other sleeps for ever
 */
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "measure.h"

static atomic_bool stop;
static atomic_int naps;

static SITE void real_cause(void)
{
	usleep(300000);
}

static SITE void *nap(void *microseconds)
{
	while (!stop) {
		usleep(*(int *)microseconds);
		naps++;
	}
	return NULL;
}

static void *cause_then_exit(void *unused)
{
	real_cause();
	exit(0);
	return unused;
}

static SITE void *stay_behind(void *unused)
{
	name_thread("survivor");
	sleep(1000);
	return unused;
}

int main(int argc, char **argv)
{
	static int short_us = 500, long_us = 7000;
	const char *how = argc > 1 ? argv[1] : "nap";

	if (!strcmp(how, "leave")) {
		start_thread(stay_behind, NULL);
		pthread_exit(NULL);
	}
	if (!strcmp(how, "exit")) {
		start_thread(cause_then_exit, NULL);
		nap(&short_us);
	}

	bool told = !strcmp(how, "told");
	pthread_t napper = start_thread(nap, told ? &long_us : &short_us);
	while (naps < 5)
		sched_yield();
	real_cause();
	stop = told;
	if (told)
		pthread_join(napper, NULL);
	return 0;
}
