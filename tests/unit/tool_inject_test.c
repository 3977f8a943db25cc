#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <sys/mman.h>

#include "base/io.h"
#include "base/staged_file.h"
#include "tape.h"
#include "tool/inject_chain.h"

#define SEEDS 8

struct variant {
	enum buildid_style style;
	bool pipe_mode, compressed, sample_runs;
};

static int inject(int from, struct variant variant)
{
	int to = memfd_create("injected", MFD_CLOEXEC);
	AUTO(locator_free) struct locator *locator = NULL;
	AUTO(reader_free) struct reader *reader = NULL;
	AUTO(tool_destroy) struct tool *chain = NULL;

	lseek(from, 0, SEEK_SET);
	assert_no_error(locator_new(
		&(struct locator_options){ .cache_dir = "/no/such/cache", .read_only_cache = true },
		&locator));
	assert_no_error(reader_open_fd(
		from, "input", &(struct reader_options){ .sample_runs = variant.sample_runs },
		&reader));
	assert_no_error(writer_new(&(struct writer_options){ .fd = to,
							     .pipe_mode = variant.pipe_mode,
							     .zstd_level = variant.compressed },
				   &chain));
	assert_no_error(inject_chain_push(&chain, locator,
					  &(struct inject_options){ .style = variant.style }));
	assert_no_error(reader_run(reader, chain));
	return to;
}

static void assert_same_file(int a, int b)
{
	AUTO_BUFFER struct buffer x = { 0 };
	AUTO_BUFFER struct buffer y = { 0 };

	assert_no_error(read_file(fd_path(a).text, SIZE_MAX, &x));
	assert_no_error(read_file(fd_path(b).text, SIZE_MAX, &y));
	assert_int_equal(x.size, y.size);
	assert_true(memcmp(x.data, y.data, x.size) == 0);
}

static void for_each_variant(void (*check)(int input, struct variant variant))
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		AUTO_TAPE struct tape tape = { 0 };

		tape_make_up(&tape, seed, 5);

		AUTO_CLOSE int input =
			tape_write(&tape, (struct writer_options){ .zstd_level = seed % 3 == 2 });
		for (unsigned style = BUILDID_LAZY; style <= BUILDID_MMAP2_ALL; style++)
			for (unsigned mode = 0; mode < 3; mode++)
				check(input,
				      (struct variant){ style, mode == 1, mode == 2, false });
	}
}

static void check_twice(int input, struct variant variant)
{
	AUTO_CLOSE int once = inject(input, variant);
	AUTO_CLOSE int twice = inject(once, variant);

	assert_same_file(once, twice);
}

static void injecting_twice_is_injecting_once(UNUSED void **state)
{
	for_each_variant(check_twice);
}

static void check_runs(int input, struct variant variant)
{
	AUTO_CLOSE int singly = inject(input, variant);

	variant.sample_runs = true;

	AUTO_CLOSE int in_runs = inject(input, variant);
	assert_same_file(singly, in_runs);
}

static void runs_of_samples_change_no_byte(UNUSED void **state)
{
	for_each_variant(check_runs);
}

/* Whatever their order. */
static uint64_t digest_samples(int fd)
{
	AUTO_TAPE struct tape tape = { 0 };
	uint64_t sum = 0;

	assert_no_error(tape_read(&tape, fd, (struct reader_options){ 0 }));
	ARRAY_FOR_EACH(rec, tape.records) {
		uint64_t hash = 1;

		for (size_t i = 0; i < rec->size; i++)
			hash = hash * 1000003 + rec->data[i];
		sum += rec->type == PERF_RECORD_SAMPLE ? hash : 0;
	}
	return sum;
}

static void check_samples(int input, struct variant variant)
{
	AUTO_CLOSE int output = inject(input, variant);

	assert_int_equal(digest_samples(output), digest_samples(input));
}

static void every_sample_comes_through_as_it_was(UNUSED void **state)
{
	for_each_variant(check_samples);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(injecting_twice_is_injecting_once),
		cmocka_unit_test(runs_of_samples_change_no_byte),
		cmocka_unit_test(every_sample_comes_through_as_it_was),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
