#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/baseline.h"
#include "base/units.h"
#include "profile/stable_name.h"
#include "profile/store.h"

#define MAX_DEPTH 8

/* A made-up wait. Its stack is "root;...;site". */
struct made_up {
	const char *stack;
	uint64_t ms, runqueue_ms, count;
	const char *comm;
	bool idle, bystander, woken_by_thread, woken_by_stranger, kernel_lock;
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
	struct profile *profile = profile_new(&(struct profile_options){ 0 });

	store_source(profile, "made-up")->has_waits = true;
	profile->duration_ns = wall_ms * NS_PER_MS;
	for (; waits->stack; waits++) {
		const struct profile_wait model = {
			.comm = store_string(profile, waits->comm ?: "app"),
			.reason = waits->kernel_lock ? REASON_KERNEL_LOCK : REASON_FUTEX,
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

		if (waits->woken_by_thread || waits->woken_by_stranger)
			assert_true(ARRAY_PUSH(wait->wakers, waker));
		profile->off_cpu_ns += wait->ns;
		profile->unfiltered.off_cpu_ns += wait->ns;
		profile->unfiltered.samples += wait->count;
	}
	profile_sort(profile);
	return profile;
}

/* Takes both profiles. expected lists what did not pass. */
static void assert_judged(struct profile *before, struct profile *after, const char *expected)
{
	AUTO_COMPARISON struct comparison comparison = { 0 };
	AUTO_JUDGMENT struct judgment judgment = { 0 };
	AUTO_BUFFER struct buffer found = { 0 };
	struct noise noise;

	assert_null(noise_parse(NOISE_DEFAULT, &noise));
	assert_null(comparison_build(&comparison, before, after));
	assert_null(judge_recording(&judgment, after));
	assert_null(judge_baseline(&judgment, &comparison, noise, false));
	ARRAY_FOR_EACH(finding, judgment.findings)
		if (finding->outcome != OUTCOME_PASS)
			buffer_printf(&found, "%s: %s.", outcome_name(finding->outcome),
				      finding->name);
	profile_free(before);
	profile_free(after);
	assert_string_equal(buffer_string(&found), expected);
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

static void a_kernel_lock_that_a_stranger_holds_passes(UNUSED void **state)
{
	assert_judged(RUN(0, { "a", .ms = 1 }),
		      RUN(0, { "a", .ms = 700, .kernel_lock = true, .woken_by_stranger = true }),
		      "");
	assert_judged(RUN(0, { "a", .ms = 1 }),
		      RUN(0, { "a", .ms = 700, .kernel_lock = true, .woken_by_thread = true }),
		      "fail: kernel lock in a.fail: all waits.");
	assert_judged(RUN(0, { "a", .ms = 1 }),
		      RUN(0, { "a", .ms = 700, .woken_by_stranger = true }),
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
	AUTO_BUFFER struct buffer out = { 0 };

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
		cmocka_unit_test(the_allowance_is_exact),
		cmocka_unit_test(a_new_wait_cannot_hide),
		cmocka_unit_test(growth_in_small_parts_adds_up),
		cmocka_unit_test(time_that_only_moved_passes),
		cmocka_unit_test(a_busy_machine_passes),
		cmocka_unit_test(a_kernel_lock_that_a_stranger_holds_passes),
		cmocka_unit_test(steady_load_hides_no_wait),
		cmocka_unit_test(an_idle_wait_fails_only_if_new_in_a_longer_run),
		cmocka_unit_test(lost_time_keeps_a_run_from_passing),
		cmocka_unit_test(lost_time_that_could_break_a_budget_leaves_it_undecided),
		cmocka_unit_test(stable_names_drop_only_what_changes_by_itself),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
