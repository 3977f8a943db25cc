/* Three threads take turns, as under an interpreter's lock, and each sleeps through its turn. */
#include "measure.h"

#define THREADS 3
#define ROUNDS 4

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t called[THREADS];
static long whose;

static SITE void await_turn(long me)
{
	pthread_mutex_lock(&guard);
	while (whose != me)
		pthread_cond_wait(&called[me], &guard);
	pthread_mutex_unlock(&guard);
}

static void *take_turns(void *number)
{
	long me = *(long *)number;

	for (int round = 0; round < ROUNDS; round++) {
		await_turn(me);
		usleep(40000);
		pthread_mutex_lock(&guard);
		whose = (me + 1) % THREADS;
		pthread_mutex_unlock(&guard);
		pthread_cond_signal(&called[(me + 1) % THREADS]);
	}
	return NULL;
}

int main(void)
{
	pthread_t threads[THREADS];
	long numbers[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_cond_init(&called[i], NULL);
	for (int i = 0; i < THREADS; i++) {
		numbers[i] = i;
		threads[i] = start_thread(take_turns, &numbers[i]);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
