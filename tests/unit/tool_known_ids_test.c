#include "sandbox.h"

#include "tool/known_ids.h"

#define SHA1 "0123456789abcdef0123456789abcdef01234567"
#define BYTES(literal) literal, sizeof(literal) - 1

static void expect_ids(const char *argument, const char *expected)
{
	AUTO_KNOWN_IDS struct known_ids known = { 0 };
	AUTO_BUFFER struct buffer found = { 0 };

	expect_success(known_ids_parse(&known, argument));
	TABLE_FOR_EACH(char, entry, &known.by_path) {
		const char *path = table_key(entry, NULL);

		buffer_printf(&found, "%s=%s;", path,
			      build_id_text(known_ids_find(&known, path)).text);
	}
	assert_string_equal(buffer_string(&found), expected);
}

static void expect_refused(const char *argument, const char *part)
{
	AUTO_KNOWN_IDS struct known_ids known = { 0 };

	expect_failure(known_ids_parse(&known, argument), part);
}

static void a_list_reads_as_people_type_it(UNUSED void **state)
{
	static const char *const spellings[] = {
		SHA1 " /my app,ab [vdso]",
		"  " SHA1 "   /my app , AB\t[vdso], ",
		"0x" SHA1 " \"/my app\",0Xab '[vdso]'",
		"\"" SHA1 " /my app\",ab [vdso],ab [vdso]",
		"\xef\xbb\xbf# ids\r\n" SHA1 "\xc2\xa0/my app (deleted)\r\n\r\nab [vdso]\r\n",
	};

	for (size_t i = 0; i < COUNT_OF(spellings); i++)
		expect_ids(spellings[i], "/my app=" SHA1 ";[vdso]=ab;");
	expect_ids("aa /x,y/lib,v2.so,bb /caf\u00e9", "/x,y/lib,v2.so=aa;/caf\u00e9=bb;");
	expect_ids("", "");
}

static void a_file_reads_as_editors_save_it(UNUSED void **state)
{
	sandbox_write("windows", BYTES("\xef\xbb\xbf"
				       "AA\t/a b\r\n\r\n# note\r\nbb /c"));
	sandbox_write("wide", BYTES("\xff\xfe"
				    "a\0a\0 \0/\0a\0\r\0\n\0"));
	expect_ids("file://windows", "/a b=aa;/c=bb;");
	expect_ids("cc /d,file://wide", "/d=cc;/a=aa;");
}

static void a_bad_entry_is_named_with_its_place(UNUSED void **state)
{
	sandbox_write_text("list", "aa /a\n\nabc /b\n");
	expect_refused("file://list", "list: line 3: 'abc' is not a build id");
	expect_refused("file://absent", "absent: No such file");
	expect_refused("list", "write file://list");
	expect_refused("aa /a,xyz /b", "entry 2: 'xyz' is not a build id");
	expect_refused("aa /a," SHA1, "entry 2: '" SHA1 "' is not a build id, a blank and a path");
	expect_refused(SHA1 "89 /a", "42 digits");
	expect_refused("/a " SHA1, "must come before the path");
	expect_refused("0000 /a", "all zeros");
	expect_refused("aa /a,bb /a", "/a has two build ids, aa and bb");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		sandbox_test(a_list_reads_as_people_type_it),
		sandbox_test(a_file_reads_as_editors_save_it),
		sandbox_test(a_bad_entry_is_named_with_its_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
