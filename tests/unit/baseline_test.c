#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/baseline.h"
#include "base/units.h"
#include "output/change_phrase.h"
#include "profile/stable_name.h"
#include "profile/store.h"
#include "story.h"

#define MAX_DEPTH 8

/* A made-up wait. Its stack is "root;...;site". */
struct made_up {
	const char *stack;
	uint64_t ms, runqueue_ms, count;
	const char *comm;
	bool idle, bystander, woken_by_thread, woken_by_bystander, kernel_lock;
};

#define RUN(wall_ms, ...) make_profile(wall_ms, (const struct made_up[]){ __VA_ARGS__, { 0 } })

static const struct profile_stack *make_stack(struct profile *profile, const char *text)
{
	const struct profile_frame *frames[MAX_DEPTH];
	AUTO_FREE char *copy = strdup(text);
	size_t depth = 0;

	for (char *rest = copy; rest;) {
		const char *name = store_string(profile, strsep(&rest, ";"));

		frames[depth++] = store_frame(
			profile, &(struct profile_frame){ .name = name, .named = true });
	}
	return store_stack(
		profile,
		&(struct profile_stack){ .frames = frames, .depth = depth, .user_depth = depth });
}

static struct profile *make_profile(uint64_t wall_ms, const struct made_up *waits)
{
	static const struct profile_process command;
	static const struct profile_source source = { .command_process = &command };
	static const struct profile_thread thread = { .source = &source };
	struct profile *profile = profile_new(&(struct profile_options){ 0 });

	store_source(profile, "made-up")->has_waits = true;
	profile->duration_ns = wall_ms * NS_PER_MS;
	for (; waits->stack; waits++) {
		const struct profile_wait model = {
			.comm = store_string(profile, waits->comm ?: "app"),
			.reason = waits->kernel_lock ? REASON_KERNEL_LOCK : REASON_FUTEX,
			.thread = &thread,
			.idle = waits->idle,
			.bystander = waits->bystander,
			.stack = make_stack(profile, waits->stack),
			.ns = waits->ms * NS_PER_MS,
			.runqueue_ns = waits->runqueue_ms * NS_PER_MS,
			.count = waits->count ?: 1,
		};
		const struct profile_waker waker = { .kind = waits->woken_by_thread ? WAKER_TASK
										    : WAKER_OUTSIDE,
						     .ns = model.ns - model.runqueue_ns };
		struct profile_wait *wait = store_wait(profile, &model, false);

		wait->thread_count = 1;
		wait->ns = model.ns;
		wait->runqueue_ns = model.runqueue_ns;
		wait->count = model.count;
		if (waits->woken_by_thread || waits->woken_by_bystander)
			assert_true(ARRAY_PUSH(wait->wakers, waker));
		profile->off_cpu_ns += wait->ns;
		profile->unfiltered.off_cpu_ns += wait->ns;
		profile->unfiltered.samples += wait->count;
	}
	profile_sort(profile);
	return profile;
}

/* Takes the runs, of which the last is judged. expected lists what did not pass. */
static void assert_runs_judged(struct run *runs, size_t count, const char *expected)
{
	struct baselines baselines = { .count = count - 1 };
	AUTO_JUDGMENT struct judgment judgment = { 0 };
	AUTO_BUFFER struct buffer found = { 0 };

	for (size_t i = 0; i < baselines.count; i++)
		baselines.runs[i] = &runs[i];
	assert_null(judge_recording(&judgment, runs[count - 1].profile));
	assert_null(judge_baselines(&judgment, &baselines, &runs[count - 1]));
	ARRAY_FOR_EACH(check, judgment.checks)
		if (check->outcome != OUTCOME_PASS)
			buffer_printf(&found, "%s: %s.", outcome_name(check->outcome), check->name);
	for (size_t i = 0; i < count; i++)
		run_release(&runs[i]);
	assert_string_equal(buffer_string(&found), expected);
}

#define ASSERT_RUNS(expected, ...)                                  \
	do {                                                        \
		struct run runs[] = { __VA_ARGS__ };                \
		assert_runs_judged(runs, COUNT_OF(runs), expected); \
	} while (0)

static void assert_judged(struct profile *before, struct profile *after, const char *expected)
{
	ASSERT_RUNS(expected, { .profile = before }, { .profile = after });
}

/* A job of two children. The command ends with the later one. Times are milliseconds. */
struct job {
	uint64_t asleep;	    /* the first child, in "nanosleep" */
	uint64_t running, runnable; /* the second */
	bool heartbeat;		    /* a third naps for as long as the job lasts */
};

static struct run job_run(struct job job)
{
	uint64_t ends[] = { 1000 * job.asleep + 10, 1000 * (job.running + job.runnable) + 11 };
	uint64_t end = MAX(ends[0], ends[1]);
	struct story story;
	struct run run = { 0 };

	story_begin(&story, "host");
	for (uint32_t pid = 101; pid <= 103; pid++)
		story_start(&story, STORY_COMMAND, pid, "app", 1);
	WAIT(&story, 101, 10, .end = ends[0], .stack = "main;nanosleep");
	if (job.runnable)
		WAIT(&story, 102, 10, .end = 10 + 1000 * job.runnable, .state = WAIT_PREEMPTED);
	if (job.heartbeat)
		WAIT(&story, 103, 10, .end = end - 100, .stack = "main;beat;clock_nanosleep");
	story_exit(&story, 103, job.heartbeat ? end - 99 : 5);
	story_exit(&story, 101, ends[0] + 1);
	story_exit(&story, 102, ends[1] + 1);
	WAIT(&story, STORY_COMMAND, 5, .end = end + 1, .stack = "main;wait4",
	     .waker = end == ends[0] ? 101 : 102);
	story_exit(&story, STORY_COMMAND, end + 2);
	run.profile =
		story_read(&story, end + 3,
			   &(struct profile_options){ .running = true, .max_spans = SIZE_MAX });
	assert_null(run_find_path(&run, &(struct profile_filter){ 0 }));
	return run;
}

#define JOB(...) job_run((struct job){ .asleep = __VA_ARGS__ })

static void a_wait_that_grew_on_the_path_is_the_one_failure(UNUSED void **state)
{
	ASSERT_RUNS("fail: sleep in nanosleep.", JOB(1000, .heartbeat = true),
		    JOB(3000, .heartbeat = true));
}

static void a_wait_that_only_came_onto_the_path_passes(UNUSED void **state)
{
	ASSERT_RUNS("", JOB(5000, .running = 5100), JOB(5150, .running = 4900));
}

/* Takes the runs. */
static void assert_change_reads(struct run before, struct run after, const char *expected)
{
	AUTO_BUFFER struct buffer sentence = { 0 };
	struct path_change change;

	story_must(path_change_find(&change, &before, &after));
	phrase_path_change(&sentence, &change);
	path_change_release(&change);
	run_release(&before);
	run_release(&after);
	assert_string_equal(buffer_string(&sentence), expected);
}

static void a_step_that_outgrew_the_run_is_told_with_what_made_up_for_it(UNUSED void **state)
{
	assert_change_reads(JOB(1, 3000), JOB(4000, 1),
			    "1.00 s longer: 4.00 s asleep in nanosleep (app); "
			    "but 3.00 s less running (app).");
	assert_change_reads(JOB(4000, 1), JOB(1, 3000),
			    "1.00 s shorter: 4.00 s asleep in nanosleep (app); "
			    "but 3.00 s more running (app).");
	assert_change_reads(JOB(1, 1000), JOB(4000, 1),
			    "3.00 s longer: 4.00 s asleep in nanosleep (app).");

	struct run filtered = JOB(1, 3000);
	filtered.steps.count = 0;
	assert_change_reads(filtered, JOB(4000, 1),
			    "1.00 s longer: 4.00 s asleep in nanosleep (app); "
			    "but 3.00 s less in other steps.");
}

static void a_slow_machine_fails_nothing_that_fills_the_run(UNUSED void **state)
{
	ASSERT_RUNS("", JOB(10, .running = 1000, .heartbeat = true),
		    JOB(10, .running = 1300, .runnable = 2000, .heartbeat = true));
}

static void a_wait_beside_the_path_is_judged_too(UNUSED void **state)
{
	ASSERT_RUNS("fail: sleep in nanosleep.fail: all waits.", JOB(10, .running = 1000),
		    JOB(700, .running = 1000));
}

static void several_baselines_show_the_noise(UNUSED void **state)
{
	ASSERT_RUNS("", JOB(3000), JOB(3330));
	ASSERT_RUNS("fail: sleep in nanosleep.", JOB(3000), JOB(3010), JOB(3005), JOB(3330));
	ASSERT_RUNS("", JOB(1000), JOB(1500), JOB(1200), JOB(2000));
	ASSERT_RUNS("fail: sleep in nanosleep.", JOB(1000), JOB(1500), JOB(1200), JOB(2300));
}

static enum outcome budget_outcome(struct profile *profile, const char *text)
{
	AUTO_BUDGETS struct budgets budgets = { 0 };
	AUTO_JUDGMENT struct judgment judgment = { 0 };

	assert_null(budgets_add(&budgets, text));
	ARRAY_FOR_EACH(budget, budgets.list)
		assert_null(judge_budget(&judgment, profile, budget));
	return judgment.outcome;
}

static void a_slip_in_a_pattern_is_read_as_it_was_meant(UNUSED void **state)
{
	static const char *const broken[] = {
		"other=1s,nap=250ms",	   "other = 1s each; nap = 250ms",
		"other=1s nap=250ms",	   "other | nap = 250ms",
		"nap < main = 250ms",	   "Nap = 250ms",
		"other|^NAP$ = 250ms",	   "Futex = 250ms",
		"run(int) < main = 250ms",
	};
	AUTO(profile_free)
	struct profile *profile = RUN(0, { "main;run(int);nap", .ms = 300 }, { "other", .ms = 1 });

	for (size_t i = 0; i < COUNT_OF(broken); i++)
		if (budget_outcome(profile, broken[i]) != OUTCOME_FAIL)
			fail_msg("'%s' did not fail", broken[i]);
	assert_int_equal(budget_outcome(profile, "main < nap = 250ms"), OUTCOME_NO_MATCH);
	assert_int_equal(budget_outcome(profile, "nop = 250ms"), OUTCOME_NO_MATCH);
}

static void sampling_leaves_a_near_budget_undecided(UNUSED void **state)
{
	AUTO(profile_free) struct profile *profile = RUN(0, { "a", .ms = 100 });
	struct profile_source *source = profile->sources.items[0];

	profile->waits.items[0]->variance = 10.0 * NS_PER_MS * 10 * NS_PER_MS;
	assert_int_equal(budget_outcome(profile, "^a$ = 121ms"), OUTCOME_PASS);
	assert_int_equal(budget_outcome(profile, "^a$ = 119ms"), OUTCOME_UNDECIDED);
	assert_int_equal(budget_outcome(profile, "^a$ = 81ms"), OUTCOME_UNDECIDED);
	assert_int_equal(budget_outcome(profile, "^a$ = 79ms"), OUTCOME_FAIL);

	source->threshold_ns = NS_PER_MS;
	source->highest_threshold_ns = 64 * NS_PER_MS;
	assert_int_equal(budget_outcome(profile, "unseen = 10ms each"), OUTCOME_UNDECIDED);
	source->knows_longest_unwritten = true;
	source->longest_unwritten_ns = 6 * NS_PER_MS;
	assert_int_equal(budget_outcome(profile, "unseen = 10ms each"), OUTCOME_NO_MATCH);
}

static void lost_names_keep_a_run_from_passing(UNUSED void **state)
{
	struct profile *after = RUN(0, { "a", .ms = 1 });

	after->lost.sideband_records = 1;
	assert_judged(RUN(0, { "a", .ms = 1 }), after, "undecided: made-up.");
}

static void the_allowance_is_exact(UNUSED void **state)
{
	assert_judged(RUN(0, { "main;a", .ms = 1000 }), RUN(0, { "main;a", .ms = 1299 }), "");
	assert_judged(RUN(0, { "main;a", .ms = 1000 }), RUN(0, { "main;a", .ms = 1301 }),
		      "fail: futex in a.fail: all waits.");
}

static void a_new_wait_cannot_hide(UNUSED void **state)
{
	/* Behind a large total, behind another that shrank, or behind a helper that both call. */
	assert_judged(RUN(0, { "main;a", .ms = 9000 }),
		      RUN(0, { "main;a", .ms = 9000 }, { "main;b", .ms = 700 }),
		      "fail: futex in b.");
	assert_judged(RUN(0, { "main;a", .ms = 900 }),
		      RUN(0, { "main;a", .ms = 200 }, { "main;b", .ms = 700 }),
		      "fail: futex in b.");
	assert_judged(RUN(0, { "a;nap", .ms = 9000 }),
		      RUN(0, { "a;nap", .ms = 9000 }, { "b;nap", .ms = 700 }),
		      "fail: futex in nap.");
}

static void growth_in_small_parts_adds_up(UNUSED void **state)
{
	assert_judged(
		RUN(0, { "main;a", .ms = 9000 }),
		RUN(0, { "main;a", .ms = 9000 }, { "b;nap", .ms = 90 }, { "c;nap", .ms = 90 }),
		"fail: futex in nap.");
	assert_judged(RUN(0, { "a", .ms = 10 }), RUN(0, { "a", .ms = 90 }, { "b", .ms = 90 }),
		      "fail: all waits.");
}

static void time_that_only_moved_passes(UNUSED void **state)
{
	assert_judged(RUN(0, { "main;inlined_later;a", .ms = 900 }),
		      RUN(0, { "main;a.isra.0", .ms = 900 }), "");
	assert_judged(RUN(0, { "a", .ms = 900, .comm = "red" }),
		      RUN(0, { "a", .ms = 900, .comm = "blue" }), "");
}

static void a_busy_machine_passes(UNUSED void **state)
{
	assert_judged(RUN(0, { "a", .ms = 100 }), RUN(0, { "a", .ms = 900, .runqueue_ms = 800 }),
		      "");
	assert_judged(RUN(0, { "a", .ms = 100 }),
		      RUN(0, { "a", .ms = 100 }, { "b", .ms = 900, .bystander = true }), "");

	const struct made_up delayed = { "producer", .ms = 800, .runqueue_ms = 800 };
	assert_judged(RUN(0, { "a", .ms = 100 }),
		      RUN(0, { "a", .ms = 900, .woken_by_thread = true }, delayed), "");
	assert_judged(RUN(0, { "a", .ms = 100 }), RUN(0, { "a", .ms = 900 }, delayed),
		      "fail: futex in a.fail: all waits.");
}

static void a_kernel_lock_that_a_bystander_holds_passes(UNUSED void **state)
{
	assert_judged(RUN(0, { "a", .ms = 1 }),
		      RUN(0, { "a", .ms = 700, .kernel_lock = true, .woken_by_bystander = true }),
		      "");
	assert_judged(RUN(0, { "a", .ms = 1 }),
		      RUN(0, { "a", .ms = 700, .kernel_lock = true, .woken_by_thread = true }),
		      "fail: kernel lock in a.fail: all waits.");
	assert_judged(RUN(0, { "a", .ms = 1 }),
		      RUN(0, { "a", .ms = 700, .woken_by_bystander = true }),
		      "fail: futex in a.fail: all waits.");
}

static void steady_load_hides_no_wait(UNUSED void **state)
{
	const struct made_up few = { "b", .ms = 900, .runqueue_ms = 900, .count = 5 };
	const struct made_up many = { "b", .ms = 9000, .runqueue_ms = 9000, .count = 100000 };
	const struct made_up lock = { "a", .ms = 700, .woken_by_thread = true };

	assert_judged(RUN(0, few), RUN(0, few, lock), "");
	assert_judged(RUN(0, many), RUN(0, many, lock), "fail: futex in a.fail: all waits.");
}

static void an_idle_wait_fails_only_if_new_in_a_longer_run(UNUSED void **state)
{
	const struct made_up pool = { "pool", .ms = 1700, .idle = true };

	assert_judged(RUN(1000, { "pool", .ms = 1000, .idle = true }), RUN(1700, pool), "");
	assert_judged(RUN(1700, { "a", .ms = 10 }), RUN(1700, pool), "");
	assert_judged(RUN(1000, { "a", .ms = 10 }), RUN(1700, pool), "fail: futex in pool.");
}

static void lost_time_keeps_a_run_from_passing(UNUSED void **state)
{
	static const struct {
		uint64_t kept_ms, lost_ms;
		const char *expected;
	} cases[] = {
		{ 1000, 5, "" },
		{ 1000, 20, "undecided: made-up." },
		{ 90000, 700, "undecided: all waits." },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct profile *after = RUN(0, { "a", .ms = cases[i].kept_ms });

		after->lost.ns = cases[i].lost_ms * NS_PER_MS;
		assert_judged(RUN(0, { "a", .ms = cases[i].kept_ms }), after, cases[i].expected);
	}
}

static void lost_time_that_could_break_a_budget_leaves_it_undecided(UNUSED void **state)
{
	AUTO(profile_free) struct profile *profile = RUN(0, { "a", .ms = 995 });
	AUTO_BUDGETS struct budgets budgets = { 0 };
	AUTO_JUDGMENT struct judgment judgment = { 0 };

	assert_null(budgets_add(&budgets, "^a$=1s"));
	profile->lost.ns = 5 * NS_PER_MS;
	assert_null(judge_budget(&judgment, profile, budgets.list.items));
	assert_int_equal(judgment.outcome, OUTCOME_PASS);
	profile->lost.ns++;
	assert_null(judge_budget(&judgment, profile, budgets.list.items));
	assert_int_equal(judgment.outcome, OUTCOME_UNDECIDED);
}

static void stable_names_drop_only_what_changes_by_itself(UNUSED void **state)
{
	static const char *const frames[][2] = {
		{ "save.constprop.0.isra.0", "save" },
		{ "save.cold", "save" },
		{ "save(int) [clone .part.3]", "save(int)" },
		{ "db::save::h0123456789abcdef", "db::save" },
		{ "main.partition", "main.partition" },
		{ "operator+", "operator+" },
		{ "[app+0x11c4]", "[app]" },
		{ "[libstdc++.so.6.0.30+0xd44a3]", "[libstdc++.so]" },
		{ "[unknown]", "[unknown]" },
	};
	static const char *const threads[][2] = {
		{ "pool-1-thread-23", "pool-#-thread-#" },
		{ "kworker/u8:2", "kworker/u#:#" },
		{ "cc1", "cc1" },
		{ "python3.11", "python3.11" },
	};
	static const char *const compiled[][2] = {
		{ "JS:*save /app/db.js:3:9", "save" },
		{ "LazyCompile:~save /other/db.js:4:9", "save" },
		{ "py::Db.save:/app/db.py", "py::Db.save" },
		{ "void [App] Db::Save()[OptimizedTier1]", "void [App] Db::Save()" },
	};
	static const char *const labels[][2] = {
		{ "cc1 src/lvm.c", "cc1 lvm.c" },
		{ "sleep 0.25", "sleep #" },
		{ "as ccX7fk2a.s", "as #" },
		{ "sh /tmp/tmp.Zk31xQ", "sh #" },
	};
	AUTO_BUFFER struct buffer out = { 0 };

	for (size_t i = 0; i < COUNT_OF(compiled); i++, buffer_clear(&out)) {
		stable_frame_name(&out, &(struct profile_frame){ .name = compiled[i][0],
								 .named = true,
								 .jit = true });
		assert_string_equal(buffer_string(&out), compiled[i][1]);
	}
	for (size_t i = 0; i < COUNT_OF(labels); i++, buffer_clear(&out)) {
		stable_label(&out, labels[i][0]);
		assert_string_equal(buffer_string(&out), labels[i][1]);
	}
	for (size_t i = 0; i < COUNT_OF(frames); i++, buffer_clear(&out)) {
		stable_frame_name(&out, &(struct profile_frame){ .name = frames[i][0],
								 .named = *frames[i][0] != '[' });
		assert_string_equal(buffer_string(&out), frames[i][1]);
	}
	for (size_t i = 0; i < COUNT_OF(threads); i++, buffer_clear(&out)) {
		stable_thread_name(&out, threads[i][0]);
		assert_string_equal(buffer_string(&out), threads[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_wait_that_grew_on_the_path_is_the_one_failure),
		cmocka_unit_test(a_wait_that_only_came_onto_the_path_passes),
		cmocka_unit_test(a_step_that_outgrew_the_run_is_told_with_what_made_up_for_it),
		cmocka_unit_test(a_slow_machine_fails_nothing_that_fills_the_run),
		cmocka_unit_test(a_wait_beside_the_path_is_judged_too),
		cmocka_unit_test(several_baselines_show_the_noise),
		cmocka_unit_test(a_slip_in_a_pattern_is_read_as_it_was_meant),
		cmocka_unit_test(sampling_leaves_a_near_budget_undecided),
		cmocka_unit_test(lost_names_keep_a_run_from_passing),
		cmocka_unit_test(the_allowance_is_exact),
		cmocka_unit_test(a_new_wait_cannot_hide),
		cmocka_unit_test(growth_in_small_parts_adds_up),
		cmocka_unit_test(time_that_only_moved_passes),
		cmocka_unit_test(a_busy_machine_passes),
		cmocka_unit_test(a_kernel_lock_that_a_bystander_holds_passes),
		cmocka_unit_test(steady_load_hides_no_wait),
		cmocka_unit_test(an_idle_wait_fails_only_if_new_in_a_longer_run),
		cmocka_unit_test(lost_time_keeps_a_run_from_passing),
		cmocka_unit_test(lost_time_that_could_break_a_budget_leaves_it_undecided),
		cmocka_unit_test(stable_names_drop_only_what_changes_by_itself),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
