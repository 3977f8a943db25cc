/*
 * Usage: stacks MICROSECONDS SHAPE...
 * Sleeps under each shape of stack in turn. Tests also build it with other compilers and flags.
 */
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#include "timed.h"

#define KEEP(bytes) __asm__ volatile("" : : "r"(bytes) : "memory")

static long microseconds;
static struct site site;

static SITE void inner(void)
{
	TIMED(site, usleep(microseconds));
}

static SITE void outer(void)
{
	inner();
}

static SITE void descend(int levels)
{
	char bytes[200];

	KEEP(memset(bytes, levels, sizeof(bytes)));
	if (levels > 1)
		descend(levels - 1);
	else
		inner();
	KEEP(bytes);
}

static SITE void deep(void)
{
	descend(100);
}

static SITE void kibibytes(int levels)
{
	char bytes[1024];

	KEEP(memset(bytes, levels, sizeof(bytes)));
	if (levels > 1)
		kibibytes(levels - 1);
	else
		inner();
	KEEP(bytes);
}

static SITE void heavy(void)
{
	kibibytes(60);
}

static SITE void wide(void)
{
	char bytes[128 << 10];

	KEEP(memset(bytes, 1, sizeof(bytes)));
	inner();
	KEEP(bytes);
}

/* Makes the system call itself, since the C library may use the frame pointer for other things. */
static SITE void raw_sleep(void)
{
	struct timespec length = { microseconds / 1000000, microseconds % 1000000 * 1000 };

	TIMED(site, syscall(SYS_nanosleep, &length, NULL));
}

/* Larger than any dump. */
static SITE void vast(void)
{
	char bytes[1 << 20];

	KEEP(memset(bytes, 1, sizeof(bytes)));
	raw_sleep();
	KEEP(bytes);
}

/* Between two such frames, its own is in no copy. */
static SITE void buried(void)
{
	char bytes[1 << 20];

	KEEP(memset(bytes, 1, sizeof(bytes)));
	vast();
	KEEP(bytes);
}

/* Its frame has no fixed size, and on x86 its CFA is an expression. */
static SITE void realigned(void)
{
	_Alignas(256) char bytes[256];

	KEEP(bytes);
	KEEP(__builtin_alloca(microseconds % 100 + 100));
	inner();
	KEEP(bytes);
}

static SITE void handler(int number)
{
	KEEP(number);
	inner();
}

static SITE void signalled(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
}

static SITE void diverted(void)
{
	static char stack[64 << 10];

	MUST(sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL) == 0);
	MUST(sigaction(SIGUSR2,
		       &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		       NULL) == 0);
	raise(SIGUSR2);
}

static SITE void *thread_main(void *unused)
{
	inner();
	return unused;
}

static SITE void threaded(void)
{
	pthread_join(start_thread(thread_main, NULL), NULL);
}

static SITE int compare(const void *a, const void *b)
{
	inner();
	return a != b;
}

static SITE void called_back(void)
{
	int pair[2] = { 0 };

	qsort(pair, 2, sizeof(*pair), compare);
}

static inline __attribute__((always_inline)) void folded_twice(void)
{
	inner();
}

static inline __attribute__((always_inline)) void folded_once(void)
{
	folded_twice();
}

static SITE void inlined(void)
{
	folded_once();
}

/* Runs instead: in the vdso, in PLT stubs, in prologues and in epilogues. */
static SITE void spinning(void)
{
	uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + microseconds * 1000;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		for (int i = 0; i < 1000; i++) {
			KEEP(clock_ns(CLOCK_MONOTONIC));
			KEEP(__errno_location());
			KEEP(rand_r(&(unsigned){ 0 }));
		}
}

int main(int argc, char **argv)
{
#define SHAPE(function)             \
	{                           \
#function, function \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = { SHAPE(outer),	   SHAPE(deep),	     SHAPE(heavy),     SHAPE(wide),
		       SHAPE(vast),	   SHAPE(realigned), SHAPE(signalled), SHAPE(threaded),
		       SHAPE(called_back), SHAPE(inlined),   SHAPE(spinning),  SHAPE(diverted),
		       SHAPE(buried) };

	microseconds = number_argument(argc, argv, 1, 0);
	for (int i = 2; i < argc; i++) {
		size_t shape = 0;

		while (strcmp(shapes[shape].name, argv[i]) != 0)
			MUST(++shape < sizeof(shapes) / sizeof(*shapes));
		site = (struct site){ 0 };
		shapes[shape].run();
		site_print(&site, argv[i]);
	}
	return 0;
}
