#include "sandbox.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/output_file.h"
#include "base/safe_open.h"

#define OTHER_USER 12345

static void expect_refusal(int fd, int os_code)
{
	assert_int_equal(fd < 0 ? errno : 0, os_code);
}

static void no_path_leaves_a_root(UNUSED void **state)
{
	sandbox_write_text("secret", "outside");
	sandbox_write_text("root/secret", "inside");
	sandbox_write_text("root/usr/lib/real", "library");
	assert_int_equal(symlink("/secret", "root/absolute"), 0);
	assert_int_equal(symlink("../../../secret", "root/usr/climbing"), 0);
	assert_int_equal(symlink(sandbox_path("secret"), "root/by_full_name"), 0);
	assert_int_equal(symlink("usr/lib", "root/lib"), 0);
	assert_int_equal(symlink("loop", "root/loop"), 0);

	AUTO_CLOSE int root = open("root", O_PATH);
	expect_content(open_regular_in(root, "/../secret"), "inside");
	expect_content(open_regular_in(root, "absolute"), "inside");
	expect_content(open_regular_in(root, "/usr/climbing"), "inside");
	expect_content(open_regular_in(root, "//lib/./../lib/real"), "library");
	expect_refusal(open_regular_in(root, "/by_full_name"), ENOENT);
	expect_refusal(open_regular_in(root, "/loop"), ELOOP);
	expect_content(open_regular_nofollow_in(root, "/lib/real"), "library");
	expect_refusal(open_regular_nofollow_in(root, "/absolute"), ENODEV);
}

static void only_regular_files_are_opened(UNUSED void **state)
{
	AUTO_CLOSE int root = open("/", O_PATH);
	const char *paths[] = { sandbox_path("fifo"), "/dev/null", "/", "/proc/self/status" };
	size_t before = count_open_descriptors();

	assert_int_equal(mkfifo("fifo", 0600), 0);
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		expect_refusal(open_regular(paths[i]), ENODEV);
		expect_refusal(open_regular_in(root, paths[i]), ENODEV);
	}
	assert_int_equal(count_open_descriptors(), before);
}

static void write_output(const char *path, enum output_mode mode, const char *text, bool commit)
{
	AUTO(output_file_free) struct output_file *file = NULL;

	expect_success(output_file_open(path, mode, 0600, &file));
	expect_success(write_all(file->fd, text, strlen(text)));
	if (commit)
		expect_success(output_file_commit(file));
}

static void an_output_changes_only_at_its_commit(UNUSED void **state)
{
	sandbox_write_text("out/file", "first");
	write_output("out/file", OUTPUT_KEEP_OLD, "abandoned", false);
	expect_content(open("out/file", O_RDONLY), "first");
	write_output("out/file", OUTPUT_KEEP_OLD, "second", true);
	write_output("out/file", OUTPUT_ATOMIC, "third", true);
	expect_content(open("out/file", O_RDONLY), "third");
	expect_content(open("out/file.old", O_RDONLY), "first");
	assert_int_equal(unlink("out/file") | unlink("out/file.old") | rmdir("out"), 0);
}

static void our_own_link_is_followed(UNUSED void **state)
{
	sandbox_write_text("target", "old");
	assert_int_equal(symlink("target", "link"), 0);
	write_output("link", OUTPUT_ATOMIC, "new", true);
	expect_content(open("target", O_RDONLY), "new");
}

static void what_another_user_planted_is_not_written_through(UNUSED void **state)
{
	struct output_file *file;

	sandbox_write_text("victim", "kept");
	assert_int_equal(symlink("victim", "soft") | link("victim", "hard") | mkfifo("fifo", 0666),
			 0);
	if (lchown("soft", OTHER_USER, 0) < 0 || lchown("fifo", OTHER_USER, 0) < 0)
		skip(); /* not root */
	write_output("soft", OUTPUT_ATOMIC, "new", true);
	write_output("hard", OUTPUT_ATOMIC, "new", true);
	expect_content(open("victim", O_RDONLY), "kept");
	expect_content(open("soft", O_RDONLY | O_NOFOLLOW), "new");
	expect_failure(output_file_open("fifo", OUTPUT_ATOMIC, 0600, &file), "of another user");
}

static void a_bad_output_is_named(UNUSED void **state)
{
	struct output_file *file;

	expect_failure(output_file_open("none/out", OUTPUT_ATOMIC, 0600, &file),
		       "none/out: No such file");
	expect_failure(output_file_open(".", OUTPUT_ATOMIC, 0600, &file), "Is a directory");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		sandbox_test(no_path_leaves_a_root),
		sandbox_test(only_regular_files_are_opened),
		sandbox_test(an_output_changes_only_at_its_commit),
		sandbox_test(our_own_link_is_followed),
		sandbox_test(what_another_user_planted_is_not_written_through),
		sandbox_test(a_bad_output_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
