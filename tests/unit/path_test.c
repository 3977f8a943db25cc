/* The critical path, on recordings whose answer is known to the microsecond. */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>

#include "story.h"

#include <cmocka.h>

#include "analysis/estimate.h"
#include "base/text.h"
#include "base/units.h"
#include "output/why.h"

enum {
	SH = STORY_COMMAND,
	A,
	B,
	C
};

static struct story story;
static struct profile *profile;
static struct critical_path path;

static void find_path(uint64_t end, uint32_t pid)
{
	uint64_t sum = 0;

	profile = story_read(&story, end,
			     &(struct profile_options){ .running = true, .max_spans = SIZE_MAX });
	story_must(critical_path_find(profile, pid, &path));
	TABLE_FOR_EACH(struct path_step, step, &path.steps)
		sum += step->ns;
	assert_int_equal(sum, path.wall_ns);
}

static uint64_t spent(uint32_t pid, enum reason reason)
{
	uint64_t ns = 0;

	TABLE_FOR_EACH(struct path_step, step, &path.steps)
		ns += step->what.thread->pid == pid && step->what.reason == reason ? step->ns : 0;
	return ns / NS_PER_US;
}

static int begin(UNUSED void **state)
{
	story_begin(&story, "host");
	return 0;
}

static int end(UNUSED void **state)
{
	critical_path_release(&path);
	profile_free(TAKE(profile));
	return 0;
}

static void parallel_work_is_left_out(UNUSED void **state)
{
	AUTO_BUFFER struct buffer sentence = { 0 };

	story_start(&story, SH, A, "quick", 10);
	story_start(&story, SH, B, "slow", 20);
	WAIT(&story, A, 30, 0, 300, "nap;nanosleep");
	story_exit(&story, A, 310);
	WAIT(&story, SH, 40, 0, 310, "wait4", .waker = A);
	WAIT(&story, B, 50, 700, 750, "save_index;fsync");
	story_exit(&story, B, 760);
	WAIT(&story, SH, 320, 760, 770, "wait4", .waker = B);
	story_exit(&story, SH, 800);
	find_path(900, 0);

	assert_int_equal(path.wall_ns, 800 * NS_PER_US);
	assert_int_equal(spent(A, REASON_SLEEP) + spent(A, REASON_CPU), 0);
	assert_int_equal(spent(B, REASON_FSYNC), 650);
	assert_int_equal(spent(B, REASON_RUN_QUEUE), 50);
	assert_int_equal(spent(B, REASON_CPU), 30 + 10);
	assert_int_equal(spent(SH, REASON_CPU), 20 + 30);
	story_must(why_sentence(&path, &sentence));
	assert_true(starts_with(buffer_string(&sentence), "800 us: 650 us in fsync from "));
	assert_string_equal(
		strchr(buffer_string(&sentence), '('),
		"(slow), 60.0 us waiting for a CPU, 50.0 us running (sh), 40.0 us in smaller steps.");
}

static void a_saving_names_what_would_take_the_steps_place(UNUSED void **state)
{
	AUTO_ESTIMATOR struct estimator estimator = { 0 };
	AUTO_CAUSES struct causes causes = { 0 };

	story_start(&story, SH, A, "crate", 10);
	story_start(&story, SH, B, "script", 10);
	WAIT(&story, B, 10, 0, 110, "nanosleep");
	story_exit(&story, B, 110);
	story_exit(&story, A, 990);
	WAIT(&story, SH, 10, 0, 990, "wait4", .waker = A);
	story_exit(&story, SH, 1000);
	find_path(1000, 0);
	story_must(causes_make(&path, CAUSES_BY_SITE, &causes));
	story_must(estimator_start(&path, false, &estimator));
	story_must(estimate_savings(&estimator, &causes));

	assert_string_equal(causes.list.items[0]->step->what.comm, "crate");
	assert_string_equal(causes.list.items[0]->saves.then.comm ?: "", "script");
}

static void work_that_is_gone_is_not_throttled(UNUSED void **state)
{
	AUTO_ESTIMATOR struct estimator estimator = { 0 };
	AUTO_CAUSES struct causes causes = { 0 };

	WAIT(&story, SH, 200, 0, 500, NULL, WAIT_PREEMPTED, .flags = WAIT_THROTTLED);
	WAIT(&story, SH, 900, 0, 1000, "nanosleep");
	story_exit(&story, SH, 1000);
	find_path(1000, 0);
	story_must(causes_make(&path, CAUSES_BY_SITE, &causes));
	story_must(estimator_start(&path, false, &estimator));
	story_must(estimate_savings(&estimator, &causes));

	assert_int_equal(causes.list.items[1]->step->what.reason, REASON_THROTTLED);
	assert_int_equal(causes.list.items[1]->saves.ns, 300 * NS_PER_US);
	assert_int_equal(causes.list.items[0]->saves.ns, 900 * NS_PER_US);
}

static void a_lock_is_laid_on_its_holder(UNUSED void **state)
{
	story_start(&story, SH, A, "holder", 0);
	WAIT(&story, A, 10, 0, 700, "hold;nanosleep");
	WAIT(&story, SH, 20, 0, 705, "take;pthread_mutex_lock", .waker = A);
	story_exit(&story, SH, 710);
	find_path(710, 0);

	assert_int_equal(spent(A, REASON_SLEEP), 690);
	assert_int_equal(spent(SH, REASON_FUTEX), 0);
	TABLE_FOR_EACH(struct path_step, step, &path.steps)
		if (step->what.reason == REASON_SLEEP)
			assert_ptr_equal(step_kept_waiting(&path, step), step->via[0]);
}

static void a_sleeper_did_not_hold_a_lock_that_changed_hands(UNUSED void **state)
{
	story_start(&story, SH, A, "sleeper", 0);
	story_start(&story, SH, B, "first", 0);
	story_start(&story, SH, C, "second", 0);
	WAIT(&story, C, 10, 0, 400, "flock", .waker = B);
	WAIT(&story, A, 10, 0, 800, "nanosleep");
	WAIT(&story, SH, 20, 0, 900, "flock", .waker = A);
	story_exit(&story, SH, 1000);
	find_path(1000, 0);

	assert_int_equal(spent(A, REASON_SLEEP), 0);
	assert_int_equal(spent(A, REASON_CPU), 100);
	assert_int_equal(spent(C, REASON_CPU), 400);
	assert_int_equal(spent(B, REASON_CPU), 380);
}

static void timed_waits_in_a_row_are_one_wait(UNUSED void **state)
{
	story_start(&story, 0, A, "daemon", 0);
	WAIT(&story, SH, 0, 0, 400, "pthread_cond_timedwait");
	WAIT(&story, SH, 400, 0, 800, "pthread_cond_timedwait");
	WAIT(&story, A, 0, 0, 850, "fsync");
	WAIT(&story, SH, 800, 0, 900, "pthread_cond_timedwait", .waker = A);
	story_exit(&story, SH, 1000);
	find_path(1000, 0);

	assert_int_equal(spent(SH, REASON_FUTEX), 0);
	assert_int_equal(spent(A, REASON_FSYNC), 850);
}

static void a_brief_clash_is_not_laid_on_the_other_threads_past(void **state)
{
	static const char *const locks[] = { "pthread_mutex_lock", "flock", "recv" };

	for (size_t i = 0; i < COUNT_OF(locks); i++) {
		if (i) {
			end(state);
			begin(state);
		}
		story_start(&story, SH, A, "heartbeat", 0);
		WAIT(&story, A, 0, 0, 900, "nanosleep");
		WAIT(&story, SH, 905, 0, 920, locks[i], .waker = A);
		story_exit(&story, SH, 1000);
		find_path(1000, 0);

		assert_int_equal(spent(A, REASON_SLEEP), 0);
		assert_in_range(spent(A, REASON_CPU), 15, 20);
		assert_in_range(spent(SH, REASON_CPU), 980, 985);
	}
}

static void a_late_wait_for_a_child_is_laid_on_all_its_work(UNUSED void **state)
{
	story_start(&story, SH, A, "child", 0);
	WAIT(&story, A, 0, 0, 900, "nanosleep");
	WAIT(&story, SH, 905, 0, 920, "wait4", .waker = A);
	story_exit(&story, SH, 1000);
	find_path(1000, 0);

	assert_int_equal(spent(A, REASON_SLEEP), 900);
}

static void a_bystander_explains_only_the_wait_for_it(UNUSED void **state)
{
	story_start(&story, 0, A, "daemon", 0);
	WAIT(&story, SH, 0, 0, 400, "fsync");
	WAIT(&story, A, 0, 0, 900, "nanosleep");
	WAIT(&story, SH, 500, 0, 950, "recv", .waker = A);
	story_exit(&story, SH, 1000);
	find_path(1000, 0);

	assert_int_equal(spent(A, REASON_SLEEP), 400);
	assert_int_equal(spent(SH, REASON_FSYNC), 400);
}

static void a_server_idling_before_the_request_held_nobody_up(UNUSED void **state)
{
	story_start(&story, SH, A, "server", 0);
	WAIT(&story, A, 0, 0, 610, "epoll_wait");
	WAIT(&story, SH, 600, 0, 900, "recv", .waker = A);
	story_exit(&story, SH, 900);
	find_path(900, 0);

	assert_int_equal(spent(A, REASON_POLL), 10);
	assert_int_equal(spent(A, REASON_CPU), 290);
	assert_int_equal(spent(SH, REASON_CPU), 600);
}

static void a_signal_does_not_take_over_a_sleep(UNUSED void **state)
{
	story_start(&story, SH, A, "child", 0);
	WAIT(&story, A, 0, 0, 300, "fsync");
	WAIT(&story, SH, 0, 0, 300, "nanosleep", .waker = A);
	WAIT(&story, SH, 300, 0, 1000, "nanosleep");
	story_exit(&story, SH, 1000);
	find_path(1000, 0);

	assert_int_equal(spent(SH, REASON_SLEEP), 1000);
}

static void a_sampled_wait_is_laid_on_its_waker(UNUSED void **state)
{
	story_start(&story, SH, A, "peer", 0);
	WAIT(&story, SH, 100, 0, 110, "recv", .waker = A, .weight = 300);
	WAIT(&story, SH, 500, 505, 510, "nanosleep", .weight = 200);
	story_exit(&story, SH, 1000);
	find_path(1000, 0);

	assert_int_equal(spent(A, REASON_CPU), 300);
	assert_int_equal(spent(SH, REASON_SLEEP), 100);
	assert_int_equal(spent(SH, REASON_RUN_QUEUE), 100);
	assert_int_equal(spent(SH, REASON_CPU), 500);
}

static uint64_t spent_in_test(const char *test, enum reason reason)
{
	uint64_t ns = 0;

	TABLE_FOR_EACH(struct path_step, step, &path.steps)
		if (step->what.reason == reason && !strcmp(step->what.test ?: "", test))
			ns += step->ns;
	return ns / NS_PER_US;
}

static void preemptions_without_a_stack_leave_the_test_as_it_was(UNUSED void **state)
{
	const char *total = "main;Cart_Total_Test::TestBody", *pay = "main;Cart_Pay_Test::TestBody";
	struct speedup without_total = { "Cart.Total", 100 };
	AUTO_ESTIMATOR struct estimator estimator = { 0 };
	struct estimate estimate;

	WAIT(&story, SH, 100, 0, 110, total, WAIT_PREEMPTED);
	WAIT(&story, SH, 200, 0, 210, NULL, WAIT_PREEMPTED);
	WAIT(&story, SH, 300, 0, 301, NULL, WAIT_PREEMPTED, .weight = 10);
	WAIT(&story, SH, 500, 0, 510, total, WAIT_PREEMPTED);
	WAIT(&story, SH, 600, 0, 610, NULL, WAIT_PREEMPTED); /* in either, or between them */
	WAIT(&story, SH, 700, 0, 710, pay, WAIT_PREEMPTED);
	WAIT(&story, SH, 800, 0, 810, NULL, WAIT_PREEMPTED);
	story_exit(&story, SH, 1000);
	find_path(1000, 0);

	assert_int_equal(spent_in_test("Cart.Total", REASON_CPU), 370);
	assert_int_equal(spent_in_test("Cart.Total", REASON_RUN_QUEUE), 40);
	assert_int_equal(spent_in_test("Cart.Pay", REASON_CPU), 0);
	assert_int_equal(spent_in_test("Cart.Pay", REASON_RUN_QUEUE), 10);

	story_must(estimator_start(&path, true, &estimator));
	story_must(estimate_change(
		&estimator, &(struct what_if){ .speedups = { &without_total, 1, 1 } }, &estimate));
	assert_in_range(estimate.wall_ns, 589 * NS_PER_US, 591 * NS_PER_US);
}

static void lost_waits_are_not_running_time(UNUSED void **state)
{
	story_note(&story, (struct note){ .kind = NOTE_LOSS,
					  .time = 900,
					  .loss = { .samples = 1, .ns = 800 * NS_PER_US } });
	story_note(
		&story,
		(struct note){ .kind = NOTE_THREAD,
			       .time = 1000,
			       .thread = { .pid = SH, .tid = SH, .off_cpu_ns = 800 * NS_PER_US } });
	story_exit(&story, SH, 1000);
	find_path(1000, 0);

	assert_int_equal(spent(SH, REASON_UNEXPLAINED), 800);
}

static void a_hang_is_followed_into_the_child(UNUSED void **state)
{
	story_start(&story, SH, A, "stuck", 10);
	WAIT(&story, SH, 20, 0, 1000, "wait4", .flags = WAIT_CLIPPED_END);
	WAIT(&story, A, 100, 0, 1000, "flock", .flags = WAIT_CLIPPED_END);
	find_path(1000, 0);

	assert_false(path.finished);
	assert_int_equal(spent(A, REASON_FILE_LOCK), 900);
}

/* `job & for i in 1 2 3 4; do sleep 1; done; kill $!; exit STATUS` */
static void poll_and_kill(int status)
{
	story_start(&story, SH, A, "job", 10);
	for (uint32_t i = 0; i < 4; i++) {
		uint64_t at = 100 + 1000 * i;

		story_start(&story, SH, B + i, "sleep", at);
		WAIT(&story, B + i, at + 20, 0, at + 920, "nanosleep");
		story_exit(&story, B + i, at + 940);
		WAIT(&story, SH, at + 10, 0, at + 950, "wait4", .waker = B + i);
	}
	WAIT(&story, A, 50, 0, 4100, "recv", .waker = SH, .flags = WAIT_KILLED);
	story_exit(&story, A, 4110);
	story_exit(&story, SH, 4200);
	profile = story_read(&story, 4200,
			     &(struct profile_options){ .running = true, .max_spans = SIZE_MAX });
	ARRAY_FOR_EACH(entry, profile->processes) {
		struct profile_process *process = *entry;

		process->exit.known = true;
		process->exit.status = process->pid == SH ? status : 0;
		if (process->pid == A) {
			process->exit.signal = SIGKILL;
			process->exit.killer = process->first_thread->parent;
			process->exit.killed_ns = 4100 * NS_PER_US;
		}
	}
	story_must(critical_path_find(profile, 0, &path));
}

static void a_script_that_polls_and_gives_up_waited_for_its_job(UNUSED void **state)
{
	poll_and_kill(1);
	assert_int_equal(spent(A, REASON_SOCKET), 4 * 940);
}

static void a_script_that_naps_and_succeeds_did_not(UNUSED void **state)
{
	poll_and_kill(0);
	assert_int_equal(spent(A, REASON_SOCKET), 0);
	assert_int_equal(spent(B, REASON_SLEEP), 900);
}

static void one_process_has_its_own_wall_time(UNUSED void **state)
{
	story_start(&story, SH, A, "step", 200);
	WAIT(&story, A, 210, 0, 490, "nanosleep");
	story_exit(&story, A, 500);
	story_exit(&story, SH, 1000);
	find_path(1000, A);

	assert_int_equal(path.wall_ns, 300 * NS_PER_US);
	assert_int_equal(spent(A, REASON_SLEEP), 280);
}

/* Waits that overlap, wakers in a circle: whatever a file says, the walk ends and adds up. */
static void any_recording_adds_up(void **state)
{
	static const char *const stacks[] = { "recv", "wait4", "epoll_wait", "nanosleep", NULL };

	for (unsigned round = 0; round < 200; round++) {
		unsigned seed = round;
		uint64_t now = 100;

		story_start(&story, SH, A, "a", 5);
		story_start(&story, A, B, "b", 50);
		story_start(&story, 0, C, "c", 70);
		for (int i = 0; i < 50; i++) {
			uint64_t length = 1 + (unsigned)rand_r(&seed) % 99;

			now += (unsigned)rand_r(&seed) % 2 * 20;
			WAIT(&story, SH + rand_r(&seed) % 4, now - length,
			     now - rand_r(&seed) % length, now, stacks[rand_r(&seed) % 5],
			     rand_r(&seed) % 3,
			     .waker = rand_r(&seed) % 5 ? SH + rand_r(&seed) % 4 : 0,
			     .weight = rand_r(&seed) % 4 ? 0 : 200,
			     .flags = rand_r(&seed) % 8 ? 0 : WAIT_CLIPPED_END);
		}
		find_path(now, round % 2 ? 0 : SH + round / 2 % 4);
		end(state);
		begin(state);
	}
	story_exit(&story, SH, 1);
	find_path(1, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(parallel_work_is_left_out),
		TEST(a_saving_names_what_would_take_the_steps_place),
		TEST(work_that_is_gone_is_not_throttled),
		TEST(a_lock_is_laid_on_its_holder),
		TEST(a_sleeper_did_not_hold_a_lock_that_changed_hands),
		TEST(timed_waits_in_a_row_are_one_wait),
		TEST(a_brief_clash_is_not_laid_on_the_other_threads_past),
		TEST(a_late_wait_for_a_child_is_laid_on_all_its_work),
		TEST(a_bystander_explains_only_the_wait_for_it),
		TEST(a_server_idling_before_the_request_held_nobody_up),
		TEST(a_signal_does_not_take_over_a_sleep),
		TEST(a_sampled_wait_is_laid_on_its_waker),
		TEST(preemptions_without_a_stack_leave_the_test_as_it_was),
		TEST(lost_waits_are_not_running_time),
		TEST(a_hang_is_followed_into_the_child),
		TEST(a_script_that_polls_and_gives_up_waited_for_its_job),
		TEST(a_script_that_naps_and_succeeds_did_not),
		TEST(one_process_has_its_own_wall_time),
		TEST(any_recording_adds_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
