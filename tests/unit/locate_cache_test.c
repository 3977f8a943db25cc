#include "sandbox.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "locate/cache_upkeep.h"
#include "locate/running_kernel.h"
#include "objfile/elf_identity.h"

#define OTHER_USER 12345
#define PROGRAM_SIZE (SANDBOX_CODE_OFFSET + SANDBOX_CODE_SIZE)

static struct cache *open_cache(void)
{
	struct cache *cache = NULL;

	expect_success(cache_new("cache", &cache));
	return cache;
}

static struct error *store_as(const char *path, const char *id)
{
	AUTO(cache_free) struct cache *cache = open_cache();

	sandbox_write_program(id, id);

	AUTO_CLOSE int fd = open(id, O_RDONLY);
	return cache_store(cache, &(struct cache_item){ path, sandbox_id(id), CACHE_ELF, fd });
}

static bool holds(const char *hex)
{
	AUTO(cache_free) struct cache *cache = open_cache();
	struct build_id id = sandbox_id(hex);
	AUTO_CLOSE int fd = cache_open(cache, &id, CACHE_ELF);

	return elf_has_id(fd, &id);
}

static void no_path_leads_out_of_the_cache(UNUSED void **state)
{
	char long_name[600] = { 0 };
	char deep[3000] = { 0 };

	memset(long_name, 'x', sizeof(long_name) - 1);
	for (size_t i = 0; i + 1 < sizeof(deep); i++)
		deep[i] = i % 2 ? 'd' : '/';

	const char *paths[] = {
		"../escaped", "/a/../../escaped", "/.build-id/aa", "", "//./", long_name, deep
	};
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		char id[8];

		snprintf(id, sizeof(id), "aa%02zx", i);
		expect_success(store_as(paths[i], id));
		assert_true(holds(id));
	}
	assert_int_equal(access("escaped", F_OK), -1);
	expect_success(store_as("/one-byte", "ab"));
	assert_true(holds("ab"));
}

static void nothing_is_written_through_a_link(UNUSED void **state)
{
	sandbox_write_text("victim", "kept");
	expect_success(store_as("/first", "aa01"));
	assert_int_equal(mkdir("outside", 0700) | symlink("../outside", "cache/usr") |
				 symlink("../../outside", "cache/.build-id/bb") |
				 symlink(sandbox_path("outside"), "cache/.build-id/aa/03") |
				 unlink("cache/first/aa01/elf") |
				 symlink(sandbox_path("victim"), "cache/first/aa01/elf"),
			 0);
	expect_failure(store_as("/usr/app", "aa02"), "cannot add /usr/app to the cache");
	expect_failure(store_as("/app", "bb01"), "cannot add /app to the cache");
	expect_success(store_as("/app", "aa03"));
	expect_success(store_as("/first", "aa01"));
	assert_true(holds("aa03") && holds("aa01"));
	expect_content(open("victim", O_RDONLY), "kept");
	assert_int_equal(rmdir("outside"), 0);
}

static void what_another_user_planted_is_not_used(UNUSED void **state)
{
	expect_success(store_as("/app", "aa01"));
	if (chown("cache/app/aa01/elf", OTHER_USER, 0) < 0)
		skip(); /* not root */
	assert_false(holds("aa01"));

	assert_int_equal(rename("cache", "moved") | mkdir("outside", 0700) |
				 symlink("outside", "cache") | lchown("cache", OTHER_USER, 0),
			 0);
	expect_failure(store_as("/app", "aa01"), "a link that another user made");
	assert_int_equal(rmdir("outside"), 0);
}

static void a_hard_link_or_a_cut_copy_does_not_count(UNUSED void **state)
{
	struct build_id id = sandbox_id("aa01");

	expect_success(store_as("/app", "aa01"));

	AUTO(cache_free) struct cache *cache = open_cache();
	assert_true(cache_has(cache, &id, PROGRAM_SIZE));
	assert_true(cache_has(cache, &id, PROGRAM_SIZE / 2));
	assert_false(cache_has(cache, &id, PROGRAM_SIZE + 1));
	assert_int_equal(link("cache/app/aa01/elf", "original"), 0);
	assert_false(cache_has(cache, &id, PROGRAM_SIZE));
}

static void a_file_with_another_id_is_refused(UNUSED void **state)
{
	AUTO(cache_free) struct cache *cache = open_cache();

	sandbox_write_program("app", "bb01");

	AUTO_CLOSE int fd = open("app", O_RDONLY);
	expect_failure(cache_store(cache, &(struct cache_item){ "/app", sandbox_id("aa01"),
								CACHE_ELF, fd }),
		       "changed while it was copied");
	assert_int_equal(access("cache/app/aa01/elf", F_OK), -1);
}

static void pruning_takes_the_oldest_and_only_entries(UNUSED void **state)
{
	const struct timespec long_ago[] = { { 1, 0 }, { 1, 0 } };
	struct build_id needed_again = sandbox_id("aa03");
	struct cache_pruned pruned;

	expect_success(store_as("/usr/new", "aa01"));
	expect_success(store_as("/usr/old", "bb02"));
	expect_success(store_as("/opt/needed", "aa03"));
	sandbox_write_text("cache/notes/elf", "mine");
	sandbox_write_text("outside/cc01/elf", "mine");
	assert_int_equal(utimensat(AT_FDCWD, "cache/usr/old/bb02/elf", long_ago, 0) |
				 utimensat(AT_FDCWD, "cache/opt/needed/aa03/elf", long_ago, 0) |
				 symlink("../outside", "cache/link"),
			 0);

	AUTO(cache_free) struct cache *cache = open_cache();
	assert_true(cache_has(cache, &needed_again, PROGRAM_SIZE));
	expect_success(cache_prune(cache, 2 * PROGRAM_SIZE, &pruned));
	assert_int_equal(pruned.entries, 1);
	assert_true(holds("aa01") && holds("aa03"));
	assert_int_equal(access("cache/usr/old", F_OK) & access("cache/.build-id/bb", F_OK), -1);

	expect_success(cache_prune(cache, 0, &pruned));
	assert_int_equal(pruned.bytes, 2 * PROGRAM_SIZE);
	assert_int_equal(rmdir("cache/.build-id"), 0);
	expect_content(open("cache/notes/elf", O_RDONLY), "mine");
	expect_content(open("outside/cc01/elf", O_RDONLY), "mine");
}

/* In a child. Whatever a reader finds must be whole. */
static bool store_and_read(int fd)
{
	struct cache_item item = { "/usr/bin/app", sandbox_id("aa01"), CACHE_ELF, fd };
	struct stat status;

	for (int i = 0; i < 100; i++) {
		AUTO(cache_free) struct cache *cache = open_cache();
		AUTO(error_free) struct error *err = cache_store(cache, &item);
		AUTO_CLOSE int stored = cache_open(cache, &item.id, CACHE_ELF);

		if (err || fstat(stored, &status) < 0 || status.st_size != PROGRAM_SIZE)
			return false;
	}
	return true;
}

static void several_runs_may_write_at_once(UNUSED void **state)
{
	int status;

	sandbox_write_program("app", "aa01");

	AUTO_CLOSE int fd = open("app", O_RDONLY);
	for (int i = 0; i < 4; i++)
		if (fork() == 0)
			_exit(!store_and_read(fd));
	while (wait(&status) > 0)
		assert_int_equal(status, 0);
	assert_int_equal(unlink("cache/usr/bin/app/aa01/elf") | rmdir("cache/usr/bin/app/aa01"), 0);
}

static void hidden_or_partial_kernel_symbols_are_not_used(UNUSED void **state)
{
	static const char whole[] = "ffffffff81000000 T _text\nffffffff82000000 T _etext\n";
	static const char *const bad[] = { "0000000000000000 T _text\n0000000000000000 T _etext\n",
					   "ffffffff81000000 T _text\nffffffff81000040 T sta", "" };
	struct build_id id = sandbox_id("aa01");

	sandbox_write_text("cache/.build-id/aa/01/kallsyms", whole);

	AUTO(cache_free) struct cache *cache = open_cache();
	expect_content(cached_kallsyms_open(cache, &id, 0x1000), whole);
	sandbox_write_text("cache/.build-id/aa/01/kallsyms.2000", "of that boot");
	expect_content(cached_kallsyms_open(cache, &id, 0x2000), "of that boot");
	for (size_t i = 0; i < COUNT_OF(bad); i++) {
		sandbox_write_text("cache/.build-id/aa/01/kallsyms", bad[i]);
		assert_int_equal(cached_kallsyms_open(cache, &id, 0x1000), -1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		sandbox_test(no_path_leads_out_of_the_cache),
		sandbox_test(nothing_is_written_through_a_link),
		sandbox_test(what_another_user_planted_is_not_used),
		sandbox_test(a_hard_link_or_a_cut_copy_does_not_count),
		sandbox_test(a_file_with_another_id_is_refused),
		sandbox_test(pruning_takes_the_oldest_and_only_entries),
		sandbox_test(several_runs_may_write_at_once),
		sandbox_test(hidden_or_partial_kernel_symbols_are_not_used),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
