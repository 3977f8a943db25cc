/* The text formats that hold names: kallsyms, perf maps and mangled names. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <sys/mman.h>

#include "base/io.h"
#include "objfile/demangle.h"
#include "objfile/kallsyms.h"
#include "objfile/perf_map.h"

static struct error *load_kallsyms(const char *text, struct kallsyms **out)
{
	AUTO_CLOSE int fd = memfd_create("kallsyms", 0);

	assert_null(write_all(fd, text, strlen(text)));
	return kallsyms_load(fd, out);
}

static void kallsyms_names_the_kernel_and_its_modules(UNUSED void **state)
{
	AUTO(kallsyms_free) struct kallsyms *list = NULL;

	assert_null(load_kallsyms("ffffffff81000000 T _text\n"
				  "ffffffff81000100 T __sched_text_start\n"
				  "ffffffff81000100 t __schedule\n"
				  "ffffffff81000200 t finish_task_switch.cold\n"
				  "ffffffff81000300 t finish_task_switch.isra.0\n"
				  "ffffffff81000400 T _etext\n"
				  "ffffffff82000000 D jiffies\n"
				  "ffffffffc0200000 t fuse_read\t[fuse]\n"
				  "ffffffffc0100000 t ext4_sync_file\t[ext4]\n",
				  &list));
	assert_string_equal(kallsyms_name(list, 0xffffffff810001ff), "__schedule");
	assert_string_equal(kallsyms_module(list, 0xffffffff810001ff), "");
	assert_string_equal(kallsyms_name(list, 0xffffffffc0100010), "ext4_sync_file");
	assert_string_equal(kallsyms_module(list, 0xffffffffc0200000), "fuse");
	assert_int_equal(kallsyms_address(list, "_text"), 0xffffffff81000000);
	assert_null(kallsyms_name(list, 0xffffffff80ffffff));
	assert_null(kallsyms_name(list, 0xffffffff81000401));
	assert_null(kallsyms_name(list, 0xffffffffc0900000));
}

static void hidden_addresses_are_refused_by_name(UNUSED void **state)
{
	struct kallsyms *list = NULL;
	AUTO(error_free)
	struct error *err =
		load_kallsyms("0000000000000000 T _text\n0000000000000000 T schedule\n", &list);

	assert_non_null(err);
	assert_non_null(strstr(err->message, "kptr_restrict"));
}

static void add_lines(struct perf_map *map, const char *lines)
{
	assert_null(perf_map_add(map, (struct span){ (const uint8_t *)lines, strlen(lines) }));
}

static void a_map_reads_as_each_jit_writes_it(UNUSED void **state)
{
	struct perf_map map = { 0 };

	add_lines(&map, "1000 10 JS:*stall /app.js:1:15\n"
			"0x0000000000002000 0x0000000000000020 void Job.run(int, long)\r\n"
			"\nnot a line\n3000 10\nffffffffffffffff 2 wraps\n"
			"  4000\t1A\tpy::main:/app.py");
	assert_string_equal(perf_map_find(&map, 0x100f), "JS:*stall /app.js:1:15");
	assert_string_equal(perf_map_find(&map, 0x2000), "void Job.run(int, long)");
	assert_string_equal(perf_map_find(&map, 0x4019), "py::main:/app.py");
	assert_null(perf_map_find(&map, 0x1010));
	assert_null(perf_map_find(&map, 0x3000));
	assert_null(perf_map_find(&map, UINT64_MAX));
	perf_map_release(&map);
}

static void the_last_line_for_an_address_wins(UNUSED void **state)
{
	enum {
		SPACE = 4096,
		LINES = 3000
	};
	static unsigned last[SPACE];
	struct perf_map map = { 0 };
	unsigned seed = 1;

	for (unsigned line = 1; line <= LINES; line++) {
		unsigned start = (unsigned)rand_r(&seed) % (SPACE - 8);
		unsigned size = (unsigned)rand_r(&seed) % 8,
			 probe = (unsigned)rand_r(&seed) % SPACE;
		char text[32];

		snprintf(text, sizeof(text), "%x %x %u\n", start, size, line);
		add_lines(&map, text);
		while (size--)
			last[start + size] = line;
		assert_int_equal(strtoul(perf_map_find(&map, probe) ?: "0", NULL, 10), last[probe]);
	}
	perf_map_release(&map);
}

static void assert_demangled(const char *symbol, const char *expected)
{
	AUTO_BUFFER struct buffer out = { 0 };

	demangle_append(&out, symbol);
	assert_string_equal(buffer_string(&out), expected);
}

static void names_are_demangled_and_lose_their_versions(UNUSED void **state)
{
	assert_demangled("read@@GLIBC_2.2.5", "read");
	assert_demangled("_Znot_mangled", "_Znot_mangled");
	assert_demangled("_ZNSt6thread4joinEv@GLIBCXX_3.4.11", "std::thread::join");
	assert_demangled("_ZN3std6thread5sleep17h0123456789abcdefE", "std::thread::sleep");
	assert_demangled("_RNvNtCs1234_6runner5timer4wait", "runner::timer::wait");
}

static void names_have_no_parameters_whatever_encloses_them(UNUSED void **state)
{
	assert_demangled("_ZZNK3Job3runEiPKcENKUlcE_clEc", "Job::run::{lambda#1}::operator()");
	assert_demangled("_ZZ4workPFviEEN5Local4waitEv", "work::Local::wait");
	assert_demangled("_ZZN4TaskclEiENKUlvE0_clEv", "Task::operator()::{lambda#2}::operator()");
	assert_demangled("_ZN12_GLOBAL__N_14Pool4parkEv", "(anonymous namespace)::Pool::park");
	assert_demangled("_ZN2ns12_GLOBAL__N_14parkEv", "ns::(anonymous namespace)::park");
	assert_demangled("_ZNKSt8functionIFviEEclEi", "std::function<void (int)>::operator()");
	assert_demangled("_ZThn8_NK3Job3runEi", "non-virtual thunk to Job::run");
	assert_demangled("_ZZN3JobplEiENKUlvE_clEv", "Job::operator+::{lambda#1}::operator()");
	assert_demangled("_Z4callIZ3runiEUllE_EvT_", "call<run::{lambda#1}>");
}

static void long_names_that_begin_alike_stay_apart(UNUSED void **state)
{
	AUTO_BUFFER struct buffer first = { 0 };
	AUTO_BUFFER struct buffer second = { 0 };
	char symbol[2 * MAX_FUNCTION_NAME_SIZE] = { 0 };

	memset(symbol, 'a', sizeof(symbol) - 1);
	demangle_append(&first, symbol);
	symbol[sizeof(symbol) - 2] = 'b';
	demangle_append(&second, symbol);
	assert_int_equal(first.size, MAX_FUNCTION_NAME_SIZE);
	assert_string_not_equal(buffer_string(&first), buffer_string(&second));
}

static void a_name_that_doubles_at_each_step_is_cut_short(UNUSED void **state)
{
	AUTO_BUFFER struct buffer symbol = { 0 };
	AUTO_BUFFER struct buffer out = { 0 };

	/* f<P<int, int>, P<that, that>, ...> */
	buffer_printf(&symbol, "_Z1fI1PIiiE");
	for (int i = 1; i < 20; i++) {
		char earlier = (char)(i < 10 ? '0' + i : 'A' + i - 10);

		buffer_printf(&symbol, "S0_IS%c_S%c_E", earlier, earlier);
	}
	buffer_printf(&symbol, "Evv");
	demangle_append(&out, buffer_string(&symbol));
	assert_in_range(out.size, 4096, 4099);
	assert_memory_equal(out.data, "f<P<int, int>, P<P<int, int>", 28);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kallsyms_names_the_kernel_and_its_modules),
		cmocka_unit_test(hidden_addresses_are_refused_by_name),
		cmocka_unit_test(a_map_reads_as_each_jit_writes_it),
		cmocka_unit_test(the_last_line_for_an_address_wins),
		cmocka_unit_test(names_are_demangled_and_lose_their_versions),
		cmocka_unit_test(names_have_no_parameters_whatever_encloses_them),
		cmocka_unit_test(long_names_that_begin_alike_stay_apart),
		cmocka_unit_test(a_name_that_doubles_at_each_step_is_cut_short),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
