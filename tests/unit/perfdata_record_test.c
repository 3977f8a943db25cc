#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "perfdata/offcpu.h"
#include "tape.h"

#define TRIES 2000

static void assert_same_span(struct span read, struct span written, bool present)
{
	assert_int_equal(read.size, present ? written.size : 0);
	if (read.size)
		assert_memory_equal(read.data, written.data, read.size);
}

static void a_sample_of_any_layout_reads_as_it_was_built(UNUSED void **state)
{
	static const uint8_t bytes[] = "the bytes of every field that has any, and more";
	const uint64_t fields = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
				PERF_SAMPLE_ADDR | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN |
				PERF_SAMPLE_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
				PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK |
				PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
				PERF_SAMPLE_IDENTIFIER;
	unsigned short random[3] = { 0 };
	AUTO_BUFFER struct buffer scratch = { 0 };

	for (int i = 0; i < TRIES; i++) {
		uint64_t type = (uint64_t)nrand48(random) & fields;
		struct event event = { .attr = { .sample_type = type, .sample_regs_user = 0x107 },
				       .swap = i % 2 };
		struct sample read, built = { .who = { 1, 2, 3, 4, 5, 6 },
					      .ip = 7,
					      .period = 8,
					      .swap = event.swap,
					      .read = { bytes, 8 },
					      .callchain = { bytes + 1, 24 },
					      .raw = { bytes + 2, 12 },
					      .user_regs_abi = 2,
					      .user_regs = { bytes + 3, 32 },
					      .user_stack = { bytes + 4, 13 },
					      .rest = { bytes + 5, 16 } };
		struct record rec;

		assert_no_error(sample_build(&scratch, &event, 0, &built, &rec));
		assert_no_error(sample_parse(&rec, &read));
		assert_int_equal(read.ip, type & PERF_SAMPLE_IP ? 7 : 0);
		assert_int_equal(read.who.time, type & PERF_SAMPLE_TIME ? 3 : 0);
		assert_int_equal(read.who.tid, type & PERF_SAMPLE_TID ? 5 : UINT32_MAX);
		assert_int_equal(read.period, type & PERF_SAMPLE_PERIOD ? 8 : 0);
		assert_same_span(read.callchain, built.callchain, type & PERF_SAMPLE_CALLCHAIN);
		assert_same_span(read.raw, built.raw, type & PERF_SAMPLE_RAW);
		assert_same_span(read.user_regs, built.user_regs, type & PERF_SAMPLE_REGS_USER);
		assert_same_span(read.user_stack, built.user_stack, type & PERF_SAMPLE_STACK_USER);
		assert_same_span(read.rest, built.rest, true);

		rec.size -= built.rest.size + 1;
		if (type)
			assert_error_says(sample_parse(&rec, &read), "too short");
	}
}

/* These bytes are in users' files, and docs/format.md promises them. */
static void the_stack_is_found_after_simd_registers(UNUSED void **state)
{
	/* ABI 64 with SIMD, one register; two vectors of two words, one predicate; a stack. */
	static const uint64_t words[] = { 0, 6, 77, 2, 2, 1, 1, 1, 2, 3, 4, 5, 8, 99, 8 };
	const struct event event = { .attr = { .sample_type = PERF_SAMPLE_REGS_USER |
							      PERF_SAMPLE_STACK_USER,
					       .sample_regs_user = 1 } };
	struct record rec = { .type = PERF_RECORD_SAMPLE,
			      .size = sizeof(words),
			      .data = (const uint8_t *)words,
			      .event = &event };
	AUTO_BUFFER struct buffer scratch = { 0 };
	struct sample read;

	assert_no_error(sample_parse(&rec, &read));
	assert_int_equal(read.user_regs_abi, PERF_SAMPLE_REGS_ABI_64);
	assert_same_span(read.user_stack, (struct span){ (const uint8_t *)(words + 13), 8 }, true);
	assert_no_error(sample_build(&scratch, &event, 0, &read, &rec));
	assert_int_equal(rec.size, sizeof(words));
	assert_memory_equal(rec.data + 8, words + 1, sizeof(words) - 8);
}

static void a_wait_has_the_documented_bytes_and_may_grow(UNUSED void **state)
{
	static const uint8_t bytes[] = { 1, 1, 'o', 'c', 1,   1,   5, 0xac, 0x02, 11,
					 7, 9, 6,   1,	 'l', 'd', 0, 0,    0,	  0 };
	const struct wait_payload wait = { .state = WAIT_UNINTERRUPTIBLE,
					   .flags = WAIT_SAMPLED | WAIT_CLIPPED_END,
					   .begin_ns = 300,
					   .woken_ns = 310,
					   .runqueue_ns = 7,
					   .waker_id = 9,
					   .waker_kind = WAKER_TASK,
					   .waker_pid = 6,
					   .waker_tid = 7,
					   .waker_comm = "ld" };
	AUTO_BUFFER struct buffer raw = { 0 };
	struct wait_payload read;

	wait_payload_build(&raw, &wait);
	assert_int_equal(raw.size, sizeof(bytes));
	assert_memory_equal(raw.data, bytes, sizeof(bytes));

	raw.data[0] = 2;
	buffer_printf(&raw, "a later field");
	assert_true(wait_payload_parse(&(struct sample){ .raw = { raw.data, raw.size } }, &read));
	assert_int_equal(read.woken_ns, 310);
	assert_int_equal(read.waker_tid, 7);
	assert_string_equal(read.waker_comm, "ld");
	assert_false(wait_payload_parse(&(struct sample){ .raw = { raw.data, 15 } }, &read));
	assert_false(waker_payload_parse(&(struct sample){ .raw = { raw.data, raw.size } },
					 &(struct waker_payload){ 0 }));
}

static void sections_are_found_past_unknown_ones_and_without_the_padding(UNUSED void **state)
{
	static const uint8_t bytes[] = { 99, 1, 0, 2, 2, 'h', 'i' };
	AUTO_BUFFER struct buffer raw = { 0 }, sections = { 0 };
	struct waker_payload read;
	struct cursor section;

	section_append(&sections, 99, "", 1);
	section_append(&sections, SECTION_OBJECT, "hi", 2);
	assert_memory_equal(sections.data, bytes, sizeof(bytes));
	waker_payload_build(&raw, &(struct waker_payload){ 300, { bytes, sizeof(bytes) } });
	assert_true(waker_payload_parse(&(struct sample){ .raw = { raw.data, raw.size } }, &read));
	assert_int_equal(read.sections.size, sizeof(bytes));
	assert_true(section_find(read.sections, SECTION_OBJECT, &section));
	assert_int_equal(section.size, 2);
	assert_memory_equal(section.data, "hi", 2);
	assert_false(section_find(read.sections, SECTION_CALL, &section));
	assert_false(section_find((struct span){ bytes, 6 }, SECTION_OBJECT, &section));
}

static void a_note_has_the_documented_bytes(UNUSED void **state)
{
	static const uint8_t fields[] = { 4, 100, 1, 2, 3, 4, 5, 6 };
	const struct note note = { NOTE_THREAD, 100, .thread = { 1, 2, 3, 4, 5, 6 } };
	const struct event event = { .ids = (uint64_t[]){ 77 }, .id_count = 1 };
	AUTO_BUFFER struct buffer scratch = { 0 };
	struct record rec;
	struct note read;

	assert_no_error(note_build(&scratch, &event, &note, &rec));

	struct cursor body = record_body(&rec);
	assert_int_equal(rec.type, 78);
	assert_int_equal(cursor_u64(&body), 0x6f6666637075);
	assert_int_equal(cursor_u64(&body), 77);
	assert_int_equal(cursor_left(&body), sizeof(fields));
	assert_memory_equal(cursor_take(&body, sizeof(fields)), fields, sizeof(fields));
	assert_true(note_parse(&rec, &read));
	assert_int_equal(read.thread.cpu_ns, 6);
	rec.size--;
	assert_false(note_parse(&rec, &read));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sample_of_any_layout_reads_as_it_was_built),
		cmocka_unit_test(the_stack_is_found_after_simd_registers),
		cmocka_unit_test(a_wait_has_the_documented_bytes_and_may_grow),
		cmocka_unit_test(sections_are_found_past_unknown_ones_and_without_the_padding),
		cmocka_unit_test(a_note_has_the_documented_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
