/*
 * Two threads on one CPU bounce a byte through pipes, for as many milliseconds as each line of
 * standard input says. The answer to a line is: SWITCHES COST YARDSTICK_NS.
 *
 * A shared machine's speed wanders by more than a tracer costs. So the CPU time of a switch is
 * given in yardsticks: a write and a read that wake nobody, timed in between the switches. Both
 * figures are medians over slices of 10 ms.
 */
#include "measure.h"

enum {
	SLICE_MS = 10,
	MAX_SLICES = 6000,
	ROUNDS = 128,
	YARDSTICK_ROUNDS = 32
};

static int to_pong[2], to_ping[2], to_self[2];

static SITE void *pong(void *unused)
{
	char byte;

	while (read(to_pong[0], &byte, 1) == 1)
		MUST(write(to_ping[1], &byte, 1) == 1);
	return unused;
}

/* Returns the CPU time of one write and read. */
static SITE double ping(int out, int in, int rounds)
{
	uint64_t start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	char byte = 0;

	for (int round = 0; round < rounds; round++)
		MUST(write(out, &byte, 1) == 1 && read(in, &byte, 1) == 1);
	return (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start) / rounds;
}

/* Returns the number of switches. */
static long run_slice(double *cost, double *yardstick_ns)
{
	uint64_t end = clock_ns(CLOCK_MONOTONIC) + SLICE_MS * 1000000ULL;
	double switching = 0, alone = 0;
	long batches = 0;

	do {
		switching += ping(to_pong[1], to_ping[0], ROUNDS) / 2;
		alone += ping(to_self[1], to_self[0], YARDSTICK_ROUNDS);
		batches++;
	} while (clock_ns(CLOCK_MONOTONIC) < end);
	*cost = switching / alone;
	*yardstick_ns = alone / (double)batches;
	return batches * ROUNDS * 2;
}

static int compare_values(const void *a, const void *b)
{
	const double *left = a, *right = b;

	return (*left > *right) - (*left < *right);
}

static double median(double *values, long count)
{
	qsort(values, count, sizeof(*values), compare_values);
	return values[count / 2];
}

int main(void)
{
	static double costs[MAX_SLICES], yardsticks[MAX_SLICES];
	char line[32];

	pin_to_cpu(0, sched_getcpu());
	MUST(pipe(to_pong) == 0 && pipe(to_ping) == 0 && pipe(to_self) == 0);
	start_thread(pong, NULL);
	while (fgets(line, sizeof(line), stdin)) {
		long slices = strtol(line, NULL, 10) / SLICE_MS, switches = 0;

		MUST(slices > 0 && slices <= MAX_SLICES);
		for (long i = 0; i < slices; i++)
			switches += run_slice(&costs[i], &yardsticks[i]);
		printf("%ld %.4f %.1f\n", switches, median(costs, slices),
		       median(yardsticks, slices));
		fflush(stdout);
	}
	return 0;
}
