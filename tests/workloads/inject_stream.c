/*
 * Usage: inject_stream MAPPINGS SAMPLES [in-order] [no-rounds] <LIST-OF-FILES >STREAM
 * A stream of the shape that `perf bench internals inject-build-id` feeds, oddities and all: an
 * attr of size 0, trailers of 32 bytes, made-up inodes and times out of order.
 */
#include "perf_bytes.h"

#define MAX_FILES 8192
#define LONG_TRAILER_SIZE 32

static void put_start(void)
{
	put(MAGIC, 8);
	put(16, 8);
	put_header(TYPE_ATTR, 0, ATTR_SIZE + 8);
	put_attr(0);
	put(0, 8);

	put_header(PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC, 24 + LONG_TRAILER_SIZE);
	put(PID, 4);
	put(1, 4);
	put(PID, 4);
	put(1, 4);
	put(0, 8);
	put_zeros(LONG_TRAILER_SIZE);
}

int main(int argc, char **argv)
{
	static char *paths[MAX_FILES];
	unsigned short random_state[3] = { 0 };
	size_t count = 0;

	for (size_t size = 0; count < MAX_FILES && getline(&paths[count], &size, stdin) > 0;
	     size = 0) {
		paths[count][strcspn(paths[count], "\n")] = '\0';
		count++;
	}
	if (argc < 3 || !count) {
		fputs("usage: inject_stream MAPPINGS SAMPLES [TRAIT]... <LIST-OF-FILES\n", stderr);
		return 2;
	}

	long mappings = atol(argv[1]), samples = atol(argv[2]);
	bool in_order = has_trait(argv, "in-order"), rounds = !has_trait(argv, "no-rounds");

	out = stdout;
	put_start();
	for (long i = 1; i <= mappings; i++) {
		size_t file = (size_t)nrand48(random_state) % count;
		uint64_t start = 0x400000 + file * 8192, time = 1 + nrand48(random_state) % 1000000;

		if (in_order)
			time = (uint64_t)i * (uint64_t)(samples + 1) * 1000;
		put_mmap2(paths[file], start, file + 1, LONG_TRAILER_SIZE, time);
		for (long k = 0; k < samples; k++)
			put_sample(start, time + k * 1000);
		if (i % 10 == 0 && rounds)
			put_header(TYPE_FINISHED_ROUND, 0, 0);
	}
	return fflush(out) != 0;
}
