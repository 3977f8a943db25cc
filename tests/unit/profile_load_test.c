/* What made-up recordings add up to. */
#include <setjmp.h>
#include <stdarg.h>

#include "story.h"

#include <cmocka.h>
#include <offcpu.h>

#include "analysis/judgment.h"
#include "base/staged_file.h"
#include "base/units.h"
#include "output/format.h"

enum {
	SH = STORY_COMMAND,
	A,
	B,
	C
};

#define PROFILE AUTO(profile_free) struct profile

static struct story story;

static struct profile *load(struct profile_options options)
{
	struct fd_path path = fd_path(story.fd);
	struct profile *profile;

	story_must(profile_load(&(const char *){ path.text }, 1, &options, &profile));
	return profile;
}

static char *show(const struct format *format, const struct profile *profile)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	story_must(format->write(profile, &(struct format_options){ 0 }, out));
	fclose(out);
	return text;
}

/* Gives the total, in microseconds. */
static uint64_t tell_at_random(unsigned seed)
{
	static const char *const stacks[] = { "main;a;recv", "main;b;recv", "main;epoll_wait",
					      "main;a;nanosleep", NULL };
	uint64_t total = 0, now = 1000;

	story_begin(&story, "host");
	story_start(&story, SH, A, "a", 0);
	story_start(&story, 0, B, "b", 0);
	for (int i = 0; i < 200; i++) {
		uint64_t length = 1 + (unsigned)rand_r(&seed) % 999;
		uint64_t weight = rand_r(&seed) % 3 ? 0 : 1000;

		now += (unsigned)rand_r(&seed) % 100;
		WAIT(&story, SH + rand_r(&seed) % 3, now - length, now - rand_r(&seed) % length,
		     now, stacks[rand_r(&seed) % 5], rand_r(&seed) % WAIT_STATE_COUNT,
		     .waker = rand_r(&seed) % 2 ? A : 0, .waker_stack = stacks[rand_r(&seed) % 5],
		     .weight = weight);
		total += weight ?: length;
	}
	story_end(&story, now);
	return total;
}

static void assert_parts_add_up(const struct profile *profile)
{
	uint64_t by_wait = 0, by_thread = 0, by_span = 0, by_waker = 0, idle = 0;

	ARRAY_FOR_EACH(wait, profile->waits) {
		by_wait += (*wait)->ns;
		idle += (*wait)->idle ? (*wait)->ns : 0;
		ARRAY_FOR_EACH(waker, (*wait)->wakers)
			by_waker += waker->ns;
	}
	ARRAY_FOR_EACH(thread, profile->threads)
		by_thread += (*thread)->off_cpu_ns;
	ARRAY_FOR_EACH(span, profile->spans)
		by_span += span->weight_ns;
	assert_int_equal(by_wait, profile->off_cpu_ns);
	assert_int_equal(by_thread, profile->off_cpu_ns);
	assert_int_equal(by_span, profile->off_cpu_ns);
	assert_int_equal(by_waker + profile->runqueue_ns, profile->off_cpu_ns);
	assert_int_equal(idle, profile->idle_ns);
}

static uint64_t total_with(struct profile_filter filter)
{
	PROFILE *profile =
		load((struct profile_options){ .filter = filter, .max_spans = SIZE_MAX });

	assert_parts_add_up(profile);
	return profile->off_cpu_ns / NS_PER_US;
}

#define TOTAL(...) total_with((struct profile_filter){ __VA_ARGS__ })

static uint64_t folded_total(void)
{
	PROFILE *profile = load((struct profile_options){ 0 });
	AUTO_FREE char *text = show(&format_folded, profile);
	uint64_t total = 0;

	for (const char *space = text; (space = strchr(space + 1, ' '));)
		total += strtoull(space, NULL, 10);
	return total;
}

static void weights_are_conserved(UNUSED void **state)
{
	for (unsigned seed = 0; seed < 20; seed++) {
		uint64_t total = tell_at_random(seed);

		assert_int_equal(TOTAL(0), total);
		assert_int_equal(folded_total(), total);
		assert_int_equal(TOTAL(.idle = "recv"), total);
		assert_int_equal(TOTAL(.time = ",3ms") + TOTAL(.time = "3ms, 7.5 ms") +
					 TOTAL(.time = "7500us,"),
				 total);
		assert_int_equal(TOTAL(.match = "^a$") + TOTAL(.exclude = "^a$"), total);
		assert_int_equal(TOTAL(.comms = "sh, a") + TOTAL(.pids = "102"), total);
		assert_int_equal(TOTAL(.states = "sleep,stopped") +
					 TOTAL(.states = "preempted,uninterruptible"),
				 total);
		assert_in_range(TOTAL(.match = "^a$"), 1, total - 1);
		close(story.fd);
	}
}

static void a_short_timeline_keeps_the_heaviest(UNUSED void **state)
{
	story_begin(&story, "host");
	for (uint64_t i = 1; i <= 100; i++)
		WAIT(&story, SH, 1000 * i, 0, 1000 * i + 1 + i * 37 % 100);

	PROFILE *profile = story_read(&story, 200000, &(struct profile_options){ .max_spans = 10 });
	assert_int_equal(profile->spans.count, 10);
	assert_int_equal(profile->spans_dropped, 90);
	ARRAY_FOR_EACH(span, profile->spans)
		assert_true(span->weight_ns > 90 * NS_PER_US);
}

static void sampled_waits_are_counted_by_their_weight(UNUSED void **state)
{
	story_begin(&story, "host");
	WAIT(&story, SH, 0, 0, 100, "nanosleep", .weight = 1000);
	WAIT(&story, SH, 2000, 0, 5000, "nanosleep");

	PROFILE *profile = story_read(&story, 5000, &(struct profile_options){ 0 });
	assert_int_equal(profile->waits.count, 1);
	assert_int_equal(profile->waits.items[0]->count, 11);
	assert_int_equal(profile->waits.items[0]->longest_ns, 3 * NS_PER_MS);
}

static void a_sampled_wait_across_the_start_of_a_range_keeps_its_count(UNUSED void **state)
{
	story_begin(&story, "host");
	WAIT(&story, SH, 501, 0, 1001, "nanosleep", .weight = 1000);

	PROFILE *profile =
		story_read(&story, 5000, &(struct profile_options){ .filter.time = "1ms," });
	assert_int_equal(profile->waits.items[0]->count, 2);
}

static void a_wait_split_by_checkpoints_is_one(UNUSED void **state)
{
	story_begin(&story, "host");
	WAIT(&story, SH, 0, 0, 1000, "flock", .flags = WAIT_CLIPPED_END);
	WAIT(&story, SH, 1000, 0, 2000, "flock", .flags = WAIT_CLIPPED_BEGIN | WAIT_CLIPPED_END);
	WAIT(&story, SH, 2000, 0, 2500, "flock", .flags = WAIT_CLIPPED_BEGIN, .waker = A);

	PROFILE *profile = story_read(&story, 5000, &(struct profile_options){ 0 });
	assert_int_equal(profile->waits.items[0]->count, 1);
	assert_int_equal(profile->waits.items[0]->longest_ns, 2500 * NS_PER_US);
	assert_int_equal(profile->waits.items[0]->wakers.items[0].ns, 2500 * NS_PER_US);
}

static void sleeps_do_not_hide_a_lock(UNUSED void **state)
{
	for (uint64_t lock_us = 40; lock_us <= 400; lock_us *= 10) {
		story_begin(&story, "host");
		story_start(&story, SH, A, "worker", 0);
		WAIT(&story, A, 0, 0, lock_us, "contend;pthread_mutex_lock");
		WAIT(&story, SH, 0, 0, 3000, "rest;nanosleep");

		PROFILE *profile = story_read(&story, 3000, &(struct profile_options){ 0 });
		AUTO_FREE char *text = show(&format_text, profile);
		assert_int_equal(strstr(text, "contend") < strstr(text, "rest"), lock_us == 400);
	}
}

/* By their stacks both are idle, but the command lasted as long as one of them. */
static void the_library_reads_a_wait_on_the_path_as_not_idle(UNUSED void **state)
{
	struct offcpu_waits *waits;

	story_begin(&story, "host");
	story_start(&story, 0, 200, "server", 0);
	WAIT(&story, 200, 10, .end = 300000, .stack = "main;serve;epoll_wait");
	WAIT(&story, STORY_COMMAND, 10, .end = 500000, .stack = "main;await_timer;epoll_wait");
	story_exit(&story, STORY_COMMAND, 500010);
	story_end(&story, 500020);

	struct fd_path path = fd_path(story.fd);
	assert_null(offcpu_read(path.text, NULL, &waits));
	close(story.fd);
	assert_string_equal(offcpu_waits_at(waits, 0)->stack[1], "await_timer");
	assert_false(offcpu_waits_at(waits, 0)->idle);
	assert_true(offcpu_waits_at(waits, 1)->idle);
	assert_null(offcpu_waits_at(waits, 2));
	offcpu_waits_free(waits);
}

static void names_that_come_last_still_count(UNUSED void **state)
{
	story_begin(&story, "host");
	story.names_last = true;
	WAIT(&story, SH, 0, 0, 100, "Main.run;Main.stall");
	WAIT(&story, SH, 200, 0, 500, "Main.run;Main.other");

	PROFILE *profile =
		story_read(&story, 500, &(struct profile_options){ .filter.match = "stall" });
	AUTO_FREE char *text = show(&format_folded, profile);
	assert_string_equal(text, "sh;Main.run;Main.stall 100\n");
}

static void recordings_merge_by_name_and_host(UNUSED void **state)
{
	static const char *const hosts[] = { "east", "west", "east" };
	struct fd_path paths[3];
	PROFILE *profile = NULL;

	for (uint32_t i = 0; i < 3; i++) {
		story_begin(&story, hosts[i]);
		story_start(&story, SH, A + i, "job", 0);
		WAIT(&story, A + i, 0, 0, 100, "main;fsync");
		story_end(&story, 1000);
		paths[i] = fd_path(story.fd);
	}
	story_must(profile_load((const char *[]){ paths[0].text, paths[1].text, paths[2].text }, 3,
				&(struct profile_options){ 0 }, &profile));

	AUTO_FREE char *text = show(&format_folded, profile);
	assert_string_equal(text, "east:job;main;fsync 200\nwest:job;main;fsync 100\n");
	assert_int_equal(profile->duration_ns, 3 * NS_PER_MS);
	assert_int_equal(profile->waits.items[0]->thread_count, 2);
}

static void losses_and_a_missing_end_are_shown(UNUSED void **state)
{
	story_begin(&story, "host");
	WAIT(&story, SH, 0, 0, 3000, "nanosleep");
	story_note(&story, (struct note){ .kind = NOTE_LOSS,
					  .time = 3000,
					  .loss = { .samples = 7, .ns = NS_PER_MS } });

	PROFILE *profile = story_read(&story, 0, &(struct profile_options){ 0 });
	AUTO_FREE char *text = show(&format_text, profile);
	AUTO_FREE char *markdown = show(&format_markdown, profile);
	assert_non_null(strstr(text, "1.00 ms in 7 samples was lost (25% of all)"));
	assert_non_null(strstr(text, "cut short"));
	assert_null(strstr(text, "Nothing lost"));
	assert_non_null(strstr(markdown, "1.00 ms in 7 samples was lost"));
}

static void nothing_lost_is_said_only_of_a_whole_recording(UNUSED void **state)
{
	static const struct {
		uint64_t threads, sideband_records, end;
		const char *says;
	} cases[] = {
		{ 0, 0, 3000, "Nothing lost" },
		{ 1, 0, 3000, "1 thread could not" },
		{ 0, 2, 3000, "2 records" },
		{ 0, 0, 0, "cut short" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		story_begin(&story, "host");
		WAIT(&story, SH, 0, 0, 3000, "nanosleep");
		story_note(&story, (struct note){ .kind = NOTE_LOSS,
						  .time = 3000,
						  .loss = { .threads = cases[i].threads,
							    .sideband_records =
								    cases[i].sideband_records } });

		PROFILE *profile = story_read(&story, cases[i].end, &(struct profile_options){ 0 });
		AUTO_FREE char *text = show(&format_text, profile);
		assert_non_null(strstr(text, cases[i].says));
		assert_int_equal(strstr(text, "Nothing lost") != NULL, i == 0);
	}
}

static void a_filter_does_not_magnify_a_loss(UNUSED void **state)
{
	AUTO_JUDGMENT struct judgment judgment = { 0 };

	story_begin(&story, "host");
	story_start(&story, SH, A, "a", 0);
	WAIT(&story, A, 0, 0, 1000, "fsync");
	WAIT(&story, SH, 0, 0, 900000, "nanosleep");
	story_note(&story, (struct note){ .kind = NOTE_LOSS,
					  .time = 900000,
					  .loss = { .samples = 1, .ns = NS_PER_MS } });

	PROFILE *profile =
		story_read(&story, 900000, &(struct profile_options){ .filter.comms = "a" });
	AUTO_FREE char *text = show(&format_text, profile);
	assert_non_null(strstr(text, "was lost (<1% of all).\n"));
	story_must(judge_recording(&judgment, profile));
	assert_int_equal(judgment.outcome, OUTCOME_PASS);
}

static void function_names_stay_text(UNUSED void **state)
{
	story_begin(&story, "host");
	WAIT(&story, SH, 0, 0, 100, "<b>|`x`\033[2J\xff[a](b)");

	PROFILE *profile = story_read(&story, 100, &(struct profile_options){ 0 });
	AUTO_FREE char *text = show(&format_text, profile);
	AUTO_FREE char *markdown = show(&format_markdown, profile);
	assert_non_null(strstr(text, "<b>|`x`\\x1b[2J\\xff[a](b)\n"));
	assert_null(strpbrk(markdown, "<>`[\033\xff"));
}

static void a_thread_has_each_of_its_many_names(UNUSED void **state)
{
	story_begin(&story, "host");
	for (int i = 1; i <= 100; i++) {
		char name[16];

		snprintf(name, sizeof(name), "job%d", i);
		story_rename(&story, SH, name, 10 * (uint64_t)i);
	}

	PROFILE *profile = story_read(&story, 2000, &(struct profile_options){ 0 });
	const struct profile_thread *thread =
		profile->sources.items[0]->command_process->first_thread;
	assert_string_equal(profile_thread_name(thread, 505 * NS_PER_US, NULL), "job50");
}

static void a_killed_recorders_open_wait_lasts_until_its_last_sign_of_life(UNUSED void **state)
{
	story_begin(&story, "host");
	WAIT(&story, SH, 0, 0, 1500, "recv", .flags = WAIT_CLIPPED_END);
	story_note(&story, (struct note){ .kind = NOTE_ALIVE, .time = 9000 });

	PROFILE *profile = story_read(&story, 0, &(struct profile_options){ 0 });
	assert_int_equal(profile->off_cpu_ns, 9 * NS_PER_MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(weights_are_conserved),
		cmocka_unit_test(a_short_timeline_keeps_the_heaviest),
		cmocka_unit_test(sampled_waits_are_counted_by_their_weight),
		cmocka_unit_test(a_sampled_wait_across_the_start_of_a_range_keeps_its_count),
		cmocka_unit_test(a_wait_split_by_checkpoints_is_one),
		cmocka_unit_test(sleeps_do_not_hide_a_lock),
		cmocka_unit_test(the_library_reads_a_wait_on_the_path_as_not_idle),
		cmocka_unit_test(names_that_come_last_still_count),
		cmocka_unit_test(recordings_merge_by_name_and_host),
		cmocka_unit_test(losses_and_a_missing_end_are_shown),
		cmocka_unit_test(nothing_lost_is_said_only_of_a_whole_recording),
		cmocka_unit_test(a_filter_does_not_magnify_a_loss),
		cmocka_unit_test(function_names_stay_text),
		cmocka_unit_test(a_thread_has_each_of_its_many_names),
		cmocka_unit_test(a_killed_recorders_open_wait_lasts_until_its_last_sign_of_life),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
