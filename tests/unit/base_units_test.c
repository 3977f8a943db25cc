#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "base/units.h"

struct spelling {
	const char *text;
	uint64_t value;
};

/* Every refusal repeats what was typed. */
static void assert_refused(struct error *err, const char *text)
{
	if (!err || !strstr(err->message, text))
		fail_msg("'%s' gave: %s", text, err ? err->message : "no error");
	error_free(err);
}

static void durations_are_read_as_people_type_them(UNUSED void **state)
{
	static const struct spelling good[] = {
		{ "500us", 500000 },  { "500\u00b5s", 500000 },
		{ "1.5ms", 1500000 }, { " 2 s\r\n", 2000000000 },
		{ ".1S", 100000000 }, { "1m", 60000000000 },
		{ "0", 0 },	      { "9007199254740993ns", 9007199254740993 },
	};
	static const char *const bad[] = { "",	   "5",	    "ms",  "-1s",   "1e3s", "0x10s",
					   "1,5s", "1..5s", "1s2", "1 s s", "inf",  "300000d" };
	uint64_t ns;

	for (size_t i = 0; i < COUNT_OF(good); i++) {
		assert_null(duration_parse(good[i].text, 0, &ns));
		assert_int_equal(ns, good[i].value);
	}
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_refused(duration_parse(bad[i], 0, &ns), bad[i]);
	assert_null(duration_parse("2.5", NS_PER_MS, &ns));
	assert_int_equal(ns, 2500000);
}

static void sizes_are_powers_of_1024(UNUSED void **state)
{
	static const struct spelling good[] = {
		{ "4096", 4096 },
		{ "64k", 65536 },
		{ "10 MB", 10485760 },
		{ "1.5GiB", 1610612736 },
	};
	static const char *const bad[] = { "", "K", "-1", "1X", "9999999999T" };
	uint64_t bytes;

	for (size_t i = 0; i < COUNT_OF(good); i++) {
		assert_null(size_parse(good[i].text, &bytes));
		assert_int_equal(bytes, good[i].value);
	}
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_refused(size_parse(bad[i], &bytes), bad[i]);
}

static void numbers_are_whole_decimal_and_in_range(UNUSED void **state)
{
	static const char *const bad[] = { "", "0", "23", "-1", "+2", "1.0", "0x2", "2 2" };
	uint64_t value;

	assert_null(number_parse(" 010 ", 1, 22, &value));
	assert_int_equal(value, 10);
	assert_null(number_parse("22", 1, 22, &value));
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_refused(number_parse(bad[i], 1, 22, &value), bad[i]);
	assert_refused(number_parse("18446744073709551616", 0, UINT64_MAX, &value), "616");
}

static void amounts_are_shown_to_three_digits(UNUSED void **state)
{
	static const struct spelling shown[] = {
		{ "0 s", 0 },
		{ "999 ns", 999 },
		{ "1.00 us", 1000 },
		{ "10.0 ms", 9996000 },
		{ "100 ms", 99960000 },
		{ "1.00 s", 999600000 },
		{ "18446744074 s", UINT64_MAX },
	};

	for (size_t i = 0; i < COUNT_OF(shown); i++)
		assert_string_equal(duration_text(shown[i].value).text, shown[i].text);
	assert_string_equal(size_text(0).text, "0 B");
	assert_string_equal(size_text(3 << 19).text, "1.50 MiB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_are_read_as_people_type_them),
		cmocka_unit_test(sizes_are_powers_of_1024),
		cmocka_unit_test(numbers_are_whole_decimal_and_in_range),
		cmocka_unit_test(amounts_are_shown_to_three_digits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
