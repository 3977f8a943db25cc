/*
 * sleeps ROUNDS FIRST_US [SECOND_US [LAST_US]]
 * Each round sleeps in first_site and second_site; then comes one sleep in last_site. 0 skips.
 */
#include "measure.h"

static struct site first, second, last;

static SITE void first_site(long microseconds)
{
	sleep_at(&first, microseconds);
}

static SITE void second_site(long microseconds)
{
	sleep_at(&second, microseconds);
}

static SITE void last_site(long microseconds)
{
	sleep_at(&last, microseconds);
}

int main(int argc, char **argv)
{
	long rounds = number_argument(argc, argv, 1, 1);
	long first_us = number_argument(argc, argv, 2, 100000);
	long second_us = number_argument(argc, argv, 3, 0);
	long last_us = number_argument(argc, argv, 4, 0);

	for (long round = 0; round < rounds; round++) {
		if (first_us)
			first_site(first_us);
		if (second_us)
			second_site(second_us);
	}
	if (last_us)
		last_site(last_us);
	site_print(&first, "first_site");
	site_print(&second, "second_site");
	site_print(&last, "last_site");
	return 0;
}
