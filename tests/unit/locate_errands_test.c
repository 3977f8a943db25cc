#include "sandbox.h"

#include <semaphore.h>

#include "base/units.h"
#include "locate/errands.h"

#define FOR_EVER_NS (1000 * NS_PER_S)

struct job {
	struct errand errand;
	sem_t may_end, freed;
	unsigned turn;
};

static atomic_uint turns;

static void run_job(struct errand *errand)
{
	struct job *job = container_of(errand, struct job, errand);

	job->turn = ++turns;
	sem_wait(&job->may_end);
}

static void free_job(struct errand *errand)
{
	sem_post(&container_of(errand, struct job, errand)->freed);
}

static void post(struct errands *errands, struct job *job, bool stalls)
{
	*job = (struct job){ .errand = { .run = run_job,
					 .free = free_job,
					 .patience_ns = stalls ? 0 : FOR_EVER_NS } };
	sem_init(&job->may_end, 0, !stalls);
	sem_init(&job->freed, 0, 0);
	errands_post(errands, &job->errand);
}

static void those_behind_a_stalled_errand_are_still_run_in_order(UNUSED void **state)
{
	static struct job stalled, second, third;
	struct errands *errands;

	expect_success(errands_new(&errands));
	post(errands, &stalled, true);
	post(errands, &second, false);
	post(errands, &third, false);
	assert_false(errands_await(errands, &stalled.errand));
	assert_true(errands_await(errands, &third.errand));
	assert_int_not_equal(second.turn, 0);
	assert_true(second.turn < third.turn);
	errands_drop(errands, &stalled.errand);
	errands_drop(errands, &second.errand);
	errands_drop(errands, &third.errand);
	assert_int_equal(sem_trywait(&third.freed), 0);

	/* It outlives them all, and is freed by its own thread. */
	errands_free(errands);
	assert_int_equal(sem_trywait(&stalled.freed), -1);
	sem_post(&stalled.may_end);
	assert_int_equal(sem_wait(&stalled.freed), 0);
}

static void the_number_of_stalled_threads_is_bounded(UNUSED void **state)
{
	static struct job jobs[24];
	struct errands *errands;
	size_t never_run = 0;

	expect_success(errands_new(&errands));
	for (size_t i = 0; i < COUNT_OF(jobs); i++) {
		post(errands, &jobs[i], true);
		assert_false(errands_await(errands, &jobs[i].errand));
		errands_drop(errands, &jobs[i].errand);
		never_run += sem_trywait(&jobs[i].freed) == 0;
	}
	errands_free(errands);
	assert_int_equal(never_run, 8);
	for (size_t i = 0; i < COUNT_OF(jobs) - never_run; i++) {
		sem_post(&jobs[i].may_end);
		sem_wait(&jobs[i].freed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(those_behind_a_stalled_errand_are_still_run_in_order),
		cmocka_unit_test(the_number_of_stalled_threads_is_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
