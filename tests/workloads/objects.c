/*
 * objects [hang]
 * Waits once on each kind of thing, in a function named for it: on_fifo, on_client and so on. A
 * peer ends each wait once it has begun. Prints the server's port. With `hang`, threads wait for
 * ever.
 */
#include "asleep.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>

#define QUIET_PIPES 12

static pthread_mutex_t journal_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct sockaddr_in server_address;
static int tcp_listener, tcp_client, tcp_server;
static atomic_bool is_locked;

static void *feed(void *fd)
{
	uint64_t one = 1;

	until_asleep(getpid());
	MUST(write((int)(intptr_t)fd, &one, sizeof(one)) == sizeof(one));
	return NULL;
}

static void feed_later(int fd)
{
	pthread_detach(start_thread(feed, (void *)(intptr_t)fd));
}

static void take(int fd)
{
	uint64_t value;

	MUST(read(fd, &value, sizeof(value)) == sizeof(value));
}

#define READER(name)                  \
	static SITE void name(int fd) \
	{                             \
		take(fd);             \
	}
READER(on_fifo)
READER(on_pipe)
READER(on_client)
READER(on_server)
READER(on_unix_client)
READER(on_event)
READER(on_timerfd)

static int quiet_pipe(void)
{
	int ends[2];

	MUST(pipe(ends) == 0);
	return ends[0];
}

static SITE void on_poll(int fd)
{
	struct pollfd watched[QUIET_PIPES + 1];

	for (int i = 0; i <= QUIET_PIPES; i++)
		watched[i] = (struct pollfd){ i < QUIET_PIPES ? quiet_pipe() : fd, POLLIN, 0 };
	MUST(poll(watched, QUIET_PIPES + 1, -1) == 1);
	take(fd);
}

static SITE void on_select(int fd)
{
	fd_set watched;

	FD_ZERO(&watched);
	FD_SET(quiet_pipe(), &watched);
	FD_SET(fd, &watched);
	MUST(select(FD_SETSIZE, &watched, NULL, NULL, NULL) == 1);
	take(fd);
}

static int loop_with(int fd)
{
	struct epoll_event event = { .events = EPOLLIN };
	int loop = epoll_create1(0);

	MUST(epoll_ctl(loop, EPOLL_CTL_ADD, quiet_pipe(), &event) == 0);
	MUST(epoll_ctl(loop, EPOLL_CTL_ADD, fd, &event) == 0);
	return loop;
}

static SITE void on_epoll(int fd)
{
	MUST(epoll_wait(loop_with(fd), &(struct epoll_event){ 0 }, 1, 600000) == 1);
	take(fd);
}

static SITE void on_loop_timer(void)
{
	MUST(epoll_wait(loop_with(tcp_client), &(struct epoll_event){ 0 }, 1, 120) == 0);
}

static SITE void on_sleep(void)
{
	usleep(125000);
}

static SITE void on_empty_select(void)
{
	select(0, NULL, NULL, NULL, &(struct timeval){ .tv_usec = 110000 });
}

static void connect_over_tcp(void)
{
	socklen_t size = sizeof(server_address);

	server_address = (struct sockaddr_in){ .sin_family = AF_INET };
	server_address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	tcp_listener = socket(AF_INET, SOCK_STREAM, 0);
	tcp_client = socket(AF_INET, SOCK_STREAM, 0);
	MUST(bind(tcp_listener, (void *)&server_address, size) == 0 &&
	     listen(tcp_listener, 0) == 0);
	MUST(getsockname(tcp_listener, (void *)&server_address, &size) == 0);
	MUST(connect(tcp_client, (void *)&server_address, size) == 0);
	tcp_server = accept(tcp_listener, NULL, NULL);
	printf("%d\n", ntohs(server_address.sin_port));
	fflush(stdout);
}

static void wait_on_sockets(void)
{
	static void (*const clients[])(int) = { on_client, on_poll, on_select, on_epoll };
	struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = "db.sock" };
	int listener = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);

	for (size_t i = 0; i < sizeof(clients) / sizeof(*clients); i++) {
		feed_later(tcp_server);
		clients[i](tcp_client);
	}
	feed_later(tcp_client);
	on_server(tcp_server);

	MUST(bind(listener, (void *)&address, sizeof(address)) == 0 && listen(listener, 1) == 0);
	MUST(bind(client, (void *)&address, sizeof(address.sun_family)) ==
	     0); /* a name of its own */
	MUST(connect(client, (void *)&address, sizeof(address)) == 0);
	feed_later(accept(listener, NULL, NULL));
	on_unix_client(client);
}

static void *open_fifo_late(void *unused)
{
	until_asleep(getpid());
	feed((void *)(intptr_t)open("queue", O_WRONLY));
	return unused;
}

static SITE int on_fifo_open(void)
{
	return open("queue", O_RDONLY);
}

static void wait_on_descriptors(void)
{
	int ends[2], event = eventfd(0, 0), timer = timerfd_create(CLOCK_MONOTONIC, 0);

	start_thread(open_fifo_late, NULL);
	on_fifo(on_fifo_open());
	MUST(pipe(ends) == 0);
	feed_later(ends[1]);
	on_pipe(ends[0]);
	feed_later(event);
	on_event(event);
	/* Of several turns, one is sure to be waited for. */
	MUST(timerfd_settime(timer, 0, &(struct itimerspec){ { 0, 40000000 }, { 0, 40000000 } },
			     NULL) == 0);
	for (int i = 0; i < 3; i++)
		on_timerfd(timer);
}

static void *hold_mutex(void *mutex)
{
	pthread_mutex_lock(mutex);
	is_locked = 1;
	until_asleep(getpid());
	pthread_mutex_unlock(mutex);
	return NULL;
}

static void until_locked(void)
{
	while (!atomic_exchange(&is_locked, 0))
		sched_yield();
}

static SITE void on_named_lock(void)
{
	pthread_mutex_lock(&journal_mutex);
}

static SITE void on_heap_lock(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
}

static SITE void on_lock_file(void)
{
	MUST(flock(open("lock", O_RDWR), LOCK_EX) == 0);
}

static SITE void on_child(void)
{
	MUST(wait(NULL) > 0);
}

/* The child holds the lock file until its parent waits, and then becomes `sleep SECONDS`. */
static void start_holder(const char *seconds)
{
	int ends[2];
	char byte;

	MUST(pipe(ends) == 0);
	if (fork() == 0) {
		MUST(flock(open("lock", O_RDWR | O_CREAT, 0600), LOCK_EX) == 0);
		MUST(write(ends[1], "", 1) == 1);
		until_asleep(getppid());
		execlp("sleep", "sleep", seconds, NULL);
		_exit(1);
	}
	MUST(read(ends[0], &byte, 1) == 1);
}

static void wait_on_locks(void)
{
	pthread_mutex_t *unnamed = calloc(1, sizeof(pthread_mutex_t));

	start_thread(hold_mutex, &journal_mutex);
	until_locked();
	on_named_lock();
	start_thread(hold_mutex, unnamed);
	until_locked();
	on_heap_lock(unnamed);
	start_holder("0.01");
	on_lock_file();
	MUST(wait(NULL) > 0 && unlink("lock") == 0);
	start_holder("0.02");
	on_child();
}

static SITE void on_long_sleep(void)
{
	sleep(600);
}

static SITE void on_inode_lock(void)
{
	MUST(write(open("shared", O_WRONLY), "x", 1) == 1);
}

static void *write_from(void *page)
{
	MUST(write(open("shared", O_WRONLY | O_CREAT, 0600), page, 1) == 1);
	return NULL;
}

/* A write holds the inode's lock while it waits for its buffer, which here never comes. */
static void wait_on_inode_lock(void)
{
	char *page = mmap(NULL, 1 << 16, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register range = { .range = { (uintptr_t)page, 1 << 16 },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };
	struct uffd_msg fault;
	int fd = (int)syscall(SYS_userfaultfd, 0);

	if (fd >= 0) {
		MUST(ioctl(fd, UFFDIO_API, &api) == 0 && ioctl(fd, UFFDIO_REGISTER, &range) == 0);
		start_thread(write_from, page);
		MUST(read(fd, &fault, sizeof(fault)) == sizeof(fault));
	}
	MUST(creat("hanging", 0600) >= 0);
	if (fd >= 0)
		on_inode_lock();
}

static void *hang_on(void *which)
{
	switch ((intptr_t)which) {
	case 0:
		on_named_lock();
		break;
	case 1:
		on_fifo_open();
		break;
	case 2:
		on_lock_file();
		break;
	case 3:
		on_client(tcp_client);
		break;
	case 4:
		on_epoll(tcp_client);
		break;
	case 5:
		on_poll(tcp_client);
		break;
	case 6:
		wait_on_inode_lock();
		break;
	default:
		on_long_sleep();
	}
	return NULL;
}

static void hang(void)
{
	start_holder("600");
	pthread_mutex_lock(&journal_mutex);
	MUST(write(tcp_client, "?", 1) == 1);
	for (intptr_t which = 0; which < 8; which++)
		start_thread(hang_on, (void *)which);
	on_child();
}

int main(int argc, char **argv)
{
	MUST(mkfifo("queue", 0600) == 0);
	connect_over_tcp();
	if (argc > 1 && strcmp(argv[1], "hang") == 0) {
		hang();
		return 0;
	}
	wait_on_descriptors();
	wait_on_sockets();
	on_loop_timer();
	on_sleep();
	on_empty_select();
	wait_on_locks();
	return 0;
}
