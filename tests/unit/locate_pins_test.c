#include "sandbox.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/units.h"
#include "locate/pins.h"
#include "objfile/elf_identity.h"

/* Above any pid_max: a process that is gone. */
#define GONE 5000000
/* File times come from a clock that ticks at least this often. */
#define TICK_US 12000

static struct cache *cache;
static struct pins *pins;

static int set_up(void **state)
{
	int result = sandbox_enter(state);

	expect_success(cache_new(NULL, &cache));
	expect_success(pins_new(cache, &pins));
	return result;
}

static int tear_down(void **state)
{
	pins_free(pins);
	cache_free(cache);
	return sandbox_leave(state);
}

static struct mmap_fields mapping_of(const char *path)
{
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	return (struct mmap_fields){
		.pid = GONE,
		.size = SANDBOX_CODE_SIZE,
		.path = sandbox_path(path),
		.inode = { major(status.st_dev), minor(status.st_dev), status.st_ino, 0 },
	};
}

static struct inode_id take(struct mmap_fields mmap, uint64_t time_ns)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct record rec;

	mmap.cpumode = PERF_RECORD_MISC_USER;
	expect_success(mmap_build(&bytes, &(struct event){ 0 }, PERF_RECORD_MMAP2, &mmap,
				  &(struct sample_id){ 0 }, &rec));
	pins_take_record(pins, bytes.data, time_ns);
	expect_success(mmap_parse(&rec, &mmap));
	return mmap.inode;
}

static void expect_pinned(struct inode_id inode, const char *hex)
{
	struct pinned pinned = pins_open(pins, &inode);
	AUTO_CLOSE int fd = pinned.fd;

	assert_string_equal(build_id_text(&pinned.id).text, hex);
	assert_true(*hex ? elf_has_id(fd, &pinned.id) : fd < 0);
}

static void each_content_of_an_inode_is_kept(UNUSED void **state)
{
	sandbox_write_program("app", "aa01");

	struct inode_id first = take(mapping_of("app"), monotonic_ns());
	assert_int_equal(take(mapping_of("app"), monotonic_ns()).generation, first.generation);
	usleep(TICK_US);
	sandbox_write_program("app", "aa02");

	struct inode_id second = take(mapping_of("app"), monotonic_ns());
	assert_int_equal(truncate("app", 0), 0);
	expect_pinned(first, "aa01");
	expect_pinned(second, "aa02");
}

static void a_file_rewritten_before_we_came_is_not_taken_for_the_old(UNUSED void **state)
{
	struct stat status;

	sandbox_write_program("app", "aa01");

	uint64_t mapped_ns = monotonic_ns();
	usleep(2 * TICK_US);
	sandbox_write_program("app", "aa02");

	struct inode_id missed = take(mapping_of("app"), mapped_ns);
	take(mapping_of("app"), monotonic_ns());
	expect_pinned(missed, "");
	assert_int_equal(stat("app", &status), 0);
	assert_false(pins_unchanged(pins, &status, &missed));
}

static void another_file_at_the_path_is_not_taken(UNUSED void **state)
{
	sandbox_write_program("app", "aa01");
	sandbox_write_program("next", "aa02");

	struct mmap_fields mapping = mapping_of("app");
	assert_int_equal(rename("next", "app"), 0);
	expect_pinned(take(mapping, 0), "");
}

static void descriptors_stay_bounded(UNUSED void **state)
{
	size_t before = count_open_descriptors();
	struct inode_id first = { 0 };
	struct inode_id last = { 0 };

	for (unsigned i = 1; i <= 600; i++) {
		char name[16];

		snprintf(name, sizeof(name), "%08x", i);
		sandbox_write_program(name, name);
		last = take(mapping_of(name), 0);
		first = i == 1 ? last : first;
	}
	assert_in_range(count_open_descriptors() - before, 1, 256);
	expect_pinned(last, "00000258");

	struct pinned oldest = pins_open(pins, &first);
	assert_int_equal(oldest.fd, -1);
	assert_string_equal(build_id_text(&oldest.id).text, "00000001"); /* it outlasts the bytes */
}

#define pins_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		pins_test(each_content_of_an_inode_is_kept),
		pins_test(a_file_rewritten_before_we_came_is_not_taken_for_the_old),
		pins_test(another_file_at_the_path_is_not_taken),
		pins_test(descriptors_stay_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
