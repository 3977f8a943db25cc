#include "sandbox.h"

#include <sys/mman.h>

#include "feed.h"
#include "machine/state.h"
#include "tool/track.h"

#define PAGE UINT64_C(4096)
#define USER PERF_RECORD_MISC_USER

static struct machine *machine;
static struct feed feed;

static struct error *drop(UNUSED struct tool *self, UNUSED const struct record *rec)
{
	return NULL;
}

static void stay(UNUSED struct tool *self)
{
}

static struct tool *tracker_of(struct machine **out)
{
	static struct tool sink = { .record = drop, .destroy = stay };
	struct tool *chain = &sink;

	expect_success(machine_new(out));
	expect_success(track_tool_push(&chain, *out));
	return chain;
}

static int set_up(UNUSED void **state)
{
	feed_begin(&feed, tracker_of(&machine), 0);
	return 0;
}

static int tear_down(UNUSED void **state)
{
	feed_release(&feed);
	machine_free(machine);
	return 0;
}

static void map(uint32_t pid, uint64_t start, const char *path)
{
	feed_mmap(&feed, (struct mmap_fields){ .pid = pid, .start = start, .path = path });
}

static const struct mapping *find(struct machine *in, uint32_t pid, unsigned cpumode,
				  uint64_t address)
{
	return machine_find_mapping_of(in, machine_find_process(in, pid), pid, cpumode, address);
}

static const char *path_at(uint32_t pid, uint64_t address)
{
	const struct mapping *mapping = find(machine, pid, USER, address);

	return mapping ? mapping->file->path : "";
}

static void random_remaps_agree_with_a_page_table(UNUSED void **state)
{
	static const char *const paths[] = { "/a", "/b", "/c", "/d", "/e" };
	struct page {
		const char *path;
		uint64_t offset;
	} pages[256] = { 0 };
	unsigned seed = 1;

	for (int round = 0; round < 2000; round++) {
		uint64_t first = (unsigned)rand_r(&seed) % COUNT_OF(pages);
		uint64_t count = 1 + (unsigned)rand_r(&seed) % (round % 50 ? 6 : 100);
		uint64_t offset = (unsigned)rand_r(&seed) % 1000 * PAGE;
		const char *path = paths[(unsigned)rand_r(&seed) % COUNT_OF(paths)];

		count = MIN(count, COUNT_OF(pages) - first);
		feed_mmap(&feed, (struct mmap_fields){ .pid = 1,
						       .start = first * PAGE,
						       .size = count * PAGE,
						       .file_offset = offset,
						       .path = path });
		for (uint64_t i = 0; i < count; i++)
			pages[first + i] = (struct page){ path, offset + i * PAGE };
		for (uint64_t i = 0; i < COUNT_OF(pages); i++) {
			const struct mapping *found = find(machine, 1, USER, i * PAGE);

			assert_string_equal(path_at(1, i * PAGE + PAGE - 1), pages[i].path ?: "");
			if (found)
				assert_int_equal(found->file_offset + i * PAGE - found->start,
						 pages[i].offset);
		}
	}
}

static void a_fork_copies_and_a_thread_shares(UNUSED void **state)
{
	feed_comm(&feed, 1, 1, "parent", true);
	map(1, PAGE, "/before");
	feed_fork(&feed, 1, 2, 2);
	feed_fork(&feed, 1, 1, 3);
	map(1, PAGE, "/after");
	map(2, 2 * PAGE, "/child");
	assert_string_equal(path_at(2, PAGE), "/before");
	assert_string_equal(path_at(1, PAGE), "/after");
	assert_string_equal(path_at(1, 2 * PAGE), "");
	assert_string_equal(machine_find_thread(machine, 2)->comm, "parent");
	assert_ptr_equal(machine_find_thread(machine, 3)->process,
			 machine_find_process(machine, 1));
}

static void remaps_leave_earlier_forks_as_they_were(UNUSED void **state)
{
	static const char *const paths[] = { "/a", "/b", "/c", "/d", "/e" };
	static const char *pages[40][64];
	unsigned seed = 1;

	feed_comm(&feed, 1, 1, "parent", true);
	for (uint32_t count = 2; count < COUNT_OF(pages); count++) {
		uint32_t parent = 1 + (unsigned)rand_r(&seed) % (count - 1);

		feed_fork(&feed, parent, count, count);
		memcpy(pages[count], pages[parent], sizeof(*pages));
		for (int round = 0; round < 20; round++) {
			uint32_t pid = 1 + (unsigned)rand_r(&seed) % count;
			uint64_t first = (unsigned)rand_r(&seed) % 60,
				 size = 1 + (unsigned)rand_r(&seed) % 4;
			const char *path = paths[(unsigned)rand_r(&seed) % COUNT_OF(paths)];

			feed_mmap(&feed, (struct mmap_fields){ .pid = pid,
							       .start = first * PAGE,
							       .size = size * PAGE,
							       .path = path });
			while (size--)
				pages[pid][first + size] = path;
		}
		for (uint32_t pid = 1; pid <= count; pid++)
			for (uint64_t i = 0; i < COUNT_OF(*pages); i++)
				assert_string_equal(path_at(pid, i * PAGE + 1),
						    pages[pid][i] ?: "");
	}
}

static void code_copied_to_anonymous_memory_keeps_its_file(UNUSED void **state)
{
	const uint64_t huge = 512 * PAGE, library = 16 * huge - PAGE;

	feed_mmap(&feed, (struct mmap_fields){ .pid = 1,
					       .start = PAGE,
					       .size = 4 * PAGE,
					       .file_offset = PAGE,
					       .path = "/app" });
	feed_mmap(&feed, (struct mmap_fields){
				 .pid = 1, .start = library, .size = 3 * huge, .path = "/lib.so" });
	feed_fork(&feed, 1, 2, 2);
	feed_mmap(&feed, (struct mmap_fields){
				 .pid = 2, .start = 3 * PAGE, .size = 4 * PAGE, .path = "//anon" });
	assert_string_equal(path_at(2, 3 * PAGE), "/app");
	assert_int_equal(find(machine, 2, USER, 3 * PAGE)->file_offset, 3 * PAGE);
	assert_string_equal(path_at(2, 5 * PAGE), "//anon");

	feed_mmap(&feed,
		  (struct mmap_fields){
			  .pid = 2, .start = library + PAGE, .size = huge, .path = "//anon" });
	assert_string_equal(path_at(2, library + PAGE), "/lib.so");
	/* The library was unloaded, and a JIT came. */
	feed_mmap(&feed, (struct mmap_fields){
				 .pid = 2, .start = library, .size = PAGE, .path = "//anon" });
	assert_string_equal(path_at(2, library), "//anon");
}

static void an_exec_starts_afresh_and_a_rename_does_not(UNUSED void **state)
{
	map(1, PAGE, "/old");
	feed_fork(&feed, 1, 1, 2);

	uint64_t image = machine_find_process(machine, 1)->image;
	feed_comm(&feed, 1, 1, "renamed", false);
	assert_string_equal(path_at(1, PAGE), "/old");
	feed_exit(&feed, 1, 1); /* as when the second thread calls exec */
	feed_comm(&feed, 1, 1, "new", true);
	assert_string_equal(path_at(1, PAGE), "");
	assert_int_not_equal(machine_find_process(machine, 1)->image, image);
	assert_false(machine_find_thread(machine, 1)->exited);
	assert_true(machine_find_thread(machine, 2)->exited);
}

static void a_reused_pid_has_nothing_of_the_last_holder(UNUSED void **state)
{
	map(1, PAGE, "/shell");
	map(2, 2 * PAGE, "/first");
	feed_exit(&feed, 2, 2);
	assert_string_equal(path_at(2, 2 * PAGE), "/first"); /* a dying task still waits */
	feed_fork(&feed, 1, 2, 2);
	assert_string_equal(path_at(2, 2 * PAGE), "");
	assert_string_equal(path_at(2, PAGE), "/shell");
}

static void a_storm_of_processes_is_forgotten(UNUSED void **state)
{
	map(1, PAGE, "/shell");
	for (uint32_t pid = 2; pid < 50000; pid++) {
		feed_fork(&feed, 1, pid, pid);
		map(pid, PAGE, "/program");
		feed_exit(&feed, pid, pid);
	}
	assert_in_range(table_count(&machine->processes), 2, 10000);
	assert_in_range(table_count(&machine->threads), 2, 10000);
	assert_int_equal(table_count(&machine->files.files), 2);
	assert_string_equal(path_at(1, PAGE), "/shell");
}

static void each_inode_at_a_path_is_a_file_of_its_own(UNUSED void **state)
{
	static const struct mmap_fields versions[] = {
		{ .pid = 1, .path = "/app", .inode = { 8, 1, 100, 1 } },
		{ .pid = 2, .path = "/app (deleted)", .inode = { 8, 1, 100, 1 } },
		{ .pid = 3, .path = "/app", .inode = { 8, 1, 100, 2 } },
	};

	for (size_t i = 0; i < COUNT_OF(versions); i++)
		feed_mmap(&feed, versions[i]);
	assert_ptr_equal(find(machine, 1, USER, 0)->file, find(machine, 2, USER, 0)->file);
	assert_ptr_not_equal(find(machine, 1, USER, 0)->file, find(machine, 3, USER, 0)->file);
	assert_string_equal(path_at(2, 0), "/app");
}

static void an_entry_may_come_before_or_after_its_mapping(UNUSED void **state)
{
	feed_entry(&feed, "/early", sandbox_id("aa"));
	map(1, PAGE, "/early");
	map(1, 2 * PAGE, "/late");
	feed_mmap(&feed, (struct mmap_fields){ .pid = 2, .path = "/late", .id = sandbox_id("cc") });
	feed_entry(&feed, "/late", sandbox_id("bb"));
	assert_string_equal(build_id_text(&find(machine, 1, USER, PAGE)->file->id).text, "aa");
	assert_string_equal(build_id_text(&find(machine, 1, USER, 2 * PAGE)->file->id).text, "bb");
	assert_string_equal(build_id_text(&find(machine, 2, USER, 0)->file->id).text, "cc");
}

static void mappings_are_told_apart_by_kind(UNUSED void **state)
{
	static const struct {
		struct mmap_fields mmap;
		enum file_kind kind;
	} cases[] = {
		{ { .path = "/bin/sh" }, FILE_REGULAR },
		{ { .path = "/memfd:app (deleted)" }, FILE_REGULAR },
		{ { .path = "//anon" }, FILE_ANONYMOUS },
		{ { .path = "[heap]" }, FILE_ANONYMOUS },
		{ { .path = "/anon_hugepage (deleted)" }, FILE_ANONYMOUS },
		{ { .path = "/mnt/huge/code", .flags = MAP_HUGETLB }, FILE_ANONYMOUS },
		{ { .path = "[vdso]" }, FILE_VDSO },
		{ { .path = "[kernel.kallsyms]_text", .cpumode = PERF_RECORD_MISC_KERNEL },
		  FILE_KERNEL },
		{ { .path = "[ext4]", .cpumode = PERF_RECORD_MISC_KERNEL }, FILE_MODULE },
		{ { .path = "/lib/ext4.ko.xz", .cpumode = PERF_RECORD_MISC_KERNEL }, FILE_MODULE },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_int_equal(file_kind_of(&cases[i].mmap), cases[i].kind);
}

static void a_description_rebuilds_the_machine(UNUSED void **state)
{
	AUTO(machine_free) struct machine *copy = NULL;
	AUTO(tool_destroy) struct tool *chain = tracker_of(&copy);

	feed_mmap(&feed, (struct mmap_fields){ .pid = UINT32_MAX,
					       .start = 9 * PAGE,
					       .cpumode = PERF_RECORD_MISC_KERNEL,
					       .path = "[kernel.kallsyms]_text" });
	feed_entry(&feed, "/app", sandbox_id("aa"));
	feed_comm(&feed, 1, 1, "app", true);
	map(1, PAGE, "/app");
	feed_fork(&feed, 1, 1, 2);
	feed_comm(&feed, 1, 2, "worker", false);
	feed_fork(&feed, 1, 3, 3);
	feed_exit(&feed, 3, 3);
	expect_success(machine_describe(machine, feed.event,
					&(struct sample_id){ .time = UINT64_C(1) << 40 }, chain));

	assert_string_equal(machine_find_thread(copy, 2)->comm, "worker");
	assert_string_equal(build_id_text(&find(copy, 1, USER, PAGE)->file->id).text, "aa");
	assert_string_equal(
		find(copy, 1, PERF_RECORD_MISC_KERNEL, 9 * PAGE)->file->reference_symbol, "_text");
	assert_null(machine_find_process(copy, 3));
}

#define machine_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		machine_test(random_remaps_agree_with_a_page_table),
		machine_test(a_fork_copies_and_a_thread_shares),
		machine_test(remaps_leave_earlier_forks_as_they_were),
		machine_test(code_copied_to_anonymous_memory_keeps_its_file),
		machine_test(an_exec_starts_afresh_and_a_rename_does_not),
		machine_test(a_reused_pid_has_nothing_of_the_last_holder),
		machine_test(a_storm_of_processes_is_forgotten),
		machine_test(each_inode_at_a_path_is_a_file_of_its_own),
		machine_test(an_entry_may_come_before_or_after_its_mapping),
		machine_test(mappings_are_told_apart_by_kind),
		machine_test(a_description_rebuilds_the_machine),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
