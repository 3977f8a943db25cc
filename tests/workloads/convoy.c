/* convoy [MS]: waits 700 ms for a lock whose holder, the thread "holder", is asleep. */
#include "measure.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t locked;
static long hold_us;
static struct site dozed;

static SITE void doze_with_lock(void)
{
	sleep_at(&dozed, hold_us);
}

static SITE void release_lock(void)
{
	pthread_mutex_unlock(&lock);
}

static void *holder(void *unused)
{
	name_thread("holder");
	pthread_mutex_lock(&lock);
	pthread_barrier_wait(&locked);
	doze_with_lock();
	release_lock();
	pause(); /* until the process ends */
	return unused;
}

static SITE void take_lock(struct site *site)
{
	site_enter(site);
	pthread_mutex_lock(&lock);
	site_leave(site);
}

int main(int argc, char **argv)
{
	struct site site = { 0 };

	hold_us = 1000 * number_argument(argc, argv, 1, 700);
	pthread_barrier_init(&locked, NULL, 2);
	start_thread(holder, NULL);
	pthread_barrier_wait(&locked);
	take_lock(&site);
	site_print(&dozed, "doze_with_lock");
	site_print(&site, "take_lock");
	return 0;
}
