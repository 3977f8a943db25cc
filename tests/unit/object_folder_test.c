#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "profile/object_folder.h"

#define FILE_SHARE(path, ms)                                                               \
	{                                                                                  \
		.object = &(struct profile_object){ .kind = OBJECT_FILE, .name = (path) }, \
		.ns = (ms)*1000000ULL                                                      \
	}

static void many_small_files_are_their_deepest_folder(UNUSED void **state)
{
	const struct object_share shares[] = {
		FILE_SHARE("/etc/passwd", 10),		FILE_SHARE("/var/lib/dpkg/status", 30),
		FILE_SHARE("/var/lib/dpkg/info/a", 30), FILE_SHARE("/var/lib/dpkg-old/a", 5),
		FILE_SHARE("/var/lib/dpkg/info/b", 30),
	};
	struct object_folder folder = object_folder_of(shares, COUNT_OF(shares));

	assert_int_equal(folder.length, strlen("/var/lib/dpkg/"));
	assert_memory_equal(folder.path, "/var/lib/dpkg/", folder.length);
	assert_int_equal(folder.files, 3);
	assert_int_equal(folder.ns, 90000000);
}

static void a_file_that_stands_out_is_named_itself(UNUSED void **state)
{
	const struct object_share shares[] = { FILE_SHARE("/db/a", 1), FILE_SHARE("/db/wal", 9),
					       FILE_SHARE("/db/b", 1) };

	assert_null(object_folder_of(shares, COUNT_OF(shares)).path);
}

static void the_root_is_no_answer(UNUSED void **state)
{
	const struct object_share shares[] = { FILE_SHARE("/a/x", 1), FILE_SHARE("/b/x", 1),
					       FILE_SHARE("/c/x", 1) };

	assert_null(object_folder_of(shares, COUNT_OF(shares)).path);
	assert_null(object_folder_of(shares, 0).path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(many_small_files_are_their_deepest_folder),
		cmocka_unit_test(a_file_that_stands_out_is_named_itself),
		cmocka_unit_test(the_root_is_no_answer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
