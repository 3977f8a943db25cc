/* Our reading of the running kernel's types, against libbpf's. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/copy.h"
#include "base/staged_file.h"
#include "record/host/kernel_types.h"

static struct kernel_types ours;
static struct btf *theirs;

static int read_both(UNUSED void **state)
{
	theirs = btf__parse_raw(KERNEL_BTF_PATH);
	return theirs && kernel_types_open(&ours, KERNEL_BTF_PATH);
}

static int release_both(UNUSED void **state)
{
	btf__free(theirs);
	kernel_types_release(&ours);
	return 0;
}

static void a_name_gives_the_kernels_id(UNUSED void **state)
{
	if (!theirs)
		skip();
	assert_int_equal(ours.offsets.count, btf__type_cnt(theirs));
	assert_int_equal(kernel_types_find(&ours, BTF_KIND_FUNC, "bpf_iter_task"),
			 btf__find_by_name_kind(theirs, "bpf_iter_task", BTF_KIND_FUNC));
	assert_int_equal(kernel_types_find(&ours, BTF_KIND_TYPEDEF, "pid_t"),
			 btf__find_by_name_kind(theirs, "pid_t", BTF_KIND_TYPEDEF));
	assert_int_equal(kernel_types_find(&ours, BTF_KIND_FUNC, "pid_t"), 0);
}

static void assert_same_type(const struct btf *copy, uint32_t copy_id, uint32_t id)
{
	const struct btf_type *got = btf__type_by_id(copy, copy_id);
	const struct btf_type *wanted = btf__type_by_id(theirs, id);

	assert_string_equal(btf__name_by_offset(copy, got->name_off),
			    btf__name_by_offset(theirs, wanted->name_off));
	assert_int_equal(got->info, wanted->info);
	assert_int_equal(btf__resolve_size(copy, copy_id), btf__resolve_size(theirs, id));
	for (size_t i = 0; btf_is_composite(wanted) && i < btf_vlen(wanted); i++) {
		const struct btf_member *a = &btf_members(got)[i], *b = &btf_members(wanted)[i];

		assert_string_equal(btf__name_by_offset(copy, a->name_off),
				    btf__name_by_offset(theirs, b->name_off));
		assert_int_equal(a->offset, b->offset);
		assert_same_type(copy, a->type, b->type);
	}
}

static void a_selection_has_a_named_type_whole_but_not_what_it_points_to(UNUSED void **state)
{
	if (!theirs)
		skip();

	struct btf *program = btf__new_empty();
	AUTO_BUFFER struct buffer file = { 0 };

	btf__add_struct(program, "task_struct___flavor", 0);
	assert_null(kernel_types_select(&ours, program, &file));

	struct btf *copy = btf__new(file.data, file.size);
	assert_non_null(copy);
	assert_same_type(copy, btf__find_by_name_kind(copy, "task_struct", BTF_KIND_STRUCT),
			 btf__find_by_name_kind(theirs, "task_struct", BTF_KIND_STRUCT));
	assert_true(btf__find_by_name_kind(copy, "mm_struct", BTF_KIND_STRUCT) < 0);
	btf__free(copy);
	btf__free(program);
}

/* A type of the kind after the last that we know, with two members, and then a typedef. */
static struct error *open_with_new_kind(bool lists_tails, struct kernel_types *types)
{
	const uint32_t new_kind = BTF_KIND_ENUM64 + 1;
	struct {
		uint16_t magic, version;
		uint32_t header_size, type_offset, type_size, name_offset, name_size;
		uint32_t tail_offset, tail_size;
		struct btf_type new_type;
		uint32_t once, members[2][2];
		struct btf_type next_type;
		struct btf_tail tails[BTF_KIND_ENUM64 + 2];
		char names[8];
	} file = { .magic = BTF_MAGIC,
		   .header_size = 32,
		   .type_size = 44,
		   .name_offset = 44 + sizeof(file.tails),
		   .name_size = sizeof(file.names),
		   .tail_offset = 44,
		   .tail_size = lists_tails ? sizeof(file.tails) : 0,
		   .new_type.info = new_kind << 24 | 2,
		   .next_type = { .name_off = 1, .info = BTF_KIND_TYPEDEF << 24 },
		   .tails[BTF_KIND_ENUM64 + 1] = { .once = 4, .each = 8 },
		   .names = "\0next" };
	AUTO_CLOSE int fd = -1;

	TRY(memory_file_new(&file, sizeof(file), &fd));
	return kernel_types_open(types, fd_path(fd).text);
}

static void a_new_kind_is_stepped_over_where_the_file_gives_its_size(UNUSED void **state)
{
	AUTO_KERNEL_TYPES struct kernel_types listed = { 0 };
	AUTO_KERNEL_TYPES struct kernel_types unlisted = { 0 };
	AUTO(error_free) struct error *err = open_with_new_kind(false, &unlisted);

	assert_non_null(err);
	assert_non_null(strstr(err->message, "too new"));
	assert_null(open_with_new_kind(true, &listed));
	assert_int_equal(kernel_types_find(&listed, BTF_KIND_TYPEDEF, "next"), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_gives_the_kernels_id),
		cmocka_unit_test(a_selection_has_a_named_type_whole_but_not_what_it_points_to),
		cmocka_unit_test(a_new_kind_is_stepped_over_where_the_file_gives_its_size),
	};

	return cmocka_run_group_tests(tests, read_both, release_both);
}
