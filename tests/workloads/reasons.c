/*
 * reasons [disk]
 * Waits once for each reason, in a function named for it: in_file_lock, in_pipe and so on. A signal
 * ends each once it has begun. With `disk`, waits for the disk that holds this directory.
 * Where a kernel may lack what a function needs, its name is printed once it has waited.
 */
#include "asleep.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <linux/userfaultfd.h>
#include <mqueue.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define FILE_SIZE (8 << 20)

static char block[FILE_SIZE] __attribute__((aligned(4096)));

static void ignore(int number)
{
	(void)number;
}

static void *interrupt_each_wait(void *unused)
{
	for (;;) {
		until_asleep(getpid());
		syscall(SYS_tgkill, getpid(), getpid(), SIGALRM);
	}
	return unused;
}

static void read_until_signal(int fd)
{
	MUST(read(fd, block, 8) < 0 && errno == EINTR);
}

static int listen_on_loopback(struct sockaddr_in *address)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(*address);

	*address = (struct sockaddr_in){ .sin_family = AF_INET };
	address->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	MUST(bind(fd, (void *)address, size) == 0 && listen(fd, 1) == 0);
	MUST(getsockname(fd, (void *)address, &size) == 0);
	return fd;
}

static SITE void in_sleep(void)
{
	sleep(600);
	poll(NULL, 0, 600000);
	select(0, NULL, NULL, NULL, &(struct timeval){ .tv_sec = 600 });
}

static SITE void in_futex(void)
{
	sem_t never;

	sem_init(&never, 0, 0);
	sem_wait(&never);
}

static SITE void in_signal(void)
{
	pause();
}

static SITE void in_poll(void)
{
	struct epoll_event event;
	int quiet = eventfd(0, 0);
	fd_set watched;

	FD_ZERO(&watched);
	FD_SET(quiet, &watched);
	poll(&(struct pollfd){ quiet, POLLIN, 0 }, 1, -1);
	select(quiet + 1, &watched, NULL, NULL, NULL);
	epoll_wait(epoll_create1(0), &event, 1, -1);
}

static SITE void in_pipe(void)
{
	int ends[2];

	MUST(pipe(ends) == 0);
	read_until_signal(ends[0]);
	MUST(write(ends[1], block, sizeof(block)) < FILE_SIZE);
}

static SITE void in_socket(void)
{
	struct sockaddr_in address;
	int ends[2], client = socket(AF_INET, SOCK_STREAM, 0);

	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	read_until_signal(ends[0]);
	listen_on_loopback(&address);
	while (connect(client, (void *)&address, sizeof(address)) < 0 && errno == EINTR)
		continue;
	read_until_signal(client);
}

static SITE void in_accept(void)
{
	struct sockaddr_in address;

	MUST(accept(listen_on_loopback(&address), NULL, NULL) < 0);
}

static SITE void in_event(void)
{
	read_until_signal(eventfd(0, 0));
}

static SITE void in_file_lock(void)
{
	struct flock whole = { .l_type = F_WRLCK };
	int holder = open("lock", O_RDWR | O_CREAT, 0600), waiter = open("lock", O_RDWR);

	MUST(flock(holder, LOCK_EX) == 0 && flock(waiter, LOCK_EX) < 0);
	MUST(fcntl(holder, F_OFD_SETLK, &whole) == 0 && fcntl(waiter, F_OFD_SETLKW, &whole) < 0);
}

static SITE void in_child(void)
{
	MUST(wait(NULL) < 0 && errno == EINTR);
}

static void wait_for_a_child(void)
{
	pid_t child = fork();

	if (child == 0)
		_exit(pause());
	in_child();
	kill(child, SIGKILL);
}

static SITE void in_terminal(int fd)
{
	read_until_signal(fd);
	MUST(write(fd, block, sizeof(block)) < FILE_SIZE);
}

static void wait_for_a_terminal(void)
{
	int master = posix_openpt(O_RDWR | O_NOCTTY);
	int fd = unlockpt(master) == 0 ? ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY) : -1;

	if (fd < 0)
		return;
	in_terminal(fd);
	puts("in_terminal");
}

static SITE void in_ipc(int semaphores, int queue, mqd_t posix_queue)
{
	MUST(semop(semaphores, &(struct sembuf){ .sem_op = -1 }, 1) < 0);
	MUST(msgrcv(queue, block, 8, 0, 0) < 0);
	MUST(mq_receive(posix_queue, block, sizeof(block), NULL) < 0);
	*(long *)(void *)block = 1; /* a message's type */
	while (msgsnd(queue, block, 1024, 0) == 0)
		continue;
	while (mq_send(posix_queue, block, 8, 0) == 0)
		continue;
}

/* In a namespace of its own, so that nothing stays behind. */
static void wait_for_ipc(void)
{
	if (unshare(CLONE_NEWIPC) < 0)
		return;

	int semaphores = semget(IPC_PRIVATE, 1, 0600), queue = msgget(IPC_PRIVATE, 0600);
	mqd_t posix_queue = mq_open("/queue", O_RDWR | O_CREAT, 0600, NULL);
	if (semaphores < 0 || queue < 0 || posix_queue < 0)
		return;
	in_ipc(semaphores, queue, posix_queue);
	puts("in_ipc");
}

/* Without a ring, the second call fails at once. */
static SITE void in_async_io(aio_context_t context, int ring)
{
	struct io_event event;

	MUST(syscall(SYS_io_getevents, context, 1L, 1L, &event, NULL) < 0 && errno == EINTR);
	MUST(syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0L) < 0);
}

static void wait_for_async_io(void)
{
	aio_context_t context = 0;

	if (syscall(SYS_io_setup, 1, &context) < 0)
		return;
	in_async_io(context, (int)syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){ 0 }));
	puts("in_async_io");
}

static SITE void in_page_fault(const char *page)
{
	(void)*(const volatile char *)page;
}

/* Closing the descriptor lets the fault go on. */
static void *close_late(void *fd)
{
	until_asleep(getpid());
	close(*(int *)fd);
	return NULL;
}

static void fault_on_a_late_page(void)
{
	static int fd;
	char *page = mmap(NULL, 1 << 16, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register range = { { (uintptr_t)page, 1 << 16 },
					 UFFDIO_REGISTER_MODE_MISSING,
					 0 };

	fd = (int)syscall(SYS_userfaultfd, 0);
	if (fd < 0)
		return;
	MUST(ioctl(fd, UFFDIO_API, &api) == 0 && ioctl(fd, UFFDIO_REGISTER, &range) == 0);
	start_thread(close_late, &fd);
	in_page_fault(page);
	puts("in_page_fault");
}

static SITE void in_fsync(int fd)
{
	MUST(fsync(fd) == 0);
}

static SITE void in_disk_read(int fd)
{
	MUST(pread(fd, block, sizeof(block), 0) == FILE_SIZE);
}

static SITE void in_disk_write(int fd)
{
	MUST(pwrite(fd, block, sizeof(block), 0) == FILE_SIZE);
}

static void wait_for_disk(void)
{
	int fd = open("data", O_RDWR | O_CREAT, 0600);

	memset(block, 'x', sizeof(block));
	MUST(write(fd, block, sizeof(block)) == FILE_SIZE);
	in_fsync(fd);
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	in_disk_read(fd);
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);

	const char *pages = mmap(NULL, FILE_SIZE, PROT_READ, MAP_SHARED, fd, 0);
	for (size_t at = 0; at < FILE_SIZE; at += 1 << 16)
		in_page_fault(pages + at);
	in_disk_write(open("data", O_WRONLY | O_DIRECT));
}

int main(int argc, char **argv)
{
	static void (*const waits[])(
		void) = { in_sleep,	    in_futex,	      in_signal,	   in_poll,
			  in_pipe,	    in_socket,	      in_accept,	   in_event,
			  in_file_lock,	    wait_for_a_child, wait_for_a_terminal, wait_for_ipc,
			  wait_for_async_io };

	if (argc > 1 && strcmp(argv[1], "disk") == 0) {
		wait_for_disk();
		return 0;
	}
	fault_on_a_late_page();
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
	start_thread(interrupt_each_wait, NULL);
	for (size_t i = 0; i < sizeof(waits) / sizeof(*waits); i++)
		waits[i]();
	return 0;
}
