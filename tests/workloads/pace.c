/*
 * pace CPU...: how fast the machine is just now, which on a shared one wanders by more than a
 * tracer costs. A thread on each CPU does the same small job every few milliseconds. The answer to
 * a line of standard input is the job's mean CPU time since the last, in nanoseconds.
 */
#include "measure.h"

#include <stdatomic.h>

enum {
	PAUSE_US = 4000,
	NUMBERS = 600,
	TRANSFERS = 30
};

static atomic_ullong total_ns, jobs;

static int compare_numbers(const void *a, const void *b)
{
	const unsigned *left = a, *right = b;

	return (*left > *right) - (*left < *right);
}

/* Partly in the kernel, as the programs are that it stands beside. */
static void do_job(const int ends[2])
{
	unsigned numbers[NUMBERS];

	for (unsigned i = 0; i < NUMBERS; i++)
		numbers[i] = i * i * 2654435761U;
	qsort(numbers, NUMBERS, sizeof(*numbers), compare_numbers);
	for (int i = 0; i < TRANSFERS; i++)
		MUST(write(ends[1], numbers, 64) == 64 && read(ends[0], numbers, 64) == 64);
}

static void *keep_pace(void *cpu)
{
	int ends[2];

	pin_to_cpu(0, (int)strtol(cpu, NULL, 10));
	MUST(pipe(ends) == 0);
	for (;;) {
		usleep(PAUSE_US);

		uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		do_job(ends);
		total_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
		jobs++;
	}
}

int main(int argc, char **argv)
{
	char line[32];

	for (int i = 1; i < argc; i++)
		start_thread(keep_pace, argv[i]);
	while (fgets(line, sizeof(line), stdin)) {
		unsigned long long ns = atomic_exchange(&total_ns, 0),
				   count = atomic_exchange(&jobs, 0);

		printf("%llu\n", count ? ns / count : 0);
		fflush(stdout);
	}
	return 0;
}
