/*
 * wakes mutex|socket|disk|input
 * The thread "waiter" waits in wait_for_KIND: 500 ms for a mutex that "holder" has, 300 ms for a
 * byte that "sender" sends over loopback TCP, for writes to a file here, or for standard input.
 */
#include "measure.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t locked;

static SITE void *hold_then_unlock(void *unused)
{
	name_thread("holder");
	pthread_mutex_lock(&lock);
	pthread_barrier_wait(&locked);
	usleep(500000);
	pthread_mutex_unlock(&lock);
	return unused;
}

static SITE void wait_for_mutex(struct site *site)
{
	pthread_barrier_init(&locked, NULL, 2);
	site_enter(site);
	start_thread(hold_then_unlock, NULL);
	pthread_barrier_wait(&locked);
	pthread_mutex_lock(&lock);
	site_leave(site);
}

static SITE void *send_late(void *address)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	name_thread("sender");
	MUST(connect(fd, address, sizeof(struct sockaddr_in)) == 0);
	usleep(300000);
	MUST(write(fd, "x", 1) == 1);
	return NULL;
}

static SITE void wait_for_socket(struct site *site)
{
	static struct sockaddr_in address = { .sin_family = AF_INET };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	char byte;

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	MUST(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0);
	MUST(getsockname(listener, (void *)&address, &size) == 0);
	site_enter(site);
	start_thread(send_late, &address);
	MUST(read(accept(listener, NULL, NULL), &byte, 1) == 1);
	site_leave(site);
}

static SITE void wait_for_disk(struct site *site)
{
	static char block[1 << 20] __attribute__((aligned(4096)));
	int fd = open(".", O_TMPFILE | O_WRONLY | O_DIRECT, 0600);

	MUST(fd >= 0);
	site_enter(site);
	for (int i = 0; i < 20; i++)
		MUST(pwrite(fd, block, sizeof(block), 0) > 0 && fdatasync(fd) == 0);
	site_leave(site);
}

static SITE void wait_for_input(struct site *site)
{
	char byte;

	site_enter(site);
	MUST(read(STDIN_FILENO, &byte, 1) == 1);
	site_leave(site);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*wait)(struct site *site);
	} kinds[] = {
		{ "wait_for_mutex", wait_for_mutex },
		{ "wait_for_socket", wait_for_socket },
		{ "wait_for_disk", wait_for_disk },
		{ "wait_for_input", wait_for_input },
	};
	struct site site = { 0 };

	name_thread("waiter");
	for (size_t i = 0; argc == 2 && i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (strcmp(kinds[i].name + strlen("wait_for_"), argv[1]) == 0) {
			kinds[i].wait(&site);
			site_print(&site, kinds[i].name);
			return 0;
		}
	}
	errx(2, "usage: wakes mutex|socket|disk|input");
}
