/* spinners THREADS SPIN_MS [SLEEP_US]: threads share one CPU and spin; then each sleeps. */
#include "measure.h"

static long spin_ms, sleep_us;

static SITE void spin(struct site *site)
{
	uint64_t end = clock_ns(CLOCK_MONOTONIC) + spin_ms * 1000000;

	site_enter(site);
	while (clock_ns(CLOCK_MONOTONIC) < end)
		for (volatile int i = 0; i < 10000; i++)
			continue;
	site_leave(site);
}

static SITE void rest(struct site *site)
{
	sleep_at(site, sleep_us);
}

static void *spinner(void *unused)
{
	struct site spun = { 0 }, rested = { 0 };

	name_thread("spinner");
	spin(&spun);
	if (sleep_us)
		rest(&rested);
	site_print(&spun, "spin");
	site_print(&rested, "rest");
	return unused;
}

int main(int argc, char **argv)
{
	long count = number_argument(argc, argv, 1, 2);

	spin_ms = number_argument(argc, argv, 2, 1000);
	sleep_us = number_argument(argc, argv, 3, 0);
	pin_to_cpu(0, sched_getcpu());
	while (count-- > 0)
		start_thread(spinner, NULL);
	pthread_exit(NULL);
}
