/* The BPF program's arithmetic, run in user space. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>

#include "../../bpf/sampling.h"
#include "base/units.h"

static uint64_t random_state;

static uint64_t next_random(void)
{
	random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
	return random_state ^ random_state >> 29;
}

static struct strata new_strata(uint64_t threshold_ns, uint64_t seed)
{
	struct strata strata = { .threshold_ns = threshold_ns };

	random_state = seed;
	strata_draw(&strata, next_random());
	return strata;
}

/* What the program writes for one wait. */
static struct weight weigh(struct strata *strata, uint64_t length_ns, uint64_t blocked_ns)
{
	if (length_ns >= strata->threshold_ns)
		return (struct weight){ length_ns, length_ns - blocked_ns };
	if (strata_will_write(strata, length_ns))
		return strata_weigh(strata, length_ns, blocked_ns, next_random());
	strata_pass(strata, length_ns);
	return (struct weight){ 0, 0 };
}

static void assert_within(uint64_t actual, uint64_t expected, uint64_t slack)
{
	assert_in_range(actual, expected > slack ? expected - slack : 0, expected + slack);
}

static void a_sum_is_always_within_one_stratum(UNUSED void **state)
{
	for (uint64_t seed = 1; seed <= 200; seed++) {
		struct strata strata = new_strata(NS_PER_MS, seed);
		uint64_t truth = 0, written = 0;

		for (int i = 0; i < 2000; i++) {
			uint64_t length = 1 + next_random() % (seed * 10 * NS_PER_US);

			truth += length;
			written += weigh(&strata, length, length).period_ns;
			assert_within(written, truth, NS_PER_MS);
		}
	}
}

static void a_changing_threshold_conserves_time(UNUSED void **state)
{
	struct strata strata = new_strata(NS_PER_MS, 7);
	uint64_t truth = 0, written = 0;

	for (int i = 0; i < 1000000; i++) {
		uint64_t length = 1 + next_random() % (NS_PER_US << next_random() % 16);
		struct weight weight = weigh(&strata, length, length);

		truth += length;
		written += weight.period_ns;
		if (weight.period_ns)
			strata.threshold_ns = NS_PER_MS << next_random() % 8;
		assert_within(written, truth, SAMPLING_MAX_THRESHOLD_NS);
	}
}

static void a_program_with_the_threshold_as_its_period_cannot_alias(UNUSED void **state)
{
	struct strata strata = new_strata(NS_PER_MS, 3);
	uint64_t first = 0, second = 0, runqueue = 0, rounds = 100000;

	for (uint64_t i = 0; i < rounds; i++) {
		first += weigh(&strata, 100 * NS_PER_US, 100 * NS_PER_US).period_ns;

		struct weight weight = weigh(&strata, 900 * NS_PER_US, 600 * NS_PER_US);
		second += weight.period_ns;
		runqueue += weight.runqueue_ns;
	}
	assert_within(first, rounds * 100 * NS_PER_US, rounds * 3 * NS_PER_US);
	assert_within(second, rounds * 900 * NS_PER_US, rounds * 3 * NS_PER_US);
	assert_within(runqueue, rounds * 300 * NS_PER_US, rounds * 6 * NS_PER_US);
}

static void threads_that_wait_once_are_right_on_average(UNUSED void **state)
{
	uint64_t written = 0, threads = 100000;

	for (uint64_t i = 0; i < threads; i++) {
		struct strata strata = new_strata(NS_PER_MS, next_random());

		written += weigh(&strata, 200 * NS_PER_US, 0).period_ns;
	}
	assert_within(written, threads * 200 * NS_PER_US, threads * 5 * NS_PER_US);
}

static void a_threshold_of_zero_writes_every_wait(UNUSED void **state)
{
	struct strata strata = new_strata(0, 1);

	assert_true(strata_will_write(&strata, 1));
	assert_int_equal(weigh(&strata, 1, 1).period_ns, 1);
}

/* Threads that wait all the time, in short waits, for one second. Gives the samples written. */
static uint64_t run_one_second(struct rate *rate, uint64_t *now_ns, uint64_t threads)
{
	uint64_t samples = 0;

	for (uint64_t end_ns = *now_ns + NS_PER_S; *now_ns < end_ns; samples++) {
		*now_ns += rate_threshold_for(rate, UINT64_MAX, NS_PER_MS) / threads;
		rate_update(rate, *now_ns, NS_PER_MS, NS_PER_MS);
		rate->spent++;
	}
	return samples;
}

static void the_rate_is_capped_under_load_and_the_threshold_falls_after_it(UNUSED void **state)
{
	uint64_t now_ns = NS_PER_S, cap = NS_PER_S / NS_PER_MS;
	struct rate rate = { 0 };

	assert_in_range(run_one_second(&rate, &now_ns, 40), cap, cap + 8 * RATE_WINDOW_SAMPLES);
	assert_within(run_one_second(&rate, &now_ns, 40), cap, cap / 20);

	now_ns += 10 * NS_PER_S;
	rate_update(&rate, now_ns, NS_PER_MS, NS_PER_MS);
	assert_int_equal(rate_threshold_for(&rate, UINT64_MAX, NS_PER_MS), NS_PER_MS);
}

static void a_thread_that_waits_little_keeps_a_fine_threshold(UNUSED void **state)
{
	struct rate rate = { .threshold_ns = SAMPLING_MAX_THRESHOLD_NS };

	assert_int_equal(rate_threshold_for(&rate, 10 * NS_PER_MS, NS_PER_MS), NS_PER_MS);
	assert_int_equal(rate_threshold_for(&rate, 320 * NS_PER_MS, NS_PER_MS), 10 * NS_PER_MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sum_is_always_within_one_stratum),
		cmocka_unit_test(a_changing_threshold_conserves_time),
		cmocka_unit_test(a_program_with_the_threshold_as_its_period_cannot_alias),
		cmocka_unit_test(threads_that_wait_once_are_right_on_average),
		cmocka_unit_test(a_threshold_of_zero_writes_every_wait),
		cmocka_unit_test(the_rate_is_capped_under_load_and_the_threshold_falls_after_it),
		cmocka_unit_test(a_thread_that_waits_little_keeps_a_fine_threshold),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
