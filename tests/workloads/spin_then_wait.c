/* spin_then_wait [SPIN_MS [WAIT_MS]]: spins 1 s, then waits 3 s on a condition variable in vain. */
#include "measure.h"

static SITE void spin(struct site *site, long ms)
{
	uint64_t end = clock_ns(CLOCK_MONOTONIC) + ms * 1000000;

	site_enter(site);
	while (clock_ns(CLOCK_MONOTONIC) < end)
		for (volatile int i = 0; i < 10000; i++)
			continue;
	site_leave(site);
}

static SITE void wait_in_vain(struct site *site, long ms)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
	uint64_t end = clock_ns(CLOCK_REALTIME) + ms * 1000000;
	struct timespec deadline = { (time_t)(end / 1000000000), (long)(end % 1000000000) };

	site_enter(site);
	pthread_mutex_lock(&lock);
	while (pthread_cond_timedwait(&never, &lock, &deadline) != ETIMEDOUT)
		continue;
	site_leave(site);
}

int main(int argc, char **argv)
{
	struct site spun = { 0 }, waited = { 0 };

	spin(&spun, number_argument(argc, argv, 1, 1000));
	wait_in_vain(&waited, number_argument(argc, argv, 2, 3000));
	site_print(&spun, "spin");
	site_print(&waited, "wait_in_vain");
	return 0;
}
