/*
 * The slow program of docs/tutorial.md. Four threads should look up prices side by side, but each
 * holds the lock of the results while it waits for its answer. -DFIXED takes the lock later.
 */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum {
	WORKERS = 4,
	ORDERS_EACH = 5,
	ROUND_TRIP_US = 10000
};

static pthread_mutex_t results_lock = PTHREAD_MUTEX_INITIALIZER;
static long total;

/* Stands for a request to a server. */
__attribute__((noinline)) static long fetch_price(int order)
{
	usleep(ROUND_TRIP_US);
	return 100 + order;
}

__attribute__((noinline)) static void price_order(int order)
{
#ifdef FIXED
	long price = fetch_price(order);
	pthread_mutex_lock(&results_lock);
#else
	pthread_mutex_lock(&results_lock);
	long price = fetch_price(order);
#endif
	total += price;
	pthread_mutex_unlock(&results_lock);
}

static void *work(void *unused)
{
	(void)unused;
	for (int order = 0; order < ORDERS_EACH; order++)
		price_order(order);
	return NULL;
}

__attribute__((noinline)) static int save_total(void)
{
	FILE *file = fopen("total.txt", "w");

	if (!file)
		return -1;
	int failed = fprintf(file, "%ld\n", total) < 0 || fflush(file) || fsync(fileno(file));
	return fclose(file) || failed ? -1 : 0;
}

int main(void)
{
	pthread_t workers[WORKERS];

	for (int i = 0; i < WORKERS; i++)
		if (pthread_create(&workers[i], NULL, work, NULL) != 0)
			return 1;
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	if (save_total() != 0) {
		perror("total.txt");
		return 1;
	}
	return 0;
}
