#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/io.h"
#include "perfdata/feature.h"
#include "perfdata/layout.h"
#include "perfdata/limits.h"
#include "tape.h"

#define SEEDS 24

/* While set, it looks at the file in the middle of each write and after it, as a kill would. */
static void (*at_each_write)(int fd);

ssize_t pwrite(int fd, const void *buf, size_t nbytes, off_t offset)
{
	size_t part = at_each_write && nbytes > FILE_HEADER_SIZE ? nbytes / 2 + 1 : nbytes;
	ssize_t done = syscall(SYS_pwrite64, fd, buf, part, offset);

	if (at_each_write)
		at_each_write(fd);
	return done;
}

static void assert_same_events(const struct tape *a, const struct tape *b)
{
	assert_int_equal(a->events.count, b->events.count);
	for (size_t i = 0; i < a->events.count; i++) {
		const struct event *x = a->events.items[i], *y = b->events.items[i];

		assert_memory_equal(&x->attr, &y->attr, sizeof(x->attr));
		assert_non_null(y->name);
		assert_string_equal(x->name, y->name);
		assert_int_equal(x->id_count, y->id_count);
		assert_memory_equal(x->ids, y->ids, x->id_count * sizeof(*x->ids));
	}
}

static void assert_is_start_of(const struct tape *part, const struct tape *whole)
{
	assert_same_events(whole, part);
	assert_true(part->records.count <= whole->records.count);
	for (size_t i = 0; i < part->records.count; i++)
		assert_same_record(&part->records.items[i], &whole->records.items[i]);
}

static void assert_same_features(const struct tape *written, const struct tape *read)
{
	size_t count = 0;

	for (size_t i = 0; i < read->features.count; i++)
		if (feature_number(&read->features.items[i]) != FEATURE_AUXTRACE)
			assert_same_record(&written->features.items[count++],
					   &read->features.items[i]);
	assert_int_equal(count, written->features.count);
	assert_true(read->build_ids.count > 0);
	assert_same_record(written->build_ids.items, read->build_ids.items);
}

static void write_then_read_is_the_identity(UNUSED void **state)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		AUTO_TAPE struct tape tape = { 0 };

		tape_make_up(&tape, seed, 1 + seed % 7 * 2);
		for (unsigned mode = 0; mode < 8; mode++) {
			AUTO_TAPE struct tape back = { 0 };
			AUTO_CLOSE int fd = tape_write(
				&tape, (struct writer_options){ .pipe_mode = mode & 1,
								.zstd_level = mode & 2 ? 1 : 0,
								.live = mode & 4 });

			assert_no_error(tape_read(&back, fd, (struct reader_options){ 0 }));
			assert_int_equal(back.records.count, tape.records.count);
			assert_is_start_of(&back, &tape);
			assert_same_features(&tape, &back);
		}
	}
}

static void the_index_of_trace_records_points_at_them(UNUSED void **state)
{
	AUTO_TAPE struct tape tape = { 0 };
	AUTO_TAPE struct tape back = { 0 };
	struct cursor index = { 0 };

	tape_make_up(&tape, 1, 100);

	AUTO_CLOSE int fd = tape_write(&tape, (struct writer_options){ .zstd_level = 1 });
	assert_no_error(tape_read(&back, fd, (struct reader_options){ 0 }));
	ARRAY_FOR_EACH(feature, back.features)
		if (feature_number(feature) == FEATURE_AUXTRACE)
			index = cursor_over(feature->payload, feature->payload_size, false);
	assert_true(cursor_u64(&index) > 1);
	ARRAY_FOR_EACH(rec, back.records) {
		if (rec->type != RECORD_AUXTRACE)
			continue;
		assert_int_equal(cursor_u64(&index), rec->offset);
		assert_int_equal(cursor_u64(&index), rec->size);
	}
	assert_true(!index.overrun && !cursor_left(&index));
}

static void an_event_that_comes_late_is_kept(UNUSED void **state)
{
	for (int pipe_mode = 0; pipe_mode < 2; pipe_mode++) {
		AUTO_TAPE struct tape tape = { 0 };
		AUTO_TAPE struct tape back = { 0 };
		AUTO_CLOSE int fd = memfd_create("late", MFD_CLOEXEC);
		AUTO(event_free) struct event *late = NULL;
		AUTO(tool_destroy) struct tool *writer = NULL;

		tape_make_up(&tape, 0, 1);
		assert_no_error(event_new(&tape.events.items[0]->attr, "late", (uint64_t[]){ 9999 },
					  1, tape.events.count, &late));
		assert_no_error(writer_new(
			&(struct writer_options){ .fd = fd, .pipe_mode = pipe_mode }, &writer));
		assert_no_error(tape_play(&tape, writer));

		struct record rec = event_record(late);
		tape_add(&tape, &rec);
		assert_no_error(writer->record(writer, &rec));
		assert_no_error(writer->finish(writer));
		assert_no_error(tape_read(&back, fd, (struct reader_options){ 0 }));
		assert_same_events(&tape, &back);
	}
}

/* The recorder writes no records with payloads. */
static void make_up_live(struct tape *tape, size_t rounds)
{
	size_t kept = 0;

	tape_make_up(tape, 2, rounds);
	ARRAY_FOR_EACH(rec, tape->records) {
		if (rec->type == RECORD_AUXTRACE)
			free((void *)rec->data);
		else
			tape->records.items[kept++] = *rec;
	}
	tape->records.count = kept;
}

static struct {
	struct tape tape;
	size_t records_seen;
	bool has_header;
} killed;

static void look_as_after_a_kill(int fd)
{
	AUTO_TAPE struct tape back = { 0 };
	AUTO(error_free) struct error *err = tape_read(&back, fd, (struct reader_options){ 0 });

	killed.has_header |= !err;
	if (!killed.has_header)
		return;
	assert_no_error(TAKE(err));
	assert_is_start_of(&back, &killed.tape);
	assert_true(back.records.count >= killed.records_seen);
	assert_true(back.build_ids.count || !back.records.count);
	killed.records_seen = back.records.count;
}

static void a_live_file_is_whole_at_every_instant(UNUSED void **state)
{
	make_up_live(&killed.tape, 3);
	for (int level = 0; level < 2; level++) {
		killed.records_seen = 0;
		killed.has_header = false;
		at_each_write = look_as_after_a_kill;
		close(tape_write(&killed.tape,
				 (struct writer_options){ .live = true, .zstd_level = level }));
		at_each_write = NULL;
		assert_int_equal(killed.records_seen, killed.tape.records.count);
	}
	tape_release(&killed.tape);
}

static void write_until_full(const struct tape *tape, int fd, int level, rlim_t room)
{
	AUTO(tool_destroy) struct tool *writer = NULL;
	struct rlimit usual;

	assert_no_error(writer_new(
		&(struct writer_options){
			.fd = fd, .name = "full", .live = true, .zstd_level = level },
		&writer));
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ room, usual.rlim_max });

	struct error *first = tape_play(tape, writer), *second = writer->finish(writer);
	setrlimit(RLIMIT_FSIZE, &usual);
	assert_error_says(first, "full: cannot write: File too large");
	assert_error_says(second, "full: cannot go on");
}

static void a_live_file_keeps_what_fits_on_a_full_disk(UNUSED void **state)
{
	AUTO_TAPE struct tape tape = { 0 };

	signal(SIGXFSZ, SIG_IGN);
	make_up_live(&tape, 60);
	for (rlim_t room = 4000; room < 40000; room += 997) {
		AUTO_TAPE struct tape back = { 0 };
		AUTO_CLOSE int fd = memfd_create("full", MFD_CLOEXEC);
		bool compressed = room % 2;

		write_until_full(&tape, fd, compressed, room);
		assert_no_error(tape_read(&back, fd, (struct reader_options){ 0 }));
		assert_is_start_of(&back, &tape);
		assert_same_features(&tape, &back);
		assert_true(compressed || (rlim_t)lseek(fd, 0, SEEK_END) > room - 400);
	}
}

static void count_warning(void *count, UNUSED enum log_level level, const char *message)
{
	assert_non_null(strstr(message, "cut short at byte"));
	++*(int *)count;
}

static void a_cut_file_fails_or_is_read_to_its_last_whole_record(UNUSED void **state)
{
	AUTO_TAPE struct tape tape = { 0 };

	make_up_live(&tape, 2);

	AUTO_CLOSE int fd = tape_write(&tape, (struct writer_options){ 0 });
	for (off_t size = lseek(fd, 0, SEEK_END) - 1; size > 1000; size -= 211) {
		AUTO_TAPE struct tape refused = { 0 };
		AUTO_TAPE struct tape back = { 0 };
		char place[64];
		int warnings = 0;
		struct log log = { count_warning, &warnings };

		assert_int_equal(ftruncate(fd, size), 0);
		snprintf(place, sizeof(place), "tape: cut short at byte %lld", (long long)size);
		assert_error_says(tape_read(&refused, fd, (struct reader_options){ 0 }), place);
		assert_no_error(tape_read(
			&back, fd, (struct reader_options){ .log = &log, .accept_cut = true }));
		assert_int_equal(warnings, 1);

		size_t count = back.records.count;
		const struct record *last = &back.records.items[count - 1];
		assert_same_record(last, &tape.records.items[count - 1]);
		assert_true(count == tape.records.count ||
			    last->offset + last->size + tape.records.items[count].size >
				    (uint64_t)size);
	}
}

/* Overwrites a word of a good file. */
static void assert_refused(uint64_t offset, uint64_t word, const char *message)
{
	AUTO_TAPE struct tape tape = { 0 };
	AUTO_TAPE struct tape back = { 0 };

	make_up_live(&tape, 1);

	AUTO_CLOSE int fd = tape_write(&tape, (struct writer_options){ 0 });
	assert_no_error(pwrite_all(fd, &word, sizeof(word), offset));
	assert_error_says(tape_read(&back, fd, (struct reader_options){ 0 }), message);
}

static void damage_is_named_with_its_place(UNUSED void **state)
{
	AUTO_TAPE struct tape tape = { 0 };
	uint64_t header[9];
	char message[80];

	make_up_live(&tape, 1);

	AUTO_CLOSE int fd = tape_write(&tape, (struct writer_options){ 0 });
	assert_int_equal(pread(fd, header, sizeof(header), 0), sizeof(header));

	uint64_t attr_size = header[2], attrs = header[3], data = header[5];
	assert_refused(0, 0, "at byte 0: not a perf.data");
	assert_refused(8, 17, "at byte 8: a header cannot have 17 bytes");
	assert_refused(16, 1 << 20, "at byte 16: an event cannot take");
	assert_refused(32, attr_size << 20, "at byte 32: there are more events than the limit");
	assert_refused(40, UINT64_MAX, "at byte 40");
	assert_refused(48, 0, "at byte 48: the records' size is 0");
	assert_refused(attrs + attr_size - 8, UINT64_C(1) << 40, "more ids than the limit");
	snprintf(message, sizeof(message), "tape: at byte %llu: damaged", (unsigned long long)data);
	assert_refused(data, PERF_RECORD_SAMPLE, message);
	assert_refused(data, UINT64_C(8) << 48 | UINT32_MAX, message);
	assert_refused(data, UINT64_C(8) << 48 | PERF_RECORD_SAMPLE, "a sample is too short");
	assert_refused(data, UINT64_C(16) << 48 | RECORD_COMPRESSED, "cannot unpack");
	assert_refused(data + header[6] + 8, UINT64_MAX, "a feature section lies past the end");
}

/* Follows a good pipe with one more record, `count` times. */
static void assert_pipe_refused(struct buffer *record, size_t count, const char *message)
{
	AUTO_TAPE struct tape tape = { 0 };
	AUTO_TAPE struct tape back = { 0 };
	struct record rec;

	make_up_live(&tape, 1);
	assert_no_error(record_end(record, NULL, 0, &rec));

	AUTO_CLOSE int fd = tape_write(&tape, (struct writer_options){ .pipe_mode = true });
	while (count--)
		assert_no_error(write_all(fd, rec.data, rec.size));
	assert_error_says(tape_read(&back, fd, (struct reader_options){ 0 }), message);
}

static void begin_attr_record(struct buffer *record, uint32_t attr_size, size_t ids)
{
	record_begin(record, false, RECORD_ATTR, 0);
	buffer_u32(record, 0);
	buffer_u32(record, attr_size);
	buffer_zeros(record, attr_size - 8 + ids * 8);
}

static void a_pipe_past_a_limit_is_refused(UNUSED void **state)
{
	static const uint8_t large_window[] = { 0x28, 0xb5, 0x2f, 0xfd, 0, 18 << 3 };
	static const uint8_t nested[] = {
		0x28, 0xb5, 0x2f, 0xfd, 0, 0, 8 << 3, 0, 0, RECORD_COMPRESSED, 0, 0, 0, 0, 0, 8, 0
	};
	AUTO_BUFFER struct buffer record = { 0 };

	begin_attr_record(&record, 64, 0);
	assert_pipe_refused(&record, LIMIT_EVENTS, "more events than the limit");
	begin_attr_record(&record, 64, 8000);
	assert_pipe_refused(&record, LIMIT_EVENT_IDS / 8000 + 1, "more ids than the limit");
	begin_attr_record(&record, EVENT_MAX_ATTR_SIZE + 8, 0);
	assert_pipe_refused(&record, 1, "attr has 4104 bytes");

	record_begin(&record, false, RECORD_AUXTRACE, 0);
	buffer_u64(&record, LIMIT_PAYLOAD_BYTES + 1);
	assert_pipe_refused(&record, 1, "payload passes the limit of 512");
	record_begin(&record, false, RECORD_FEATURE, 0);
	buffer_u64(&record, FEATURE_COUNT);
	buffer_u64(&record, 0);
	assert_pipe_refused(&record, 1, "no feature 256");

	record_begin(&record, false, RECORD_COMPRESSED, 0);
	buffer_put(&record, large_window, sizeof(large_window));
	assert_pipe_refused(&record, 1, "too much memory");
	record_begin(&record, false, RECORD_COMPRESSED, 0);
	buffer_put(&record, nested, sizeof(nested));
	assert_pipe_refused(&record, 1, "type 81 cannot be compressed");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(write_then_read_is_the_identity),
		cmocka_unit_test(the_index_of_trace_records_points_at_them),
		cmocka_unit_test(an_event_that_comes_late_is_kept),
		cmocka_unit_test(a_live_file_is_whole_at_every_instant),
		cmocka_unit_test(a_live_file_keeps_what_fits_on_a_full_disk),
		cmocka_unit_test(a_cut_file_fails_or_is_read_to_its_last_whole_record),
		cmocka_unit_test(damage_is_named_with_its_place),
		cmocka_unit_test(a_pipe_past_a_limit_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
