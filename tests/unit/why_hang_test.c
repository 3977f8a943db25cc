/* Hangs and queues among the threads of one process, on made-up waits. Times are milliseconds. */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>

#include "story.h"

#include <cmocka.h>

#include "analysis/explanation.h"
#include "analysis/time_limits.h"
#include "base/units.h"

#define THREADS 6
#define MAX_WAITS 1200
#define KILLED_AT 1000

/* Give the waits in the order of their threads. One with no end lasts until the kill. */
struct scene_wait {
	size_t thread;
	uint64_t begin, end;
	const char *site;
	enum reason reason;
	uint8_t marks;
	bool in_runtime;
	const struct profile_thread *waker, *holder;
	const char *callee; /* a script's function beneath the site */
	unsigned flags;
	uint64_t timer, weight;
};

static struct scene {
	struct profile profile;
	struct profile_source source, *sources[1];
	struct profile_process process, *processes[1];
	struct profile_thread threads[THREADS], *thread_list[THREADS];
	struct profile_span spans[MAX_WAITS];
	struct parts {
		struct profile_frame frame, callee;
		const struct profile_frame *frames[2];
		struct profile_stack stack;
		struct profile_wait wait;
		struct profile_object object;
		struct span_detail detail;
	} parts[MAX_WAITS];
	struct critical_path path;
	struct hang hang;
} scene;

static struct profile_thread *const threads = scene.threads;

static void start(size_t count)
{
	uint64_t end_ns = KILLED_AT * NS_PER_MS;

	scene = (struct scene){
		.profile = { .sources = { .items = scene.sources, .count = 1 },
			     .processes = { .items = scene.processes, .count = 1 },
			     .threads = { .items = scene.thread_list, .count = count },
			     .spans = { .items = scene.spans, .count = 0 } },
		.source = { .command_pid = 1,
			    .command_process = &scene.process,
			    .states = ALL_WAIT_STATES,
			    .duration_ns = end_ns,
			    .ours = true },
		.sources = { &scene.source },
		.process = { .source = &scene.source,
			     .pid = 1,
			     .first_thread = threads,
			     .end_ns = end_ns,
			     .exited = true,
			     .exit = { .known = true, .signal = SIGKILL, .killed_ns = end_ns } },
		.processes = { &scene.process },
	};
	for (size_t i = 0; i < count; i++) {
		threads[i] =
			(struct profile_thread){ .source = &scene.source,
						 .process = &scene.process,
						 .parent = i ? threads : NULL,
						 .pid = 1,
						 .tid = (uint32_t)i + 1,
						 .comm = "job",
						 .end_ns = end_ns,
						 .forked = true,
						 .exited = true,
						 .ending = i ? ENDING_TAKEN_ALONG : ENDING_PROCESS,
						 .index = i };
		scene.thread_list[i] = &threads[i];
	}
}

static void start_unkilled(size_t count)
{
	start(count);
	scene.process.exit.signal = 0;
	scene.process.exit.killed_ns = 0;
}

static void add(struct scene_wait wait)
{
	size_t index = scene.profile.spans.count++;
	struct parts *own = &scene.parts[index], *place = scene.parts;
	uint64_t begin_ns = wait.begin * NS_PER_MS, end_ns = (wait.end ?: KILLED_AT) * NS_PER_MS;

	*own = (struct parts){
		.frame = { .name = wait.site, .named = true, .runtime = wait.in_runtime },
		.callee = { .name = wait.callee, .kind = FRAME_SCRIPT, .runtime = true },
		.frames = { &own->frame, &own->callee },
		.stack = { .depth = 1 + !!wait.callee,
			   .user_depth = 1 + !!wait.callee,
			   .frames = own->frames,
			   .site = &own->frame,
			   .clues.marks = wait.marks },
		.wait = { .comm = "job", .reason = wait.reason, .stack = &own->stack },
		.object = { .kind = OBJECT_LOCK, .name = wait.site },
	};
	if (wait.timer)
		own->object = (struct profile_object){ wait.waker ? OBJECT_EVENT : OBJECT_TIMER,
						       wait.waker ? "eventfd" : "timer",
						       .timer_ns = wait.timer * NS_PER_MS };
	while (strcmp(place->frame.name, wait.site) != 0)
		place++;
	own->detail = (struct span_detail){
		.flags = wait.end ? wait.flags | (wait.weight ? WAIT_SAMPLED : 0)
				  : WAIT_KILLED | (wait.waker ? WAIT_WAKER_EXITING : 0),
		.waker_kind = wait.end && !wait.waker ? WAKER_TIMER : WAKER_TASK,
		.awaited = wait.holder,
		.object = wait.timer			? &own->object
			  : wait.reason == REASON_FUTEX ? &place->object
							: NULL,
	};
	scene.spans[index] =
		(struct profile_span){ .thread = &threads[wait.thread],
				       .wait = &place->wait,
				       .begin_ns = begin_ns,
				       .woken_ns = end_ns,
				       .end_ns = end_ns,
				       .weight_ns = wait.weight * NS_PER_MS ?: end_ns - begin_ns,
				       .detail = &own->detail,
				       .waker = wait.waker };
}

#define ADD(...) add((struct scene_wait){ .thread = __VA_ARGS__ })

/* Gives the site of the largest step. */
static const char *explain(void)
{
	const struct path_step *largest = NULL;

	story_must(critical_path_find(&scene.profile, 0, &scene.path));
	story_must(hang_find(&scene.path, &scene.hang));
	TABLE_FOR_EACH(struct path_step, step, &scene.path.steps)
		largest = !largest || step->ns > largest->ns ? step : largest;
	return largest && activity_site(&largest->what) ? activity_site(&largest->what)->name : "";
}

static int release(UNUSED void **state)
{
	hang_release(&scene.hang);
	critical_path_release(&scene.path);
	return 0;
}

static void a_watchdog_that_signals_its_own_process_is_not_blamed(UNUSED void **state)
{
	start(2);
	scene.process.exit.killer = &threads[1];
	ADD(0, 1, 0, "read_reply", REASON_SOCKET, .waker = &threads[1]);
	ADD(1, 1, KILLED_AT - 1, "watch", REASON_SLEEP);
	assert_string_equal(explain(), "read_reply");
	assert_ptr_equal(scene.hang.victim, &scene.process);
}

static void a_join_is_not_for_a_helper_that_the_joiner_once_woke(UNUSED void **state)
{
	start(3);
	ADD(0, 20, 0, "join", REASON_FUTEX, MARK_JOIN);
	ADD(1, 1, 10, "await_work", REASON_FUTEX, MARK_PARKED, true, .waker = threads);
	ADD(1, 11, 0, "await_work", REASON_FUTEX, MARK_PARKED, true);
	ADD(2, 30, 0, "ship", REASON_FUTEX, MARK_PARKED);
	assert_string_equal(explain(), "ship");
}

static void a_deadlock_that_an_exit_ends_shows_its_cycle(UNUSED void **state)
{
	start(3);
	scene.process.exit.killer = &threads[2];
	ADD(0, 1, 0, "debit", REASON_FUTEX, MARK_LOCK, .waker = &threads[2], .holder = &threads[1]);
	ADD(1, 1, 0, "credit", REASON_FUTEX, MARK_LOCK, .waker = &threads[2], .holder = threads);
	ADD(2, 1, KILLED_AT - 1, "watch", REASON_SLEEP);
	explain();
	assert_int_equal(scene.hang.cycle.count, 2);
}

static void two_locks_beside(enum reason reason, const char *second_lock)
{
	start(3);
	ADD(0, 10, 0, "debit", REASON_FUTEX, MARK_LOCK);
	ADD(1, 10, 990, second_lock, REASON_FUTEX, MARK_LOCK);
	ADD(1, 990, 0, second_lock, REASON_FUTEX, MARK_LOCK);
	ADD(2, 950, 0, "other", reason);
	explain();
	assert_int_equal(scene.hang.cycle.count, 0);
}

static void unknown_holders_beside_a_heartbeat_may_be_a_deadlock(void **state)
{
	two_locks_beside(REASON_SLEEP, "credit");
	assert_int_equal(scene.hang.suspects.count, 2);
	assert_int_equal(scene.hang.suspects.items[1].ns, 990 * NS_PER_MS);
	release(state);

	/* That one may hold both. */
	two_locks_beside(REASON_SOCKET, "credit");
	assert_int_equal(scene.hang.suspects.count, 0);
	release(state);

	two_locks_beside(REASON_SLEEP, "debit");
	assert_int_equal(scene.hang.suspects.count, 0);
}

/* All but the first thread queue from then on, and get the lock one after another. */
static struct finding queue_from(uint64_t begin)
{
	struct finding found = { 0 };

	start_unkilled(THREADS);
	ADD(0, 1, 999, "join", REASON_FUTEX, MARK_JOIN, .waker = &threads[THREADS - 1]);
	for (size_t i = 1; i < THREADS; i++)
		ADD(i, begin, 900 + 10 * i, "ledger", REASON_FUTEX, MARK_LOCK,
		    .waker = &threads[i > 1 ? i - 1 : THREADS - 1]);
	explain();

	AUTO_EXPLANATION struct explanation why;
	story_must(explanation_make(&scene.path, &(struct question){ 0 }, &why));
	ARRAY_FOR_EACH(finding, why.findings.list)
		found = finding->kind == FINDING_BUSY_LOCK ? *finding : found;
	return found;
}

static void a_lock_with_a_queue_for_most_of_the_run_is_a_finding(void **state)
{
	struct finding found = queue_from(50);

	assert_int_equal(found.ns, 900 * NS_PER_MS);
	assert_int_equal(found.count, THREADS - 1);
	assert_string_equal(found.name, "ledger");
	release(state);
	assert_null(queue_from(500).name);
}

/*
 * Each sleeps 1 ms with the lock, in turn, and one sleep in 49 is written. Of the waits for the
 * lock by the thread that is joined, one in `every` is.
 */
static void assert_convoy_sleeps(uint64_t every)
{
	const size_t workers = THREADS - 1;
	uint64_t asleep_ns = 0;

	start_unkilled(THREADS);
	ADD(0, 1, 999, "join", REASON_FUTEX, MARK_JOIN, .waker = &threads[workers]);
	for (size_t i = 1; i <= workers; i++) {
		threads[i].exact.waits = KILLED_AT;
		threads[i].exact.cpu_ns = NS_PER_MS;
		for (uint64_t turn = workers + i; turn < 999; turn += workers) {
			bool sampled = i == workers && every > 1;

			if (!sampled || turn / workers % every == 0)
				ADD(i, turn + 1 - workers, turn, "ledger", REASON_FUTEX, MARK_LOCK,
				    .waker = &threads[i > 1 ? i - 1 : workers],
				    .weight = sampled ? every * (workers - 1) : 0);
			if (turn % 49 == 0)
				ADD(i, turn, turn + 1, "post", REASON_SLEEP, .weight = 49);
		}
	}
	explain();
	TABLE_FOR_EACH(struct path_step, step, &scene.path.steps)
		asleep_ns += step->what.reason == REASON_SLEEP ? step->estimated_ns : 0;
	assert_in_range(asleep_ns, 750 * NS_PER_MS, 1000 * NS_PER_MS);
	assert_in_range(path_time_in(&scene.path, REASON_CPU), 0, 220 * NS_PER_MS);
}

static void the_holders_of_a_busy_lock_share_their_few_samples(UNUSED void **state)
{
	assert_convoy_sleeps(1);
}

static void a_sampled_wait_for_a_busy_lock_is_laid_on_its_holders(UNUSED void **state)
{
	assert_convoy_sleeps(4);
}

/* The first thread waits 900 ms in that call, in vain. The last has no task. */
static void give_up_in(const char *call, const char *task, bool cancel)
{
	start_unkilled(3);
	ADD(0, 50, 950, "main", REASON_FUTEX, MARK_PARKED, .callee = call, .timer = 900);
	ADD(1, 51, cancel ? 951 : 0, task, REASON_FUTEX, MARK_PARKED, !strcmp(task, "take"),
	    .waker = threads);
	ADD(2, 52, 0, "take", REASON_FUTEX, MARK_PARKED, true, .waker = threads);
}

static void a_future_that_timed_out_leads_to_the_unfinished_task(void **state)
{
	for (int cancel = 0; cancel < 2; cancel++) {
		give_up_in("FutureTask.get", "fetch", cancel);
		assert_string_equal(explain(), "fetch");
		release(state);
	}
	give_up_in("FutureTask.get", "take", false);
	assert_string_equal(explain(), "main");
}

static void another_timer_stays_the_step_and_has_a_suspect(void **state)
{
	give_up_in("Event.wait", "fetch", true);
	assert_string_equal(explain(), "main");
	assert_ptr_equal(time_limit_suspect(&scene.path.graph, scene.spans), &scene.spans[1]);
	release(state);

	give_up_in("Event.wait", "take", true);
	explain();
	assert_null(time_limit_suspect(&scene.path.graph, scene.spans));
}

static void a_thread_that_interrupts_a_wait_is_not_what_it_was_for(void **state)
{
	for (int interrupts = 0; interrupts < 2; interrupts++) {
		start_unkilled(2);
		ADD(0, 50, 951, "read_reply", REASON_PIPE, .waker = &threads[1],
		    .flags = interrupts ? WAIT_SIGNALED : 0);
		ADD(1, 51, 950, "nap", REASON_SLEEP);
		assert_string_equal(explain(), interrupts ? "read_reply" : "nap");
		release(state);
	}
}

static void a_timer_in_unknown_code_may_be_an_alarm_for_its_parent(void **state)
{
	for (int unknown = 0; unknown < 2; unknown++) {
		AUTO_CAUSES struct causes causes = { 0 };

		start_unkilled(2);
		ADD(0, 50, 951, "pop", REASON_POLL, .waker = &threads[1]);
		ADD(1, 51, 950, "nap", REASON_FUTEX, MARK_PARKED, unknown, .timer = 899);
		assert_string_equal(explain(), "nap");
		story_must(causes_make(&scene.path, CAUSES_BY_SITE, &causes));
		assert_ptr_equal(cause_time_limit_suspect(&scene.path, causes.list.items[0]),
				 unknown ? scene.spans : NULL);
		release(state);
	}
}

static void an_interval_is_not_blamed_for_a_wait_on_a_worker(UNUSED void **state)
{
	start_unkilled(2);
	ADD(0, 10, 60, "loop", REASON_POLL, MARK_EVENT_LOOP, .waker = &threads[1], .timer = 300);
	ADD(0, 60, 310, "loop", REASON_POLL, MARK_EVENT_LOOP, .timer = 250);
	ADD(0, 311, 610, "loop", REASON_POLL, MARK_EVENT_LOOP, .timer = 299);
	ADD(0, 610, 910, "loop", REASON_POLL, MARK_EVENT_LOOP, .timer = 300);
	ADD(0, 910, 990, "loop", REASON_POLL, MARK_EVENT_LOOP, .waker = &threads[1], .timer = 300);
	ADD(1, 61, 989, "worker", REASON_POLL, MARK_EVENT_LOOP, .timer = 928);
	assert_string_equal(explain(), "worker");
	assert_int_equal(span_waiting_since(&scene.path.graph, &scene.spans[4]), 60 * NS_PER_MS);
}

static void a_short_interval_may_be_a_millisecond_off(UNUSED void **state)
{
	start_unkilled(2);
	ADD(0, 10, 15, "loop", REASON_POLL, MARK_EVENT_LOOP, .timer = 5);
	ADD(0, 16, 20, "loop", REASON_POLL, MARK_EVENT_LOOP, .timer = 4);
	ADD(0, 20, 23, "loop", REASON_POLL, MARK_EVENT_LOOP, .waker = &threads[1], .timer = 5);
	explain();
	assert_int_equal(span_waiting_since(&scene.path.graph, &scene.spans[2]), 10 * NS_PER_MS);
}

/* The parent's ticks run out at 901 and it runs again at 903. Gives what is blamed. */
static const char *explain_worker(int ticks, uint64_t done, uint64_t gone, bool ticks_on)
{
	release(NULL);
	start_unkilled(2);
	for (int i = 0; i < ticks; i++)
		ADD(0, 1 + i * 900 / ticks, 1 + (i + 1) * 900 / ticks, "collect", REASON_FUTEX);
	scene.spans[ticks - 1].end_ns += 2 * NS_PER_MS;
	if (ticks_on)
		ADD(0, 905, 995, "collect", REASON_FUTEX);
	ADD(1, 2, done, "work", REASON_SLEEP);
	threads[1].ending = ENDING_ALONE;
	threads[1].end_ns = gone * NS_PER_MS;
	return explain();
}

static void a_worker_that_ends_as_a_tick_runs_out_was_waited_for(UNUSED void **state)
{
	assert_string_equal(explain_worker(3, 900, 902, false), "work");
	assert_string_equal(explain_worker(3, 902, 904, false), "work");
	/* Had it been awaited, it would have woken its parent. */
	assert_string_equal(explain_worker(3, 899, 900, false), "collect");
	/* Its parent may have told it to stop. */
	assert_string_equal(explain_worker(3, 904, 904, false), "collect");
	assert_string_equal(explain_worker(3, 890, 904, false), "collect");
	assert_string_equal(explain_worker(3, 902, 950, false), "collect");
	assert_string_equal(explain_worker(3, 900, 902, true), "collect");
	/* Two sleeps of one length, side by side. */
	assert_string_equal(explain_worker(1, 900, 902, false), "collect");
}

static void a_runtimes_monitor_leads_to_the_thread_that_it_relieved(UNUSED void **state)
{
	start_unkilled(4);
	ADD(0, 1, 990, "main", REASON_FUTEX, MARK_PARKED, true, .waker = &threads[3]);
	ADD(1, 1, 995, "park", REASON_FUTEX, MARK_PARKED, true);
	ADD(2, 5, 995, "read_cache", REASON_DISK);
	ADD(3, 2, 500, "monitor", REASON_SLEEP, MARK_CHORES, true);
	ADD(3, 501, 989, "monitor", REASON_SLEEP, MARK_CHORES, true);
	assert_string_equal(explain(), "read_cache");
}

#define TEST(name) cmocka_unit_test_teardown(name, release)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_watchdog_that_signals_its_own_process_is_not_blamed),
		TEST(a_join_is_not_for_a_helper_that_the_joiner_once_woke),
		TEST(a_deadlock_that_an_exit_ends_shows_its_cycle),
		TEST(unknown_holders_beside_a_heartbeat_may_be_a_deadlock),
		TEST(a_lock_with_a_queue_for_most_of_the_run_is_a_finding),
		TEST(the_holders_of_a_busy_lock_share_their_few_samples),
		TEST(a_sampled_wait_for_a_busy_lock_is_laid_on_its_holders),
		TEST(a_future_that_timed_out_leads_to_the_unfinished_task),
		TEST(another_timer_stays_the_step_and_has_a_suspect),
		TEST(a_thread_that_interrupts_a_wait_is_not_what_it_was_for),
		TEST(a_timer_in_unknown_code_may_be_an_alarm_for_its_parent),
		TEST(an_interval_is_not_blamed_for_a_wait_on_a_worker),
		TEST(a_short_interval_may_be_a_millisecond_off),
		TEST(a_worker_that_ends_as_a_tick_runs_out_was_waited_for),
		TEST(a_runtimes_monitor_leads_to_the_thread_that_it_relieved),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
