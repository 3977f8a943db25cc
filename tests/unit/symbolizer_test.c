/* Which of two sources of names the symbolizer believes. */
#include "sandbox.h"

#include <sys/mman.h>

#include "perfdata/names.h"
#include "symbolize/symbolizer.h"

#define STORED_OFFSET (SANDBOX_CODE_OFFSET + 16)

static void store_name(struct symbolizer *symbolizer, const char *path, const char *function)
{
	const struct names_entry entries[] = {
		{ NAMES_TEXT, 1, .text = function },
		{ NAMES_FILE, 2, .file = { .path = path, .detail = DETAIL_LINES } },
		{ NAMES_PLACE, 2, .place = { STORED_OFFSET, 1, { { .function = 1 } } } },
	};
	AUTO_BUFFER struct buffer fields = { 0 }, scratch = { 0 };
	struct record rec;

	for (size_t i = 0; i < COUNT_OF(entries); i++)
		names_entry_append(&fields, &entries[i]);
	expect_success(note_build(
		&scratch, &(struct event){ 0 },
		&(struct note){ .kind = NOTE_NAMES, .fields = { fields.data, fields.size } },
		&rec));
	expect_success(symbolizer_update(symbolizer, &rec));
}

static void a_stripped_file_read_for_one_address_hides_no_stored_name(UNUSED void **state)
{
	struct mmap_fields mmap = { .prot = PROT_EXEC,
				    .cpumode = PERF_RECORD_MISC_USER,
				    .path = sandbox_path("app") };
	AUTO(machine_free) struct machine *machine = NULL;
	AUTO(locator_free) struct locator *locator = NULL;
	AUTO(symbolizer_free) struct symbolizer *symbolizer = NULL;
	struct code_names names;
	struct file *file;

	sandbox_write_program("app", "abcd");
	expect_success(machine_new(&machine));
	expect_success(machine_intern_file(machine, &mmap, &file));
	expect_success(locator_new(&(struct locator_options){ 0 }, &locator));
	expect_success(
		symbolizer_new(locator, machine, &(struct symbolizer_options){ 0 }, &symbolizer));
	store_name(symbolizer, mmap.path, "stored");

	expect_success(symbolizer_find(symbolizer,
				       &(struct location){ file, SANDBOX_CODE_OFFSET, 0 }, &names));
	assert_int_equal(names.traits.detail, DETAIL_EXPORTS);
	expect_success(
		symbolizer_find(symbolizer, &(struct location){ file, STORED_OFFSET, 0 }, &names));
	assert_int_equal(names.count, 1);
	assert_string_equal(names.frames[0].function, "stored");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		sandbox_test(a_stripped_file_read_for_one_address_hides_no_stored_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
