#include "sandbox.h"

#include <elf.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "feed.h"
#include "perfdata/feature.h"
#include "tool/buildid.h"
#include "tool/track.h"

#define PAGE UINT64_C(4096)
#define USER PERF_RECORD_MISC_USER
#define GUEST PERF_RECORD_MISC_GUEST_USER
/* Above any pid_max, so no process of this machine is looked at. */
#define PID 5000000

static const enum buildid_style styles[] = { BUILDID_LAZY, BUILDID_ALL, BUILDID_MMAP2,
					     BUILDID_MMAP2_ALL };

/* A run of the tool, and what a reader of its output sees. */
static struct {
	struct feed feed;
	struct machine *machine, *reader;
	struct locator *locator;
	struct tool sink;
	struct buffer records; /* "mmap(NAME=ID) entry(NAME=ID)" */
	struct buffer hits;    /* "NAME=ID" at each sample's ip, as of that sample */
	struct buffer messages;
} run;

static void note(struct buffer *out, const char *format_start, const char *path,
		 const struct build_id *id, const char *end)
{
	const char *slash = strrchr(path, '/');

	buffer_printf(out, "%s%s%s=%s%s", out->size ? " " : "", format_start,
		      slash ? slash + 1 : path, build_id_text(id).text, end);
}

static struct error *observe(UNUSED struct tool *self, const struct record *rec)
{
	struct mmap_fields mmap;
	struct build_id_entry entry;
	struct sample sample;

	if (rec->type == PERF_RECORD_MMAP2) {
		TRY(mmap_parse(rec, &mmap));
		note(&run.records, "mmap(", mmap.path, &mmap.id, ")");
	} else if (rec->type == RECORD_BUILD_ID) {
		TRY(build_id_entry_parse(rec, &entry));
		note(&run.records, "entry(", entry.path, &entry.id, ")");
	} else if (rec->type == PERF_RECORD_SAMPLE) {
		TRY(sample_parse(rec, &sample));

		const struct mapping *mapping = machine_find_mapping_of(
			run.reader, machine_find_process(run.reader, sample.who.pid),
			sample.who.pid, record_cpumode(rec), sample.ip);
		if (mapping)
			note(&run.hits, "", mapping->file->path, &mapping->file->id, "");
	}
	return machine_update(run.reader, rec);
}

static struct error *finished(UNUSED struct tool *self)
{
	return NULL;
}

static void stay(UNUSED struct tool *self)
{
}

static void keep_message(UNUSED void *context, UNUSED enum log_level level, const char *message)
{
	buffer_printf(&run.messages, "%s\n", message);
}

static void end_run(void)
{
	feed_release(&run.feed);
	locator_free(run.locator);
	machine_free(run.machine);
	machine_free(run.reader);
	buffer_release(&run.records);
	buffer_release(&run.hits);
	buffer_release(&run.messages);
	memset(&run, 0, sizeof(run));
}

static void begin_run_with(struct buildid_options options, uint64_t fields, const char *symfs)
{
	static const struct log log = { .emit = keep_message };
	struct tool *chain = &run.sink;

	options.log = &log;
	end_run();
	run.sink = (struct tool){ observe, finished, stay, NULL };
	expect_success(machine_new(&run.machine));
	expect_success(machine_new(&run.reader));
	expect_success(locator_new(&(struct locator_options){ .symfs = symfs, .log = &log },
				   &run.locator));
	expect_success(buildid_tool_push(&chain, run.machine, run.locator, &options));
	expect_success(track_tool_push(&chain, run.machine));
	feed_begin(&run.feed, chain, fields);
}

static void begin_run(enum buildid_style style, uint64_t fields, const char *known,
		      const char *symfs)
{
	begin_run_with((struct buildid_options){ .style = style, .known_ids = known }, fields,
		       symfs);
}

static void expect_message(const char *part)
{
	if (!run.messages.size)
		expect_success(run.feed.chain->finish(run.feed.chain));
	if (!strstr(buffer_string(&run.messages), part))
		fail_msg("no '%s' in: %s", part, buffer_string(&run.messages));
}

static struct mmap_fields mapping_of(uint32_t pid, uint64_t start, const char *path)
{
	struct stat status = { 0 };

	stat(path, &status);
	return (struct mmap_fields){
		.pid = pid,
		.start = start,
		.file_offset = SANDBOX_CODE_OFFSET,
		.path = sandbox_path(path),
		.inode = { major(status.st_dev), minor(status.st_dev), status.st_ino, 0 },
	};
}

static void map(uint32_t pid, uint64_t start, const char *path)
{
	feed_mmap(&run.feed, mapping_of(pid, start, path));
}

static void hit(uint32_t pid, uint64_t ip)
{
	feed_sample(&run.feed, pid, USER, ip, NULL, 0);
}

static void recorded_here(void)
{
	struct utsname host;

	uname(&host);
	feed_feature(&run.feed, FEATURE_HOSTNAME, host.nodename);
}

static int set_up(void **state)
{
	int result = sandbox_enter(state);

	sandbox_write_program("a", "aaaa");
	sandbox_write_program("b", "bbbb");
	return result;
}

static int tear_down(void **state)
{
	end_run();
	return sandbox_leave(state);
}

static void each_style_says_each_thing_once(UNUSED void **state)
{
	static const char *const expected[] = {
		"mmap(a=) mmap(b=) mmap(anon=) entry(a=aaaa)",
		"entry(a=aaaa) mmap(a=) entry(b=bbbb) mmap(b=) mmap(anon=)",
		"mmap(anon=) mmap(a=aaaa)",
		"mmap(a=aaaa) mmap(b=bbbb) mmap(anon=)",
	};

	for (size_t i = 0; i < COUNT_OF(styles); i++) {
		begin_run(styles[i], 0, NULL, NULL);
		map(PID, PAGE, "a");
		map(PID, 2 * PAGE, "b");
		feed_mmap(&run.feed,
			  (struct mmap_fields){ .pid = PID, .start = 3 * PAGE, .path = "//anon" });
		hit(PID, PAGE);
		hit(PID, 3 * PAGE);
		feed_comm(&run.feed, PID, PID, "renamed", false);
		hit(PID, PAGE + 1);
		hit(PID, 9 * PAGE);
		assert_string_equal(buffer_string(&run.records), expected[i]);
	}
}

static void begin_dropping_run(void)
{
	begin_run_with(
		(struct buildid_options){ .style = BUILDID_LAZY, .drops_unused_mappings = true },
		PERF_SAMPLE_CALLCHAIN, NULL);
	sandbox_write_program("program", "cccc");
	map(PID, 8 * PAGE, "program");
}

static void a_mapping_is_dropped_only_where_no_reader_needs_it(UNUSED void **state)
{
	begin_dropping_run();
	map(PID, PAGE, "a");
	map(PID, 2 * PAGE, "b");
	map(PID, 3 * PAGE, "jit-1.dump");
	feed_fork(&run.feed, PID, PID + 1, PID + 1);
	run.feed.time = 100;
	hit(PID, PAGE);
	feed_comm(&run.feed, PID, PID, "renamed", false);
	hit(PID, PAGE);
	assert_string_equal(buffer_string(&run.records),
			    "mmap(program=) mmap(jit-1.dump=) entry(a=aaaa) mmap(a=)");

	/* A child that was forked before the hit, and a sample that readers sort ahead of it. */
	buffer_clear(&run.records);
	hit(PID + 1, PAGE);
	hit(PID, PAGE);
	run.feed.time = 50;
	hit(PID, PAGE);
	assert_string_equal(buffer_string(&run.records), "mmap(a=) mmap(a=)");
	assert_string_equal(buffer_string(&run.hits), "a=aaaa a=aaaa a=aaaa a=aaaa a=aaaa");
}

/* Memory of no file is a copy where the program was, and a JIT's where a library was. */
static void a_library_that_is_hit_first_is_not_taken_for_the_program(UNUSED void **state)
{
	begin_dropping_run();
	map(PID, PAGE, "a");
	for (int round = 0; round < 2; round++) {
		for (uint64_t start = PAGE; start <= 8 * PAGE; start *= 8) {
			hit(PID, start);
			feed_mmap(&run.feed, (struct mmap_fields){ .pid = PID,
								   .start = start,
								   .path = "//anon" });
		}
	}
	assert_string_equal(buffer_string(&run.hits), "a=aaaa program=cccc anon= program=cccc");
}

static void forks_execs_and_remaps_are_followed(UNUSED void **state)
{
	for (size_t i = 0; i < COUNT_OF(styles); i++) {
		struct mmap_fields wide = mapping_of(PID, PAGE, "a");

		wide.size = 3 * PAGE;
		begin_run(styles[i], 0, NULL, NULL);
		feed_mmap(&run.feed, wide);
		feed_fork(&run.feed, PID, PID + 1, PID + 1);
		hit(PID + 1, 2 * PAGE);
		hit(PID, 2 * PAGE);
		map(PID, 2 * PAGE, "b");
		hit(PID, 2 * PAGE);
		hit(PID, 3 * PAGE);
		hit(PID + 1, 2 * PAGE);
		feed_comm(&run.feed, PID + 1, PID + 1, "b", true);
		map(PID + 1, 2 * PAGE, "b");
		hit(PID + 1, 2 * PAGE);
		assert_string_equal(buffer_string(&run.hits),
				    "a=aaaa a=aaaa b=bbbb a=aaaa a=aaaa b=bbbb");
	}
}

static void a_callchain_hits_by_its_markers(UNUSED void **state)
{
	const uint64_t callchain[] = {
		PERF_CONTEXT_KERNEL, PAGE,    PERF_CONTEXT_GUEST, PERF_CONTEXT_GUEST_USER, PAGE,
		PERF_CONTEXT_USER,   2 * PAGE
	};

	begin_run(BUILDID_LAZY, PERF_SAMPLE_CALLCHAIN, NULL, NULL);
	map(PID, PAGE, "a");
	map(PID, 2 * PAGE, "b");
	feed_sample(&run.feed, PID, PERF_RECORD_MISC_KERNEL, PAGE, callchain, COUNT_OF(callchain));
	assert_string_equal(buffer_string(&run.records), "mmap(a=) mmap(b=) entry(b=bbbb)");
}

static void a_guest_does_not_get_the_id_of_the_hosts_file(UNUSED void **state)
{
	for (size_t i = 0; i < COUNT_OF(styles); i++) {
		struct mmap_fields guest = mapping_of(PID, PAGE, "a");

		guest.cpumode = GUEST;
		begin_run(styles[i], 0, NULL, NULL);
		map(PID, PAGE, "a");
		feed_mmap(&run.feed, guest);
		hit(PID, PAGE);
		feed_sample(&run.feed, PID, GUEST, PAGE, NULL, 0);
		assert_string_equal(buffer_string(&run.hits), "a=aaaa a=");
		expect_message("it is a guest's file");
	}
}

static void two_files_at_one_path_keep_their_own_ids(UNUSED void **state)
{
	for (size_t i = 0; i < COUNT_OF(styles); i++) {
		sandbox_write_program("app", "1111");
		sandbox_write_program("next", "2222");
		begin_run(styles[i], 0, NULL, NULL);
		recorded_here();
		map(PID, PAGE, "app");
		hit(PID, PAGE);
		assert_int_equal(rename("next", "app"), 0);
		map(PID + 1, PAGE, "app");
		hit(PID + 1, PAGE);
		map(PID + 2, PAGE, "app");
		hit(PID + 2, PAGE);
		hit(PID, PAGE);
		assert_string_equal(buffer_string(&run.hits),
				    "app=1111 app=2222 app=2222 app=1111");
	}
}

static void a_replaced_file_gets_no_id_whichever_is_hit_first(UNUSED void **state)
{
	for (size_t i = 0; i < 2 * COUNT_OF(styles); i++) {
		struct mmap_fields old = mapping_of(PID, PAGE, "a");

		old.inode.number += 1000;
		begin_run(styles[i / 2], 0, NULL, NULL);
		recorded_here();
		for (size_t turn = i; turn < i + 2; turn++) {
			feed_mmap(&run.feed, turn % 2 ? old : mapping_of(PID, PAGE, "a"));
			hit(PID, PAGE);
		}
		assert_string_equal(buffer_string(&run.hits), i % 2   ? "a= a=aaaa"
							      : i < 4 ? "a=aaaa a (other)="
								      : "a=aaaa a=");
		expect_message("/a: another file has its path now");
	}
}

static void a_deleted_file_keeps_its_own_id_and_loses_its_suffix(UNUSED void **state)
{
	for (size_t i = 0; i < COUNT_OF(styles); i++) {
		begin_run(styles[i], 0, NULL, NULL);
		feed_entry(&run.feed, "/app (deleted)", sandbox_id("1111"));
		feed_entry(&run.feed, "/app", sandbox_id("2222"));
		feed_mmap(&run.feed, (struct mmap_fields){ .pid = PID,
							   .path = "/app (deleted)",
							   .inode.number = 1 });
		hit(PID, 0);
		feed_mmap(&run.feed,
			  (struct mmap_fields){ .pid = PID, .path = "/app", .inode.number = 2 });
		hit(PID, 0);
		assert_string_equal(buffer_string(&run.hits), "app=1111 app=2222");
		assert_null(strstr(buffer_string(&run.records), "mmap(app (deleted)"));
	}
}

static void a_file_first_hit_after_its_successor_is_told_then(UNUSED void **state)
{
	begin_run(BUILDID_LAZY, 0, NULL, NULL);
	recorded_here();
	map(PID, PAGE, "a");
	assert_int_equal(rename("b", "a"), 0);
	map(PID + 1, PAGE, "a");
	hit(PID + 1, PAGE);
	hit(PID, PAGE);
	assert_string_equal(buffer_string(&run.hits), "a=bbbb a (other)=");
}

static void made_up_inodes_prove_nothing(UNUSED void **state)
{
	struct mmap_fields made_up = mapping_of(PID, PAGE, "a");

	made_up.inode.number = 1;
	made_up.file_offset = 0;
	made_up.size = 1 << 30;
	begin_run(BUILDID_LAZY, 0, NULL, NULL);
	feed_mmap(&run.feed, made_up);
	hit(PID, PAGE);
	assert_string_equal(buffer_string(&run.hits), "a=aaaa");
}

static void a_file_of_another_machine_must_fit(UNUSED void **state)
{
	struct mmap_fields fits = mapping_of(PID, PAGE, "a");
	struct mmap_fields larger = mapping_of(PID, 2 * PAGE, "b");

	fits.inode = larger.inode = (struct inode_id){ 259, 7, 1234, 5678 };
	larger.size = 3 * PAGE;
	begin_run(BUILDID_MMAP2_ALL, 0, NULL, NULL);
	feed_feature(&run.feed, FEATURE_HOSTNAME, "some-other-machine");
	feed_mmap(&run.feed, fits);
	feed_mmap(&run.feed, larger);
	assert_string_equal(buffer_string(&run.records), "mmap(a=aaaa) mmap(b=)");

	begin_run(BUILDID_MMAP2_ALL, 0, NULL, NULL);
	feed_feature(&run.feed, FEATURE_OSRELEASE, "3.4.0");
	feed_mmap(&run.feed, fits);
	expect_message("/a: it was recorded on another system");

	begin_run(BUILDID_MMAP2_ALL, 0, NULL, NULL);
	feed_mmap(&run.feed, (struct mmap_fields){ .cpumode = PERF_RECORD_MISC_KERNEL,
						   .path = "/lib/modules/3.4.0/ext4.ko" });
	feed_mmap(&run.feed, fits);
	expect_message("/a: it was recorded on another system");

	begin_run(BUILDID_MMAP2_ALL, 0, NULL, NULL);
	feed_feature(&run.feed, FEATURE_ARCH, "aarch64");
	feed_mmap(&run.feed, fits);
	expect_message("/a: the file here is for another processor");
}

static void the_input_wins_over_the_user_and_the_user_over_the_disk(UNUSED void **state)
{
	AUTO_BUFFER struct buffer known = { 0 };

	buffer_printf(&known, "1111 %s,2222 %s,3333 /typo", sandbox_path("a"), sandbox_path("b"));
	for (size_t i = 0; i < COUNT_OF(styles); i++) {
		begin_run(styles[i], 0, buffer_string(&known), NULL);
		feed_entry(&run.feed, sandbox_path("a"), sandbox_id("9999"));
		map(PID, PAGE, "a");
		map(PID, 2 * PAGE, "b");
		hit(PID, PAGE);
		hit(PID, 2 * PAGE);
		assert_string_equal(buffer_string(&run.hits), "a=9999 b=2222");
		expect_success(run.feed.chain->finish(run.feed.chain));
		expect_message("keeps the build id 9999");
		expect_message("1 file got a build id, 1 already had one");
		expect_message("names /typo, which the recording does not map");
	}
	assert_int_equal(access(".debug", F_OK), -1); /* no file here has those ids */
}

static void a_known_id_may_name_its_file_by_a_link(UNUSED void **state)
{
	assert_int_equal(symlink("a", "link"), 0);
	begin_run(BUILDID_MMAP2_ALL, 0, "1111 ./link", NULL);
	map(PID, PAGE, "a");
	assert_string_equal(buffer_string(&run.records), "mmap(a=1111)");
	expect_message("1 file got a build id\n");
	assert_null(strstr(buffer_string(&run.messages), "does not map"));

	begin_run(BUILDID_LAZY, 0, " ", NULL);
	expect_message("has no entries");
}

static void symfs_replaces_this_machines_files(UNUSED void **state)
{
	sandbox_write_program("root/usr/bin/app", "5555");
	assert_int_equal(symlink("usr/bin", "root/bin") | symlink(sandbox_path("b"), "root/out"),
			 0);
	begin_run(BUILDID_MMAP2_ALL, 0, NULL, "root");
	feed_mmap(&run.feed, (struct mmap_fields){ .pid = PID, .path = "/bin/app" });
	feed_mmap(&run.feed, (struct mmap_fields){ .pid = PID, .path = "/out" });
	map(PID, PAGE, "a");
	assert_string_equal(buffer_string(&run.records), "mmap(app=5555) mmap(out=) mmap(a=)");
}

static void map_module(const char *path)
{
	feed_mmap(&run.feed, (struct mmap_fields){ .pid = UINT32_MAX,
						   .cpumode = PERF_RECORD_MISC_KERNEL,
						   .path = path });
}

static void a_module_has_the_id_that_is_loaded_or_else_its_files(UNUSED void **state)
{
	static const struct {
		Elf64_Nhdr header;
		char bytes[8];
	} loaded = { { sizeof("GNU"), 4, NT_GNU_BUILD_ID }, "GNU\0\x12\x34\x56\x78" };

	sandbox_write_program("root/lib/modules/3.4.0/old.ko", "5555");
	begin_run(BUILDID_MMAP2_ALL, 0, NULL, "root");
	map_module("/lib/modules/3.4.0/old.ko");
	assert_string_equal(buffer_string(&run.records), "mmap(old.ko=5555)");

	sandbox_write("modules/dm_mod/notes/.note.gnu.build-id", &loaded, sizeof(loaded));
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
	    mount("modules", "/sys/module", NULL, MS_BIND, NULL) < 0)
		skip(); /* not root */
	begin_run(BUILDID_MMAP2_ALL, 0, NULL, NULL);
	recorded_here();
	map_module("[dm_mod]");
	map_module("/opt/dm-mod.ko.xz");
	map_module("[unloaded]");
	assert_int_equal(umount("/sys/module"), 0);
	assert_string_equal(
		buffer_string(&run.records),
		"mmap([dm_mod]=12345678) mmap(dm-mod.ko.xz=12345678) mmap([unloaded]=)");
}

static void a_file_with_no_id_is_named_with_the_cause(UNUSED void **state)
{
	static const char *const causes[][2] = {
		{ "none", "/none: it was linked without a build id" },
		{ "zeros", "/zeros: it was linked without a build id" },
		{ "text", "/text: not an ELF file" },
		{ "fifo", "/fifo: not a regular file" },
		{ "absent", "/absent: no such file" },
	};

	sandbox_write_program("none", "");
	sandbox_write_program("zeros", "00000000");
	sandbox_write_text("text", "#!/bin/sh\n");
	assert_int_equal(mkfifo("fifo", 0600), 0);
	begin_run(BUILDID_ALL, 0, NULL, NULL);
	for (size_t i = 0; i < COUNT_OF(causes); i++)
		map(PID, PAGE, causes[i][0]);
	for (size_t i = 0; i < COUNT_OF(causes); i++)
		expect_message(causes[i][1]);
	assert_null(strstr(buffer_string(&run.records), "entry"));
}

static void mappings_that_a_stack_dump_may_need_are_kept(UNUSED void **state)
{
	begin_run(BUILDID_LAZY, PERF_SAMPLE_STACK_USER, NULL, NULL);
	map(PID, PAGE, "a");
	assert_string_equal(buffer_string(&run.records), "entry(a=aaaa) mmap(a=)");

	begin_run(BUILDID_MMAP2, PERF_SAMPLE_STACK_USER, NULL, NULL);
	map(PID, PAGE, "a");
	assert_string_equal(buffer_string(&run.records), "mmap(a=aaaa)");
}

#define tool_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		tool_test(each_style_says_each_thing_once),
		tool_test(a_mapping_is_dropped_only_where_no_reader_needs_it),
		tool_test(a_library_that_is_hit_first_is_not_taken_for_the_program),
		tool_test(forks_execs_and_remaps_are_followed),
		tool_test(a_callchain_hits_by_its_markers),
		tool_test(a_guest_does_not_get_the_id_of_the_hosts_file),
		tool_test(two_files_at_one_path_keep_their_own_ids),
		tool_test(a_replaced_file_gets_no_id_whichever_is_hit_first),
		tool_test(a_deleted_file_keeps_its_own_id_and_loses_its_suffix),
		tool_test(a_file_first_hit_after_its_successor_is_told_then),
		tool_test(made_up_inodes_prove_nothing),
		tool_test(a_file_of_another_machine_must_fit),
		tool_test(the_input_wins_over_the_user_and_the_user_over_the_disk),
		tool_test(a_known_id_may_name_its_file_by_a_link),
		tool_test(symfs_replaces_this_machines_files),
		tool_test(a_module_has_the_id_that_is_loaded_or_else_its_files),
		tool_test(a_file_with_no_id_is_named_with_the_cause),
		tool_test(mappings_that_a_stack_dump_may_need_are_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
