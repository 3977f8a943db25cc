/* Which lines of a command's output name a phase, and how. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "record/host/phase_lines.h"
#include "record/host/phase_mark.h"

static struct buffer found;

static void note(const struct phase *phase)
{
	buffer_printf(&found, "%s@%u;", phase->name, (unsigned)phase->time_ns);
}

/* In the output, '|' is a pause after which the clock is one further, and '~' only that step. */
static void check(const char *regex, bool ends, const char *output, const char *expected)
{
	struct phase_pattern pattern = { .ends = ends };
	struct phase_lines lines = { .pattern = &pattern, .found = note };
	uint64_t time = 0;

	assert_null(phase_pattern_compile(regex, &pattern));
	for (const char *at = output; *at; at++) {
		if (*at == '|')
			phase_lines_pause(&lines);
		if (*at == '|' || *at == '~')
			time++;
		else
			phase_lines_take(&lines, at, 1, time);
	}
	assert_string_equal(buffer_string(&found), expected);
	buffer_release(&found);
	found = (struct buffer){ 0 };
	regfree(&pattern.regex);
}

static void the_name_is_the_first_group_that_matched_or_the_match(UNUSED void **state)
{
	check("RUN +(\\S+)|^step (\\d)|^v[\\d.]+", false, "RUN  a/b c\n~step 12\nnone\n~v1.2x\n",
	      "a/b@0;1@1;v1.2@2;");
	check("^x( *)", false, "x  \n", "");
}

static void plain_text_takes_the_subject_of_its_line(UNUSED void **state)
{
	check("^checking", false,
	      "checking for cc... yes\nchecking KEY=hush\nchecking https://me:hush@host\n",
	      "checking for cc@0;checking KEY@0;checking https@0;");
	check("=== RUN", false, "=== RUN TestCart\n", "=== RUN TestCart@0;");
}

static void a_line_counts_once_and_from_its_first_byte(UNUSED void **state)
{
	check("^checking", false, "~check~ing a...|", "checking a@1;");
	check("^checking", false, "checking a...|| yes\n|checking b\r\n",
	      "checking a@0;checking b@3;");
	check("(.*) ok$", false, "|slow|| ok\n", "slow@1;");
}

static void a_line_that_ends_a_phase_counts_from_its_last_byte(UNUSED void **state)
{
	check("^test (.*) ok", true, "test a ok|ay ok~\n", "a okay@1;");
}

static void colours_and_links_are_not_seen(UNUSED void **state)
{
	check("^go (.*)$", false,
	      "\033[1;32mgo\033(B\033[m \033]8;;file:///a\033\\a\033]8;;\a\033[K\n\033]0;open\ngo b\n",
	      "a@0;b@0;");
}

static void only_the_start_of_a_long_line_is_seen(UNUSED void **state)
{
	AUTO_BUFFER struct buffer output = { 0 };

	buffer_printf(&output, "go a%*sgo b\ngo c\n", PHASE_LINE_MAX, "");
	check("go (\\w)$|go ([ac])", false, buffer_string(&output), "a@0;c@0;");
}

static void only_a_marks_path_is_a_phase(UNUSED void **state)
{
	static const char *const others[] = { "/usr/bin/make", "/memfd:offcpu-phase:",
					      "/memfd:offcpu-phase:5: (deleted)",
					      "/memfd:offcpu-phase:5x name (deleted)" };
	char name[PHASE_NAME_MAX + 1];
	struct phase phase;

	for (size_t i = 0; i < COUNT_OF(others); i++)
		assert_false(phase_mark_parse(others[i], 100, name, &phase));
	assert_true(phase_mark_parse("/memfd:offcpu-phase:30:a:b (deleted)", 100, name, &phase));
	assert_string_equal(phase.name, "a:b");
	assert_int_equal(phase.time_ns, 70);
	assert_true(phase_mark_parse("/memfd:offcpu-phase:300!c (deleted)", 100, name, &phase));
	assert_true(phase.ends && phase.time_ns == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_name_is_the_first_group_that_matched_or_the_match),
		cmocka_unit_test(plain_text_takes_the_subject_of_its_line),
		cmocka_unit_test(a_line_counts_once_and_from_its_first_byte),
		cmocka_unit_test(a_line_that_ends_a_phase_counts_from_its_last_byte),
		cmocka_unit_test(colours_and_links_are_not_seen),
		cmocka_unit_test(only_the_start_of_a_long_line_is_seen),
		cmocka_unit_test(only_a_marks_path_is_a_phase),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
