/*
 * crowd THREADS ROUNDS SLEEP_US [STALL_US]
 * Every thread sleeps ROUNDS times, and prints its own line. At its end the first also stalls.
 */
#include "measure.h"

static long rounds, sleep_us, stall_us;

static SITE void crowd_sleep(struct site *site)
{
	sleep_at(site, sleep_us);
}

static SITE void stall(struct site *site)
{
	sleep_at(site, stall_us);
	site_print(site, "stall");
}

static void *member(void *stalls)
{
	struct site site = { 0 };

	name_thread("member");
	for (long round = 0; round < rounds; round++)
		crowd_sleep(&site);
	site_print(&site, "crowd_sleep");
	if (stalls)
		stall(&(struct site){ 0 });
	return NULL;
}

int main(int argc, char **argv)
{
	long count = number_argument(argc, argv, 1, 100);
	pthread_t *threads = calloc(count, sizeof(*threads));

	MUST(threads);
	rounds = number_argument(argc, argv, 2, 1);
	sleep_us = number_argument(argc, argv, 3, 200000);
	stall_us = number_argument(argc, argv, 4, 0);
	for (long i = 0; i < count; i++)
		threads[i] = start_thread(member, stall_us && i == 0 ? &stall_us : NULL);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	return 0;
}
