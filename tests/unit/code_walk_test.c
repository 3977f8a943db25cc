/* The rules that we work out from machine code, against the tables that the compiler wrote. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <dlfcn.h>

#include "locate/elf_source.h"
#include "unwind/cfi.h"
#include "unwind/code_walk.h"

#define OTHER_LIBC "/usr/aarch64-linux-gnu/lib/libc.so.6"

struct tally {
	size_t calls, undecoded, comparable, agreed, differed;
};

/* The offset from the CFA at which a register is saved, or 1 if it is not. */
static int64_t slot_of(const struct frame_rule *rule, unsigned target)
{
	int64_t offset;

	return frame_rule_slot(rule, target, &offset) ? offset : 1;
}

static void compare_at(const struct code_reader *reader, const struct arch *arch, Dwarf_CFI *cfi,
		       uint64_t address, struct tally *tally)
{
	struct value_rule room[2][MAX_REGISTERS];
	struct frame_rule told = { .saved = room[0] }, derived = { .saved = room[1] };

	if (!cfi_rule(cfi, arch, address - 1, &told) || told.kind != FRAME_CALLED ||
	    told.cfa.kind != VALUE_SUM || told.cfa.base != arch->sp)
		return;
	tally->comparable++;
	if (!code_walk_rule(reader, arch, address, true, &derived) || derived.cfa.base != arch->sp)
		return;
	if (derived.cfa.offset == told.cfa.offset &&
	    slot_of(&derived, arch->link) == slot_of(&told, arch->link) &&
	    slot_of(&derived, arch->fp) == slot_of(&told, arch->fp))
		tally->agreed++;
	else
		tally->differed++;
}

static void sweep(const struct code_reader *reader, struct tally *tally)
{
	const struct arch *arch = arch_of_elf(reader->layout->machine);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(reader->layout->elf);
	GElf_Shdr text;

	assert_non_null(elf_file_section(reader->layout, ".text", &text));
	for (uint64_t at = text.sh_addr; at < text.sh_addr + text.sh_size;) {
		struct instruction next;

		if (!arch->decode(code_at(reader, at), at, &next)) {
			tally->undecoded++;
			at++;
			continue;
		}
		at += next.size;
		if (next.flow != FLOW_CALL)
			continue;
		assert_true(arch->ends_in_call(code_before(reader, at)));
		tally->calls++;
		compare_at(reader, arch, cfi, at, tally);
	}
	dwarf_cfi_end(cfi);
}

static void check_library(const char *path)
{
	AUTO(locator_free) struct locator *locator = NULL;
	assert_null(locator_new(&(struct locator_options){ .read_only_cache = true }, &locator));

	struct elf_source source = { locator, NULL, &(struct file){ .path = path } };
	AUTO(elf_file_free) struct elf_file *file = elf_file_open(&source);
	AUTO_TABLE struct table blocks = { 0 };
	struct tally tally = { 0 };
	assert_non_null(file);
	sweep(&(struct code_reader){ file, &source, &blocks }, &tally);

	print_message("%s: of %zu calls, %zu agree and %zu differ; %zu bytes are no instruction\n",
		      path, tally.comparable, tally.agreed, tally.differed, tally.undecoded);
	assert_in_range(tally.undecoded, 0, tally.calls / 100);
	assert_in_range(tally.agreed, tally.comparable * 4 / 5, tally.comparable);
	/* At calls that never return. The unwinder checks the address that such a rule finds. */
	assert_in_range(tally.differed, 0, tally.comparable / 100);
	assert_true(tally.calls > 1000);
}

static void agrees_on_this_c_library(UNUSED void **state)
{
	Dl_info library;

	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library));
	check_library(library.dli_fname);
}

static void agrees_on_the_c_library_of_arm64(UNUSED void **state)
{
	if (access(OTHER_LIBC, R_OK) != 0)
		skip();
	check_library(OTHER_LIBC);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_on_this_c_library),
		cmocka_unit_test(agrees_on_the_c_library_of_arm64),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
