/*
 * shop [ORDERS [COMPACT_MS]]
 * A small server. Four workers each take ORDERS orders: they ask "inventory" over a socket, and
 * write a journal here under a lock, which "compactor" takes twice for COMPACT_MS.
 */
#include "measure.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#define WORKERS 4

static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static int journal;
static long orders, compact_ms;

static SITE void query_warehouse(unsigned *seed)
{
	usleep(4000 + rand_r(seed) % 20000);
}

static SITE void *serve_inventory(void *socket)
{
	int fd = *(int *)socket;
	int events = epoll_create1(0);
	struct epoll_event event = { .events = EPOLLIN };
	unsigned seed = fd;
	char byte;

	name_thread("inventory");
	MUST(epoll_ctl(events, EPOLL_CTL_ADD, fd, &event) == 0);
	while (epoll_wait(events, &event, 1, -1) == 1 && recv(fd, &byte, 1, 0) == 1) {
		if (byte)
			query_warehouse(&seed);
		MUST(send(fd, &byte, 1, 0) == 1);
	}
	return NULL;
}

static SITE void check_stock(int fd, long order)
{
	char uncached = order % 3 == 0;

	MUST(send(fd, &uncached, 1, 0) == 1 && recv(fd, &uncached, 1, 0) == 1);
}

static SITE void charge_card(void)
{
	usleep(5000);
}

static SITE void lock_journal(void)
{
	pthread_mutex_lock(&journal_lock);
}

static SITE void flush_journal(void)
{
	static const char entry[4096];

	MUST(write(journal, entry, sizeof(entry)) > 0 && fdatasync(journal) == 0);
}

static SITE void save_order(void)
{
	lock_journal();
	flush_journal();
	pthread_mutex_unlock(&journal_lock);
}

static SITE void handle_order(int inventory, long order)
{
	check_stock(inventory, order);
	if (order % 2)
		charge_card();
	save_order();
}

static SITE void *serve_orders(void *unused)
{
	int ends[2];

	name_thread("worker");
	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);

	pthread_t inventory = start_thread(serve_inventory, &ends[1]);
	for (long order = 0; order < orders; order++)
		handle_order(ends[0], order);
	close(ends[0]);
	pthread_join(inventory, NULL);
	return unused;
}

static SITE void upload_snapshot(void)
{
	usleep(compact_ms * 1000);
}

static SITE void compact_journal(void)
{
	lock_journal();
	upload_snapshot();
	pthread_mutex_unlock(&journal_lock);
}

int main(int argc, char **argv)
{
	pthread_t workers[WORKERS];

	orders = number_argument(argc, argv, 1, 60);
	compact_ms = number_argument(argc, argv, 2, 200);
	journal = open(".", O_TMPFILE | O_WRONLY, 0600);
	MUST(journal >= 0);
	for (int i = 0; i < WORKERS; i++)
		workers[i] = start_thread(serve_orders, NULL);

	name_thread("compactor");
	for (int i = 0; i < 2; i++) {
		usleep(orders * 2500);
		compact_journal();
	}
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	return 0;
}
