/*
 * pool [MS]: 64 threads idle on a condition variable for 3 s, while the thread "worker" waits
 * 400 ms for a mutex.
 */
#include "measure.h"

#include <stdbool.h>

#define POOL_SIZE 64

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER, busy = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static bool closing;

static SITE void *wait_for_work(void *unused)
{
	struct site site = { 0 };

	name_thread("pool");
	site_enter(&site);
	pthread_mutex_lock(&queue_lock);
	while (!closing)
		pthread_cond_wait(&work, &queue_lock);
	pthread_mutex_unlock(&queue_lock);
	site_leave(&site);
	site_print(&site, "wait_for_work");
	return unused;
}

static SITE void *contend(void *unused)
{
	struct site site = { 0 };

	name_thread("worker");
	site_enter(&site);
	pthread_mutex_lock(&busy);
	site_leave(&site);
	site_print(&site, "contend");
	return unused;
}

int main(int argc, char **argv)
{
	long ms = number_argument(argc, argv, 1, 3000);
	pthread_t pool[POOL_SIZE];

	for (int i = 0; i < POOL_SIZE; i++)
		pool[i] = start_thread(wait_for_work, NULL);
	pthread_mutex_lock(&busy);

	pthread_t worker = start_thread(contend, NULL);
	usleep(400000);
	pthread_mutex_unlock(&busy);
	pthread_join(worker, NULL);
	usleep((ms - 400) * 1000);

	pthread_mutex_lock(&queue_lock);
	closing = true;
	pthread_cond_broadcast(&work);
	pthread_mutex_unlock(&queue_lock);
	for (int i = 0; i < POOL_SIZE; i++)
		pthread_join(pool[i], NULL);
	return 0;
}
