#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/cursor.h"

static void numbers_round_trip_unaligned_in_both_byte_orders(UNUSED void **state)
{
	for (int swap = 0; swap < 2; swap++) {
		AUTO_BUFFER struct buffer b = { .swap = swap };

		buffer_u8(&b, 0x01);
		buffer_u16(&b, 0x0203);
		buffer_u32(&b, 0x04050607);
		buffer_u64(&b, 0x08090a0b0c0d0e0f);
		assert_int_equal(b.data[1], swap == (__BYTE_ORDER == __LITTLE_ENDIAN) ? 2 : 3);

		struct cursor c = cursor_over(b.data, b.size, swap);
		assert_int_equal(cursor_u8(&c), 0x01);
		assert_int_equal(cursor_u16(&c), 0x0203);
		assert_int_equal(cursor_u32(&c), 0x04050607);
		assert_int_equal(cursor_u64(&c), 0x08090a0b0c0d0e0f);
		assert_int_equal(cursor_left(&c), 0);
		assert_false(c.overrun);
	}
}

static void an_overrun_is_remembered(UNUSED void **state)
{
	struct cursor c = cursor_over("abc", 3, false);

	assert_int_equal(cursor_u32(&c), 0);
	cursor_seek(&c, 0);
	assert_int_equal(cursor_u8(&c), 0);
	assert_int_equal(cursor_left(&c), 0);
	assert_true(c.overrun);
}

static void sizes_that_wrap_are_overruns(UNUSED void **state)
{
	struct cursor sum = cursor_over("abcdefgh", 8, false), product = sum, seek = sum;

	cursor_u8(&sum);
	assert_null(cursor_take(&sum, UINT64_MAX));
	assert_null(cursor_take_array(&product, (UINT64_C(1) << 61) + 1, 8));
	cursor_seek(&seek, 8);
	assert_false(seek.overrun);
	cursor_seek(&seek, 9);
	assert_true(seek.overrun);
}

static void a_string_needs_its_terminator(UNUSED void **state)
{
	struct cursor c = cursor_over("one\0two", 7, false);
	struct cursor empty = cursor_over(NULL, 0, false);

	assert_string_equal(cursor_string(&c), "one");
	assert_false(c.overrun);
	assert_string_equal(cursor_string(&c), "");
	assert_true(c.overrun);
	assert_string_equal(cursor_string(&empty), "");
	assert_true(empty.overrun);
}

static void printing_is_whole_at_every_capacity(UNUSED void **state)
{
	for (int width = 1; width < 300; width++) {
		AUTO_BUFFER struct buffer b = { 0 };

		buffer_printf(&b, "<");
		buffer_printf(&b, "%*s", width, ">");
		assert_int_equal(b.size, width + 1);
		assert_int_equal(strlen(buffer_string(&b)), width + 1);
		assert_int_equal(b.data[width], '>');
	}
}

static void alignment_pads_with_zeros_only_when_needed(UNUSED void **state)
{
	AUTO_BUFFER struct buffer b = { 0 };

	buffer_put(&b, "xxxxxxxx", 8);
	buffer_clear(&b);
	buffer_put(&b, "abc", 3);
	buffer_align(&b, 8);
	buffer_align(&b, 8);
	assert_int_equal(b.size, 8);
	assert_memory_equal(b.data, "abc\0\0\0\0\0", 8);
}

static void a_failed_write_is_remembered_until_cleared(UNUSED void **state)
{
	AUTO_BUFFER struct buffer b = { 0 };

	buffer_u8(&b, 1);
	assert_null(buffer_extend(&b, SIZE_MAX));
	buffer_u8(&b, 2);
	buffer_printf(&b, "more");
	assert_int_equal(b.size, 1);
	assert_string_equal(buffer_string(&b), "");
	assert_ptr_equal(buffer_check(&b), error_no_memory());

	buffer_clear(&b);
	buffer_printf(&b, "again");
	assert_string_equal(buffer_string(&b), "again");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_round_trip_unaligned_in_both_byte_orders),
		cmocka_unit_test(an_overrun_is_remembered),
		cmocka_unit_test(sizes_that_wrap_are_overruns),
		cmocka_unit_test(a_string_needs_its_terminator),
		cmocka_unit_test(printing_is_whole_at_every_capacity),
		cmocka_unit_test(alignment_pads_with_zeros_only_when_needed),
		cmocka_unit_test(a_failed_write_is_remembered_until_cleared),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
