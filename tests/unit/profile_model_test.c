/* Labels, objects, tests and phases, from the builder to the views, on made-up samples. */
#include <setjmp.h>
#include <stdarg.h>

#include "story.h"

#include <cmocka.h>

#include "base/units.h"
#include "output/page.h"
#include "profile/build/cut_waits.h"
#include "profile/build/switch_waits.h"
#include "profile/build/thread_table.h"
#include "profile/build/ticks.h"
#include "profile/matcher.h"
#include "profile/store.h"

#define MS NS_PER_MS

static struct {
	struct profile_options options;
	struct aggregator aggregator;
	struct stream_info info;
	struct thread_table threads;
	struct machine *machine;
	struct profile *profile;
} made;

static void add_source(void)
{
	struct profile_source *source = store_source(made.profile, "host");

	source->has_waits = true;
	thread_table_release(&made.threads);
	made.threads = (struct thread_table){ .profile = made.profile,
					      .source = source,
					      .machine = made.machine,
					      .info = &made.info };
}

static int clear(UNUSED void **state)
{
	thread_table_release(&made.threads);
	filter_free(made.aggregator.filter);
	machine_free(made.machine);
	profile_free(made.profile);
	memset(&made, 0, sizeof(made));
	return 0;
}

static void begin(struct profile_options options)
{
	clear(NULL);
	made.options = options;
	made.profile = profile_new(&options);
	made.aggregator = (struct aggregator){ made.profile, &made.options, NULL };
	story_must(filter_new(&options.filter, &made.aggregator.filter));
	story_must(machine_new(&made.machine));
	add_source();
}

struct made_wait {
	uint32_t pid;
	uint64_t begin_ms, end_ms;
	const char *label, *object, *test;
	/* Root first; "+name" is a script's, "_name" the runtime's, and "@name" the C library's. */
	const char *stack;
	const char *source, *group; /* "shop.py:42" for a script, and "cc1", unless given */
	unsigned flags;
};

static const struct profile_stack *stack_of(const char *names, const char *source)
{
	const struct profile_file *libc =
		store_file(made.profile, "/lib/libc.so.6", &(struct build_id){ 0 }, false);
	const struct profile_frame *frames[8];
	struct profile_stack stack = { .frames = frames };
	AUTO_FREE char *copy = strdup(names ?: "main");

	for (char *rest = copy; rest; stack.user_depth = ++stack.depth) {
		const char *name = strsep(&rest, ";");

		frames[stack.depth] = store_frame(
			made.profile,
			&(struct profile_frame){
				.name = store_string(made.profile, name + strspn(name, "+@")),
				.file = *name == '@' ? libc : NULL,
				.kind = *name == '+' ? FRAME_SCRIPT : FRAME_NATIVE,
				.runtime = *name == '_' || *name == '@',
				.named = true });
		if (*name == '+')
			stack.source = store_string(made.profile, source ?: "shop.py:42");
	}
	return store_stack(made.profile, &stack);
}

static struct resolved_sample resolve(struct made_wait wait)
{
	struct profile *profile = made.profile;
	struct resolved_sample resolved = {
		.thread = thread_table_intern(&made.threads, wait.pid, wait.pid),
		.comm = store_string(profile, "cc1"),
		.command =
			wait.label ? store_command(profile, wait.label, wait.group ?: "cc1") : NULL,
		.test = wait.test ? store_string(profile, wait.test) : NULL,
		.stack = stack_of(wait.stack, wait.source),
		.end_ns = wait.end_ms * MS,
		.period_ns = (wait.end_ms - wait.begin_ms) * MS,
		.wait = { .begin_ns = wait.begin_ms * MS, .flags = wait.flags },
		.reason_recorded = true,
		.reason = REASON_FSYNC,
	};

	if (wait.object)
		resolved.object = store_object(
			profile,
			&(struct profile_object){ .name = store_string(profile, wait.object) });
	return resolved;
}

static void add(struct made_wait wait)
{
	struct resolved_sample resolved = resolve(wait);

	story_must(aggregator_add(&made.aggregator, &resolved, true));
}

#define RESOLVE(...) resolve((struct made_wait){ .pid = __VA_ARGS__ })
#define ADD(...) add((struct made_wait){ .pid = __VA_ARGS__ })

static void finish(void)
{
	story_must(aggregator_finish(&made.aggregator));
}

static void assert_shows(const struct format *format, const char *wanted)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	story_must(format->write(made.profile, &(struct format_options){ 0 }, out));
	fclose(out);
	if (!strstr(text, wanted))
		fail_msg("no '%s' in:\n%s", wanted, text);
}

static void tell_build(struct profile_options options)
{
	begin(options);
	assert_true(
		ARRAY_PUSH(made.threads.source->phases, (struct profile_phase){ "compile", 0 }));
	assert_true(ARRAY_PUSH(made.threads.source->phases,
			       (struct profile_phase){ "install", 101 * MS }));
	ADD(1, 0, 10, "cc1 lapi.c", "/obj/lapi.o");
	ADD(2, 0, 30, "cc1 lvm.c", "/obj/lvm.o");
	ADD(2, 30, 50, "cc1 lvm.c", "/log");
	ADD(3, 100, 200, "cc1 lzio.c", .test = "test_zio");
	finish();
}

static void like_commands_are_one_row_with_the_longest_beneath(UNUSED void **state)
{
	tell_build((struct profile_options){ 0 });
	assert_shows(&format_text, "on /obj/lvm.o (50%) and 2 more\n");
	assert_shows(&format_text, "2 commands, the longest is cc1 lvm.c (50.0 ms)");
	assert_shows(&format_text, "in test_zio");
	assert_shows(&format_markdown, "| cc1 lzio.c | main; in test_zio |");
	assert_shows(&format_folded, "cc1;cc1 lvm.c;main 50000\n");
	assert_shows(&format_json, "\"object\": \"/log\"");
	assert_shows(&format_json, "\"phase\": \"install\"");
	assert_shows(&format_svg, "cc1 lapi.c (10.0 ms");
	assert_shows(&format_speedscope, "cc1 lapi.c");
}

static uint64_t matching_ms(const char *pattern)
{
	AUTO_MATCHER struct matcher matcher;
	uint64_t ns = 0;

	tell_build((struct profile_options){ 0 });
	story_must(matcher_start(&matcher, pattern));
	ARRAY_FOR_EACH(wait, made.profile->waits)
		ns += matching_share(&matcher, *wait).ns;
	tell_build((struct profile_options){ .filter.match = pattern });
	assert_int_equal(made.profile->off_cpu_ns, ns);
	tell_build((struct profile_options){ .filter.exclude = pattern });
	assert_int_equal(made.profile->off_cpu_ns, 160 * MS - ns);
	return ns / MS;
}

static void filters_and_budgets_match_the_same_names(UNUSED void **state)
{
	assert_int_equal(matching_ms("lvm.c$"), 50);
	assert_int_equal(matching_ms("^/obj/"), 40);
	assert_int_equal(matching_ms("test_zio"), 100);
	assert_int_equal(matching_ms("^compile$"), 60);
	assert_int_equal(matching_ms("^install$"), 100);
	assert_int_equal(matching_ms("nothing"), 0);
}

static void text_folds_the_interpreter_away_and_folded_keeps_it(UNUSED void **state)
{
	begin((struct profile_options){ 0 });
	ADD(1, 0, 10, .stack = "main;_eval;+checkout;_eval;+pay;_time_sleep");
	finish();
	assert_shows(&format_text, "  pay (shop.py:42) < checkout\n");
	assert_shows(&format_folded, "cc1;main;_eval;checkout;_eval;pay;_time_sleep ");
	assert_shows(&format_json, "\"source\": \"shop.py:42\"");
}

static void names_that_differ_at_their_ends_are_not_cut(UNUSED void **state)
{
	char names[2][301];

	begin((struct profile_options){ 0 });
	for (int i = 0; i < 2; i++) {
		snprintf(names[i], sizeof(names[i]), "f%0299d", i);
		ADD(1, 0, 10, .stack = names[i]);
	}
	finish();
	assert_shows(&format_text, names[0]);
	assert_shows(&format_text, names[1]);
}

static void assert_calls_read(const char *const *stacks, const uint64_t *ms, const char *wanted)
{
	begin((struct profile_options){ 0 });
	for (; *stacks; stacks++, ms++)
		ADD(1, 0, *ms, .object = "/wal", .stack = *stacks);
	finish();
	assert_shows(&format_text, wanted);
}

#define STACKS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void a_row_names_the_call_that_has_most_of_its_time(UNUSED void **state)
{
	assert_calls_read(STACKS("a;save;@syncfs", "b;save;@fdatasync", "c;save;@fdatasync"),
			  (const uint64_t[]){ 40, 30, 30 },
			  "  fdatasync (60%) and other calls on /wal\n");
	assert_calls_read(STACKS("save;@fdatasync", "save;@syncfs"), (const uint64_t[]){ 999, 1 },
			  "  fdatasync on /wal\n");
	assert_calls_read(STACKS("save;@fdatasync", "save"), (const uint64_t[]){ 70, 30 },
			  "  fdatasync (70%) and other calls on /wal\n");
	assert_calls_read(STACKS("save", "save;@fdatasync"), (const uint64_t[]){ 90, 10 },
			  "  on /wal\n");
	assert_calls_read(STACKS("save;@syscall"), (const uint64_t[]){ 10 }, "  on /wal\n");
}

static struct run end_run(void)
{
	ARRAY_FOR_EACH(process, made.profile->processes)
		(*process)->command = made.profile->waits.items[0]->command;
	finish();
	return (struct run){ .profile = TAKE(made.profile) };
}

/* Both runs have the one row of that name, and the second adds none. */
static void assert_one_row(const struct run *before, const struct run *after, const char *name)
{
	__attribute__((cleanup(comparison_release))) struct comparison comparison = { 0 };
	AUTO_BUFFER struct buffer words = { 0 };
	AUTO_FREE char *page = NULL;
	size_t size;
	FILE *out = open_memstream(&page, &size);

	story_must(comparison_build(&comparison, before, after));
	story_must(page_write_diff(&comparison, &(struct format_options){ 0 }, out));
	fclose(out);

	const char *rows = strstr(page, "\"rows\":[");
	assert_non_null(rows);
	assert_int_equal(strspn(strchr(rows, ',') + 1, "0123456789"),
			 strcspn(strchr(rows, ',') + 1, "]"));
	assert_non_null(strstr(rows + 1, "\"rows\":[]"));
	buffer_printf(&words, "\"%s\",\"pay\"", name);
	assert_non_null(strstr(rows, buffer_string(&words)));
}

static void the_rows_of_a_diff_page_outlast_lines_and_temporary_names(UNUSED void **state)
{
	begin((struct profile_options){ 0 });
	ADD(1, 0, 10, "py /tmp/tmpa8k2v0e1 a", .group = "py /tmp/tmpa8k2v0e1", .test = "test_pay",
	    .stack = "main;+pay");
	AUTO_RUN struct run before = end_run();

	begin((struct profile_options){ 0 });
	for (uint32_t pid = 1; pid <= 2; pid++)
		ADD(pid, 0, 10, "py /tmp/tmpzq77x_0c b", .group = "py /tmp/tmpzq77x_0c",
		    .test = "test_pay", .stack = "main;+pay",
		    .source = pid == 1 ? "shop.py:50" : "shop.py:51");
	AUTO_RUN struct run after = end_run();

	assert_one_row(&before, &after, "py #, for test_pay");
}

static void a_row_of_a_diff_page_claims_no_test_or_label_that_one_run_lacks(UNUSED void **state)
{
	begin((struct profile_options){ 0 });
	ADD(1, 0, 10, "cc1 a.c", .group = "cc1 -E", .test = "test_a", .stack = "main;pay");
	ADD(2, 0, 10, "cc1 b.c", .test = "test_b", .stack = "main;pay");
	AUTO_RUN struct run labelled = end_run();

	begin((struct profile_options){ 0 });
	ADD(1, 0, 10, .stack = "main;pay");
	AUTO_RUN struct run bare = end_run();

	assert_one_row(&labelled, &bare, "cc1");
}

static struct error *first_thread_is_idle(const struct profile *profile, bool *idle)
{
	assert_int_equal(profile->spans.count, 4);
	for (size_t i = 0; i < profile->spans.count; i++)
		idle[i] = profile->spans.items[i].thread->pid == 1;
	return NULL;
}

static void idle_is_judged_before_filters_apply(UNUSED void **state)
{
	tell_build((struct profile_options){ .judge_idle = first_thread_is_idle,
					     .filter = { .match = "^/obj/", .time = "5ms," },
					     .max_spans = SIZE_MAX });
	assert_int_equal(made.profile->off_cpu_ns, 30 * MS);
	assert_int_equal(made.profile->idle_ns, 5 * MS);
	assert_int_equal(made.profile->waits.count, 2);
	assert_int_equal(made.profile->spans.count, 2);
	assert_true(made.profile->spans.items[0].wait->idle);
}

static void spans_are_sorted_by_thread_and_time(UNUSED void **state)
{
	unsigned seed = 1;

	begin((struct profile_options){ .max_spans = SIZE_MAX });
	for (int i = 0; i < 1000; i++) {
		uint64_t at = (unsigned)rand_r(&seed) % 5000;

		ADD(1 + rand_r(&seed) % 7, at, at + 1);
	}
	finish();

	const struct profile_span *spans = made.profile->spans.items;
	assert_int_equal(made.profile->spans.count, 1000);
	for (size_t i = 1; i < 1000; i++)
		assert_true(spans[i - 1].thread == spans[i].thread
				    ? spans[i - 1].end_ns <= spans[i].end_ns
				    : spans[i - 1].thread->index < spans[i].thread->index);
	assert_in_range(sizeof(*spans), 1, 64);
}

static void a_wait_across_pieces_is_one_in_any_order(UNUSED void **state)
{
	const struct made_wait parts[] = {
		{ 1, 2000, 2500, .object = "/wal", .stack = "main;save",
		  .flags = WAIT_CLIPPED_BEGIN },
		{ 1, 500, 1000, .flags = WAIT_CLIPPED_END },
		{ 1, 1000, 2000, .flags = WAIT_CLIPPED_BEGIN | WAIT_CLIPPED_END },
		{ 1, 4000, 4100, .flags = WAIT_CLIPPED_BEGIN }, /* after a piece that is missing */
	};
	struct cut_waits cut = { 0 };

	begin((struct profile_options){ 0 });
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		add_source();
		assert_true(ARRAY_PUSH(cut.parts, resolve(parts[i])));
	}
	story_must(cut_waits_join(&cut, &made.aggregator));
	free(cut.parts.items);
	finish();

	const struct profile_wait *wait = made.profile->waits.items[0];
	assert_int_equal(made.profile->waits.count, 2);
	assert_int_equal(wait->count, 1);
	assert_int_equal(wait->ns, 2000 * MS);
	assert_int_equal(wait->longest_ns, 2000 * MS);
	assert_int_equal(wait->objects.items[0].ns, 2000 * MS);
}

static void ticks_never_exceed_what_the_cpus_had(UNUSED void **state)
{
	for (int knows_cpu = 0; knows_cpu < 2; knows_cpu++) {
		struct ticks ticks = { .cpus = 4 };
		uint64_t total = 0, ns;

		/* Asked for one a second, the kernel takes 400 in a tenth, each in another task. */
		for (uint32_t i = 0; i < 400; i++) {
			struct sample_id who = { .time = NS_PER_S + i / 4 * MS,
						 .tid = i % 2 * i,
						 .cpu = knows_cpu ? i % 4 : UINT32_MAX };

			story_must(ticks_measure(&ticks, 1, &who, &ns));
			total += ns;
		}
		table_release(&ticks.last_times);
		assert_in_range(total, 390 * MS, 400 * MS);
	}
}

static struct error *add_switch_wait(UNUSED void *context, struct resolved_sample *wait)
{
	return aggregator_add(&made.aggregator, wait, true);
}

static struct sample tracepoint(uint32_t tid, uint64_t ms, const uint32_t fields[3])
{
	return (struct sample){ .who = { .tid = tid, .time = ms * MS },
				.raw = { (const uint8_t *)fields, 3 * sizeof(*fields) } };
}

/* The tracepoints have the kernel's ids, 101 and 102, and the samples a namespace's. */
static void switches_of_whole_cpus_pair_up_in_any_order(UNUSED void **state)
{
	struct switch_waits waits = { .prev_pid = { 0, 4 },
				      .prev_state = { 4, 4 },
				      .next_pid = { 8, 4 },
				      .woken_pid = { 0, 4 },
				      .flags = { 4, 4 } };

	begin((struct profile_options){ 0 });

	struct resolved_sample reader = RESOLVE(1, .stack = "load"),
			       writer = RESOLVE(2, .stack = "save");
	const uint32_t returns[] = { 0, 0, 101 }, blocks[] = { 101, 2, 0 }, wakes[] = { 101, 0, 0 };
	const struct sample samples[] = { tracepoint(0, 50, returns), tracepoint(1, 10, blocks),
					  tracepoint(2, 45, wakes) };
	story_must(switch_waits_add_switch(&waits, &samples[0], NULL));
	story_must(switch_waits_add_switch(&waits, &samples[1], &reader));
	story_must(switch_waits_add_wake(&waits, &samples[2], &writer));
	story_must(switch_waits_finish(&waits, 100 * MS, add_switch_wait, NULL));
	switch_waits_release(&waits);
	finish();

	assert_int_equal(made.profile->waits.count, 1);

	const struct profile_wait *wait = made.profile->waits.items[0];
	assert_int_equal(wait->state, WAIT_UNINTERRUPTIBLE);
	assert_int_equal(wait->ns, 40 * MS);
	assert_int_equal(wait->runqueue_ns, 5 * MS);
	assert_string_equal(wait->wakers.items[0].stack->site->name, "save");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(like_commands_are_one_row_with_the_longest_beneath),
		cmocka_unit_test(filters_and_budgets_match_the_same_names),
		cmocka_unit_test(text_folds_the_interpreter_away_and_folded_keeps_it),
		cmocka_unit_test(names_that_differ_at_their_ends_are_not_cut),
		cmocka_unit_test(a_row_names_the_call_that_has_most_of_its_time),
		cmocka_unit_test(the_rows_of_a_diff_page_outlast_lines_and_temporary_names),
		cmocka_unit_test(a_row_of_a_diff_page_claims_no_test_or_label_that_one_run_lacks),
		cmocka_unit_test(idle_is_judged_before_filters_apply),
		cmocka_unit_test(spans_are_sorted_by_thread_and_time),
		cmocka_unit_test(a_wait_across_pieces_is_one_in_any_order),
		cmocka_unit_test(ticks_never_exceed_what_the_cpus_had),
		cmocka_unit_test(switches_of_whole_cpus_pair_up_in_any_order),
	};

	return cmocka_run_group_tests(tests, NULL, clear);
}
