#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <sys/mman.h>

#include "analysis/baseline.h"
#include "base/io.h"
#include "base/staged_file.h"
#include "base/units.h"

static struct error *read_text(struct budgets *budgets, const char *text)
{
	AUTO_CLOSE int fd = memfd_create("budget", MFD_CLOEXEC);

	assert_null(write_all(fd, text, strlen(text)));
	return budgets_read(budgets, fd_path(fd).text);
}

static void assert_reads_as(const char *text, const char *pattern, uint64_t ms, const char *words)
{
	AUTO_BUDGETS struct budgets budgets = { 0 };
	AUTO(error_free) struct error *err = read_text(&budgets, text);

	assert_string_equal(err ? err->message : "", "");
	assert_int_equal(budgets.list.count, 1);
	assert_string_equal(budgets.list.items[0].pattern, pattern);
	assert_int_equal(budgets.list.items[0].limit_ns, ms * NS_PER_MS);
	assert_int_equal(budgets.list.items[0].each, !!strstr(words, "each"));
	assert_int_equal(budgets.list.items[0].busy, !!strstr(words, "busy"));
}

static void assert_refused(const char *text, const char *cause)
{
	AUTO_BUDGETS struct budgets budgets = { 0 };
	AUTO(error_free) struct error *err = read_text(&budgets, text);

	if (!err || !strstr(err->message, cause))
		fail_msg("'%s' gave '%s', not '%s'", text, err ? err->message : "no error", cause);
}

static void a_budget_reads_the_same_however_it_is_typed(UNUSED void **state)
{
	static const char *const spellings[] = {
		"fsync=500ms",
		"\xef\xbb\xbf# limits\r\n\r\n  fsync\t=\t0.5 s  \r\n",
		"fsync <= 500MS # was a=1s\n",
		"fsync == 500ms",
		"'fsync=500ms'",
		"\"fsync\" = \"500ms\"",
		"\u201cfsync\u201d\u00a0=\u00a0500\u00a0ms",
	};

	for (size_t i = 0; i < COUNT_OF(spellings); i++)
		assert_reads_as(spellings[i], "fsync", 500, "");
	assert_reads_as("run queue = 1s Busy  each", "run queue", 1000, "each busy");
	assert_reads_as("each = 0 busy", "each", 0, "busy");
}

static void a_pattern_may_hold_the_signs_of_the_syntax(UNUSED void **state)
{
	assert_reads_as("operator<= = 2s", "operator<=", 2000, "");
	assert_reads_as("vector<int>=2s", "vector<int>", 2000, "");
	assert_reads_as("Worker #1 = 2s # the first", "Worker #1", 2000, "");
	assert_reads_as("g\\+\\+|a.*?b|[+*]+ = 2s", "g\\+\\+|a.*?b|[+*]+", 2000, "");
}

static void a_mistake_is_named_with_its_line(UNUSED void **state)
{
	assert_refused("a = 1s\n\nfsync 2s\n", ":3: 'fsync 2s' has no limit");
	assert_refused("fsync = 500", ":1: '500' is not a duration");
	assert_refused("fsync = 1,5s", "'1,5s' is not a duration");
	assert_refused("fsync = 1s total", "'1s total' is not a duration");
	assert_refused("= 1s", "the pattern is empty");
	assert_refused("save( = 1s", "not an extended regular expression");
	assert_refused("*sync = 1s", "write .* for any text");
	assert_refused("g++ = 1s", "write \\+");
	assert_refused("# only this\n", "has no budget");
}

static void costly_patterns_are_refused_at_once(UNUSED void **state)
{
	assert_refused("(a{999}){999} = 1s", "repeats too much");
	assert_refused("((((((((((a+b)+)+)+)+)+)+)+)+)+)+ = 1s", "repeats too much");
	assert_refused("^^^^^^^^^^^^^^^^^^^^ = 1s", "too many anchors");
	assert_refused("(\\b|a*)* = 1s", "repeats an anchor");
	assert_refused("(a*)*\\1 = 1s", "back-reference");
}

static void noise_is_a_share_or_a_time_or_both(UNUSED void **state)
{
	struct noise noise;

	assert_null(noise_parse("1.5s + 30%", &noise));
	assert_true(noise.percent == 30 && noise.slack_ns == 1500 * NS_PER_MS);
	assert_null(noise_parse("5%", &noise));
	assert_true(noise.percent == 5 && noise.slack_ns == 0);

	AUTO(error_free) struct error *err = noise_parse("20", &noise);
	assert_non_null(err);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_budget_reads_the_same_however_it_is_typed),
		cmocka_unit_test(a_pattern_may_hold_the_signs_of_the_syntax),
		cmocka_unit_test(a_mistake_is_named_with_its_line),
		cmocka_unit_test(costly_patterns_are_refused_at_once),
		cmocka_unit_test(noise_is_a_share_or_a_time_or_both),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
