/* crowd THREADS ROUNDS SLEEP_US: every thread sleeps ROUNDS times, and prints its own line. */
#include "measure.h"

static long rounds, sleep_us;

static SITE void crowd_sleep(struct site *site)
{
	sleep_at(site, sleep_us);
}

static void *member(void *unused)
{
	struct site site = { 0 };

	name_thread("member");
	for (long round = 0; round < rounds; round++)
		crowd_sleep(&site);
	site_print(&site, "crowd_sleep");
	return unused;
}

int main(int argc, char **argv)
{
	long count = number_argument(argc, argv, 1, 100);
	pthread_t *threads = calloc(count, sizeof(*threads));

	MUST(threads);
	rounds = number_argument(argc, argv, 2, 1);
	sleep_us = number_argument(argc, argv, 3, 200000);
	for (long i = 0; i < count; i++)
		threads[i] = start_thread(member, NULL);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	return 0;
}
