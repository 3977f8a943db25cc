/* Two threads, "forward" and "backward", take two locks in opposite orders, and wait for ever. */
#include "measure.h"

static pthread_mutex_t lock_a = PTHREAD_MUTEX_INITIALIZER, lock_b = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t each_holds_one;

static SITE void *lock_a_then_b(void *unused)
{
	name_thread("forward");
	pthread_mutex_lock(&lock_a);
	pthread_barrier_wait(&each_holds_one);
	pthread_mutex_lock(&lock_b);
	return unused;
}

static SITE void *lock_b_then_a(void *unused)
{
	name_thread("backward");
	pthread_mutex_lock(&lock_b);
	pthread_barrier_wait(&each_holds_one);
	pthread_mutex_lock(&lock_a);
	return unused;
}

int main(void)
{
	pthread_barrier_init(&each_holds_one, NULL, 2);
	start_thread(lock_a_then_b, NULL);
	pthread_join(start_thread(lock_b_then_a, NULL), NULL);
	return 0;
}
