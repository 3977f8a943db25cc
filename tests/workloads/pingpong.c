/*
 * pingpong MILLISECONDS [SLEEP_US [CPU]]
 * Threads "ping" and "pong" bounce a byte through pipes, both on CPU if it is given. Meanwhile
 * "sleeper" sleeps once. A site's count is its round trips.
 */
#include "measure.h"

static int to_pong[2], to_ping[2];
static uint64_t duration_ns;

static SITE void *ping(void *unused)
{
	struct site site = { 0 };
	uint64_t rounds = 0, end = clock_ns(CLOCK_MONOTONIC) + duration_ns;
	char byte = 0;

	name_thread("ping");
	site_enter(&site);
	for (; rounds % 16 || clock_ns(CLOCK_MONOTONIC) < end; rounds++)
		MUST(write(to_pong[1], &byte, 1) == 1 && read(to_ping[0], &byte, 1) == 1);
	site_leave(&site);
	close(to_pong[1]);
	site.count = rounds;
	site_print(&site, "ping");
	return unused;
}

static SITE void *pong(void *unused)
{
	struct site site = { 0 };
	uint64_t rounds = 0;
	char byte;

	name_thread("pong");
	site_enter(&site);
	for (; read(to_pong[0], &byte, 1) == 1; rounds++)
		MUST(write(to_ping[1], &byte, 1) == 1);
	site_leave(&site);
	site.count = rounds;
	site_print(&site, "pong");
	return unused;
}

static SITE void *one_long_sleep(void *microseconds)
{
	struct site site = { 0 };

	name_thread("sleeper");
	sleep_at(&site, *(long *)microseconds);
	site_print(&site, "one_long_sleep");
	return NULL;
}

int main(int argc, char **argv)
{
	long sleep_us = number_argument(argc, argv, 2, 0);
	long cpu = number_argument(argc, argv, 3, -1);
	pthread_t threads[3];
	int count = 0;

	duration_ns = number_argument(argc, argv, 1, 1000) * 1000000;
	if (cpu >= 0)
		pin_to_cpu(0, (int)cpu);
	MUST(pipe(to_pong) == 0 && pipe(to_ping) == 0);
	threads[count++] = start_thread(pong, NULL);
	threads[count++] = start_thread(ping, NULL);
	if (sleep_us)
		threads[count++] = start_thread(one_long_sleep, &sleep_us);
	while (count > 0)
		pthread_join(threads[--count], NULL);
	return 0;
}
