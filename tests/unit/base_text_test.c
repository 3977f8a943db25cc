#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <sys/mman.h>

#include "base/io.h"
#include "base/text.h"

#define BYTES(literal) literal, sizeof(literal) - 1

static void assert_printed(const char *text, const char *expected)
{
	AUTO_BUFFER struct buffer out = { 0 };

	text_append_printable(&out, text);
	assert_string_equal(buffer_string(&out), expected);
}

static void names_cannot_act_on_a_terminal(UNUSED void **state)
{
	assert_printed("caf\u00e9 \u65e5 \U0001f600", "caf\u00e9 \u65e5 \U0001f600");
	assert_printed("\033[2J\n\177", "\\x1b[2J\\x0a\\x7f");
	assert_printed("\xc2\x9b", "\\xc2\\x9b");
	assert_printed("\xe2\x80\xae", "\\xe2\\x80\\xae");
}

static void bytes_that_are_not_utf8_are_escaped(UNUSED void **state)
{
	assert_printed("cut \xe6\x97", "cut \\xe6\\x97");
	assert_printed("overlong \xc0\xaf", "overlong \\xc0\\xaf");
	assert_printed("surrogate \xed\xa0\x80", "surrogate \\xed\\xa0\\x80");
	assert_printed("beyond \xf4\x90\x80\x80", "beyond \\xf4\\x90\\x80\\x80");
}

static struct error *read_saved(const char *bytes, size_t size, struct buffer *out)
{
	AUTO_CLOSE int fd = memfd_create("saved", MFD_CLOEXEC);
	char path[64];

	assert_null(write_all(fd, bytes, size));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return text_read_file(path, 64, out);
}

static void assert_read(const char *bytes, size_t size, const char *expected)
{
	AUTO_BUFFER struct buffer out = { 0 };

	assert_null(read_saved(bytes, size, &out));
	assert_string_equal(buffer_string(&out), expected);
}

static void a_file_reads_the_same_however_it_was_saved(UNUSED void **state)
{
	const char *clean = "x\n\U0001f600\n";

	assert_read(BYTES("x\n\U0001f600\n"), clean);
	assert_read(BYTES("\xef\xbb\xbfx\r\n\U0001f600\r\n"), clean);
	assert_read(BYTES("x\r\U0001f600\r"), clean);
	assert_read(BYTES("\xff\xfex\0\r\0\n\0\x3d\xd8\x00\xde\n\0"), clean);
	assert_read(BYTES("\xfe\xff\0x\0\n\xd8\x3d\xde\x00\0\n"), clean);
	assert_read(BYTES(""), "");
}

static void binary_and_oversized_files_are_refused(UNUSED void **state)
{
	AUTO_BUFFER struct buffer out = { 0 };
	AUTO(error_free) struct error *binary = read_saved(BYTES("\177ELF\2\1\1\0\0"), &out);
	AUTO(error_free) struct error *endless = text_read_file("/dev/zero", 1024, &out);
	AUTO(error_free) struct error *unmarked = read_saved(BYTES("x\0\n\0"), &out);
	AUTO(error_free) struct error *torn = read_saved(BYTES("\xff\xfex\0\x3d\xd8"), &out);
	AUTO(error_free) struct error *dos = read_saved(BYTES("x\r\n\x1a"), &out);

	assert_non_null(strstr(unmarked->message, "UTF-16 with no byte-order mark"));
	assert_non_null(strstr(torn->message, "cannot be read as UTF-16LE at byte 4"));
	assert_non_null(strstr(dos->message, "has a Ctrl-Z"));
	assert_non_null(strstr(binary->message, "is not a text file"));
	assert_string_equal(endless->message, "/dev/zero: larger than the limit of 1.00 KiB");
}

static void trimming_takes_no_break_spaces_but_no_part_of_a_letter(UNUSED void **state)
{
	char padded[] = " \u00a0\tx y\u00a0 \n", blank[] = "\u00a0 ", accented[] = "voil\u00e0";

	assert_string_equal(text_trim(padded), "x y");
	assert_string_equal(text_trim(blank), "");
	assert_string_equal(text_trim(accented), "voil\u00e0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_cannot_act_on_a_terminal),
		cmocka_unit_test(bytes_that_are_not_utf8_are_escaped),
		cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
		cmocka_unit_test(binary_and_oversized_files_are_refused),
		cmocka_unit_test(trimming_takes_no_break_spaces_but_no_part_of_a_letter),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
