/* Merges as many rings as a large machine has. The test plays the kernel's part. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <offcpu_wire.h>

#include "record/events/merge.h"

#define RING_COUNT 512
#define RING_SIZE 2048

struct fake_ring {
	struct ring ring;
	struct perf_event_mmap_page page;
	uint8_t data[RING_SIZE];
};

struct seen {
	uint64_t count, last_ns;
};

/* False where the ring is full. */
static bool write_sample(struct fake_ring *fake, uint64_t time_ns)
{
	struct __attribute__((packed)) {
		struct perf_event_header header;
		uint32_t size;
		struct wire_record wire;
		uint32_t padding;
	} sample = { .header = { PERF_RECORD_SAMPLE, 0, sizeof(sample) },
		     .wire = { .time_ns = time_ns, .wait.period_ns = ~time_ns } };

	if (fake->page.data_head - fake->page.data_tail + sizeof(sample) > RING_SIZE)
		return false;
	for (size_t i = 0; i < sizeof(sample); i++)
		memcpy(&fake->data[fake->page.data_head++ % RING_SIZE], (uint8_t *)&sample + i, 1);
	return true;
}

static struct error *check_sample(void *context, const struct merge_source *source,
				  UNUSED struct perf_event_header header, void *bytes)
{
	const struct wire_record *wire = bytes;
	struct seen *seen = context;

	assert_int_equal(wire->time_ns, source->time);
	assert_int_equal(wire->wait.period_ns, ~wire->time_ns);
	assert_int_equal(wire->time_ns, seen->last_ns + 1);
	seen->last_ns = wire->time_ns;
	seen->count++;
	return NULL;
}

static void records_come_whole_in_order_and_not_before_their_time(UNUSED void **state)
{
	AUTO_FREE struct fake_ring *rings = calloc(RING_COUNT, sizeof(*rings));
	struct merge merge = { 0 };
	struct seen seen = { 0 };
	unsigned seed = 1;
	uint64_t written = 0;

	assert_non_null(rings);
	for (size_t i = 0; rings && i < RING_COUNT; i++) {
		rings[i].ring = (struct ring){ .page = &rings[i].page,
					       .data = rings[i].data,
					       .size = RING_SIZE };
		assert_null(merge_add(&merge, &rings[i].ring, false));
	}
	for (int round = 0; rings && round < 200; round++) {
		while (write_sample(&rings[rand_r(&seed) % RING_COUNT], written + 1))
			written++;

		uint64_t until_ns = written - rand_r(&seed) % (written - seen.count + 1) / 2;
		assert_null(merge_run(&merge, until_ns, check_sample, &seen));
		assert_int_equal(seen.count, until_ns);
	}
	assert_null(merge_run(&merge, UINT64_MAX, check_sample, &seen));
	assert_int_equal(seen.count, written);
	assert_true(written > 10 * RING_COUNT * (RING_SIZE / sizeof(struct wire_record)));
	merge_release(&merge);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_come_whole_in_order_and_not_before_their_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
