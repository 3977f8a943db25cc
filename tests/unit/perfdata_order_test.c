#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "perfdata/limits.h"
#include "perfdata/order.h"
#include "tape.h"

#define SEEDS 40

typedef struct error *push_function(struct tool **chain);

/* A record's offset becomes its place in the tape, from 1. */
static void make_up_numbered(struct tape *tape, unsigned seed)
{
	tape_make_up(tape, seed, 1 + seed % 9);
	for (size_t i = 0; i < tape->records.count; i++)
		tape->records.items[i].offset = i + 1;
}

static void order(push_function *push, const struct tape *from, struct tape *to)
{
	AUTO(tool_destroy) struct tool *chain = tape_sink(to);

	assert_no_error(push(&chain));
	assert_no_error(tape_play(from, chain));
	assert_no_error(chain->finish(chain));
}

static void assert_nothing_lost(const struct tape *from, const struct tape *to)
{
	AUTO_FREE bool *seen = calloc(from->records.count, sizeof(*seen));

	assert_int_equal(to->records.count, from->records.count);
	for (size_t i = 0; i < to->records.count; i++) {
		const struct record *rec = &to->records.items[i];

		assert_false(seen[rec->offset - 1]);
		seen[rec->offset - 1] = true;
		assert_same_record(rec, &from->records.items[rec->offset - 1]);
	}
}

static void assert_untimed_never_overtaken(const struct tape *tape)
{
	uint64_t furthest = 0;

	for (size_t i = 0; i < tape->records.count; i++) {
		const struct record *rec = &tape->records.items[i];

		assert_true(rec->time || rec->offset > furthest);
		furthest = MAX(furthest, rec->offset);
	}
}

/* Whoever reads the output relies on its rounds in turn. */
static void assert_rounds_hold(const struct tape *tape)
{
	uint64_t newest = 0, newest_a_round_ago = 0, floor = 0;

	for (size_t i = 0; i < tape->records.count; i++) {
		const struct record *rec = &tape->records.items[i];

		if (rec->type == RECORD_FINISHED_ROUND) {
			floor = newest_a_round_ago;
			newest_a_round_ago = newest;
		}
		assert_true(!rec->time || rec->time >= floor);
		newest = MAX(newest, rec->time);
	}
}

static bool comes_before(const struct record *a, const struct record *b)
{
	return !a || a->time < b->time || (a->time == b->time && a->offset < b->offset);
}

static void assert_ordered(const struct tape *tape, bool loose)
{
	const struct record *newest = NULL, *barrier = NULL;

	for (size_t i = 0; i < tape->records.count; i++) {
		const struct record *rec = &tape->records.items[i];

		if (!rec->time)
			continue;
		assert_true(comes_before(barrier, rec));
		if (!loose || rec->type != PERF_RECORD_SAMPLE) {
			assert_true(comes_before(newest, rec));
			barrier = rec;
		}
		newest = comes_before(newest, rec) ? rec : newest;
	}
}

static void check_properties(push_function *push, bool loose)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		AUTO_TAPE struct tape tape = { 0 };
		AUTO_TAPE struct tape once = { 0 };
		AUTO_TAPE struct tape twice = { 0 };

		make_up_numbered(&tape, seed);
		order(push, &tape, &once);
		assert_nothing_lost(&tape, &once);
		assert_ordered(&once, loose);
		assert_untimed_never_overtaken(&once);
		assert_rounds_hold(&once);
		order(push, &once, &twice);
		for (size_t i = 0; i < once.records.count; i++)
			assert_int_equal(twice.records.items[i].offset,
					 once.records.items[i].offset);
	}
}

static void strict_order_sorts_and_loses_nothing(UNUSED void **state)
{
	check_properties(order_tool_push, false);
}

static void loose_order_keeps_samples_between_the_right_changes(UNUSED void **state)
{
	check_properties(loose_order_tool_push, true);
}

static size_t passed;

static struct error *count_record(UNUSED struct tool *self, UNUSED const struct record *rec)
{
	passed++;
	return NULL;
}

static void check_bound(push_function *push, int64_t step)
{
	static const uint8_t bytes[200];
	const size_t count = 3 * LIMIT_ORDER_BYTES / sizeof(bytes);
	struct record rec = { .size = sizeof(bytes), .data = bytes };
	AUTO(tool_destroy) struct tool *chain = tape_sink(NULL);

	chain->record = count_record;
	passed = 0;
	assert_no_error(push(&chain));
	for (size_t i = 0; i < count; i++) {
		rec.type = i % 1000 ? PERF_RECORD_SAMPLE : PERF_RECORD_COMM;
		rec.time = i % 777 ? (uint64_t)(INT32_MAX + step * (int64_t)i) : 0;
		assert_no_error(chain->record(chain, &rec));
		assert_true((i + 1 - passed) * sizeof(bytes) <= LIMIT_ORDER_BYTES);
	}
	assert_no_error(chain->finish(chain));
	assert_int_equal(passed, count);
}

static void memory_is_bounded_without_rounds_whichever_way_time_runs(UNUSED void **state)
{
	for (int64_t step = -1; step <= 1; step++) {
		check_bound(order_tool_push, step);
		check_bound(loose_order_tool_push, step);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(strict_order_sorts_and_loses_nothing),
		cmocka_unit_test(loose_order_keeps_samples_between_the_right_changes),
		cmocka_unit_test(memory_is_bounded_without_rounds_whichever_way_time_runs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
