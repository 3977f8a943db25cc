#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/array.h"
#include "base/macros.h"
#include "base/table.h"

static int compare_ints(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

static void an_array_grows_and_sorts(UNUSED void **state)
{
	AUTO_ARRAY ARRAY(int) numbers = { 0 };
	int expected = 0;

	ARRAY_SORT(numbers, compare_ints);
	ARRAY_FOR_EACH(number, numbers)
		fail();
	for (int i = 0; i < 1000; i++)
		assert_true(ARRAY_PUSH(numbers, i * 7 % 1000));
	ARRAY_SORT(numbers, compare_ints);
	ARRAY_FOR_EACH(number, numbers)
		assert_int_equal(*number, expected++);
	assert_int_equal(expected, 1000);
}

static void an_array_can_push_its_own_item_while_it_moves(UNUSED void **state)
{
	AUTO_ARRAY ARRAY(int) numbers = { 0 };

	assert_true(ARRAY_PUSH(numbers, 1));
	for (size_t i = 0; i < 20; i++)
		assert_true(ARRAY_PUSH(numbers, numbers.items[i] * 2));
	assert_int_equal(numbers.items[20], 1 << 20);
}

static void values_start_zeroed_and_never_move(UNUSED void **state)
{
	AUTO_TABLE struct table table = { 0 };
	static uint64_t *values[5000];
	bool added;

	for (size_t key = 0; key < COUNT_OF(values); key++) {
		values[key] = table_intern(&table, &key, sizeof(key), sizeof(uint64_t), &added);
		assert_true(added);
		assert_int_equal(*values[key], 0);
	}
	for (size_t key = 0; key < COUNT_OF(values); key++) {
		assert_ptr_equal(table_intern(&table, &key, sizeof(key), sizeof(uint64_t), &added),
				 values[key]);
		assert_false(added);
	}
	assert_int_equal(table_count(&table), COUNT_OF(values));
}

static void keys_are_copied_terminated_and_aligned(UNUSED void **state)
{
	AUTO_TABLE struct table table = { 0 };
	char name[] = "futex_wait";
	size_t size;
	const void *value = table_intern(&table, name, 5, 3, NULL);

	name[0] = 'm';
	assert_string_equal(table_key(value, &size), "futex");
	assert_int_equal(size, 5);
	assert_int_equal((uintptr_t)table_key(value, NULL) % 8, 0);
	assert_null(table_find(&table, "futex", 4));
}

static void the_empty_key_is_a_key(UNUSED void **state)
{
	AUTO_TABLE struct table table = { 0 };

	assert_null(table_find(&table, NULL, 0));

	const void *value = table_intern(&table, NULL, 0, 0, NULL);
	assert_non_null(value);
	assert_ptr_equal(table_find(&table, "", 0), value);
}

static void a_walk_keeps_the_order_of_insertion_and_may_remove(UNUSED void **state)
{
	AUTO_TABLE struct table table = { 0 };
	int expected = 99;

	for (int key = 99; key >= 0; key--)
		*(int *)table_intern(&table, &key, sizeof(key), sizeof(int), NULL) = key;
	TABLE_FOR_EACH(int, value, &table) {
		assert_int_equal(*value, expected--);
		table_remove(&table, value);
	}
	assert_int_equal(expected, -1);
	assert_null(table_first(&table));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_array_grows_and_sorts),
		cmocka_unit_test(an_array_can_push_its_own_item_while_it_moves),
		cmocka_unit_test(values_start_zeroed_and_never_move),
		cmocka_unit_test(keys_are_copied_terminated_and_aligned),
		cmocka_unit_test(the_empty_key_is_a_key),
		cmocka_unit_test(a_walk_keeps_the_order_of_insertion_and_may_remove),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
