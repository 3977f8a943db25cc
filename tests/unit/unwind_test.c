/* The unwind tool on made-up samples, for what real programs do not bring about on demand. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <dwarf.h>
#include <sys/mman.h>

#include "objfile/load_budget.h"
#include "perfdata/feature.h"
#include "tool/track.h"
#include "tool/unwind.h"
#include "unwind/dwarf_expression.h"
#include "unwind/load_bias.h"
#include "unwind/unwinder.h"

#define PID INT32_MAX
#define JIT 0x10000	/* anonymous code */
#define MISSING 0x20000 /* a file that is nowhere */
#define STACK 0x70000
#define KERNEL_IP 0xffffffff81000000
#define CUT PERF_CONTEXT_USER
#define WORDS(...) \
	((const uint64_t[]){ __VA_ARGS__ }), sizeof((const uint64_t[]){ __VA_ARGS__ }) / 8

struct rig {
	struct tool sink, *chain;
	struct machine *machine;
	struct locator *locator;
	struct event *event;
	struct unwind_counts counts;
	struct buffer scratch, bytes;
	uint64_t callchain[UNWIND_MAX_FRAMES + 8];
	size_t depth;
};

static struct error *keep_callchain(struct tool *self, const struct record *rec)
{
	struct rig *rig = container_of(self, struct rig, sink);
	struct sample sample;

	if (rec->event)
		assert_int_equal(rec->event->attr.sample_type,
				 PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN);
	if (rec->type != PERF_RECORD_SAMPLE)
		return NULL;
	TRY(sample_parse(rec, &sample));
	assert_int_equal(sample.who.pid, PID);
	assert_int_equal(sample.rest.size, 0);
	for (rig->depth = 0; rig->depth < sample_depth(&sample); rig->depth++)
		rig->callchain[rig->depth] = sample_frame(&sample, rig->depth);
	return NULL;
}

static void keep_sink(UNUSED struct tool *self)
{
}

static void map_code(struct rig *rig, uint64_t start, const char *path)
{
	struct mmap_fields mmap = { .pid = PID,
				    .tid = PID,
				    .start = start,
				    .size = 0x1000,
				    .prot = PROT_EXEC,
				    .cpumode = PERF_RECORD_MISC_USER,
				    .path = path };
	struct record rec;

	assert_null(mmap_build(&rig->scratch, rig->event, PERF_RECORD_MMAP2, &mmap,
			       &(struct sample_id){ 0 }, &rec));
	assert_null(rig->chain->record(rig->chain, &rec));
}

static void name_arch(struct rig *rig, const char *arch)
{
	char name[16] = { 0 };
	struct record rec;

	snprintf(name, sizeof(name), "%s", arch);
	buffer_clear(&rig->bytes);
	buffer_u32(&rig->bytes, sizeof(name));
	buffer_put(&rig->bytes, name, sizeof(name));
	record_begin(&rig->scratch, rig->event->swap, RECORD_FEATURE, 0);
	buffer_u64(&rig->scratch, FEATURE_ARCH);
	assert_null(record_end(&rig->scratch, NULL, 0, &rec));
	rec.payload = rig->bytes.data;
	rec.payload_size = rig->bytes.size;
	assert_null(rig->chain->record(rig->chain, &rec));
}

/* Its samples have the frame pointer, the stack pointer and the instruction pointer. */
static struct rig *rig_new(const char *arch, bool swap)
{
	struct rig *rig = calloc(1, sizeof(*rig));
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER,
		.sample_regs_user = strcmp(arch, "x86_64") == 0 ? 0x1c0 : 0x1a0000000,
	};

	rig->sink = (struct tool){ .record = keep_callchain, .destroy = keep_sink };
	rig->chain = &rig->sink;
	assert_null(event_new(&attr, "made-up", NULL, 0, 0, &rig->event));
	rig->event->swap = rig->bytes.swap = swap;
	assert_null(machine_new(&rig->machine));
	assert_null(
		locator_new(&(struct locator_options){ .read_only_cache = true }, &rig->locator));
	assert_null(unwind_tool_push(&rig->chain, rig->machine, rig->locator, &rig->counts));
	assert_null(track_tool_push(&rig->chain, rig->machine));
	name_arch(rig, arch);
	map_code(rig, JIT, "//anon");
	map_code(rig, MISSING, "/nonexistent/library.so");
	return rig;
}

static void rig_free(struct rig *rig)
{
	tool_destroy(rig->chain);
	locator_free(rig->locator);
	machine_free(rig->machine);
	event_free(rig->event);
	buffer_release(&rig->scratch);
	buffer_release(&rig->bytes);
	free(rig);
}

DEFINE_CLEANUP(struct rig *, rig_free)

/* The frame pointer and the stack pointer are both at the dump's start. */
static struct error *send_sample(struct rig *rig, uint64_t abi, uint64_t pc, const uint64_t *dump,
				 size_t words, const uint64_t *callchain, size_t depth)
{
	struct record rec;

	buffer_clear(&rig->bytes);
	buffer_u64(&rig->bytes, STACK);
	buffer_u64(&rig->bytes, STACK);
	buffer_u64(&rig->bytes, pc);
	for (size_t i = 0; i < words; i++)
		buffer_u64(&rig->bytes, dump[i]);

	struct sample sample = { .who = { .pid = PID, .tid = PID },
				 .callchain = { (const uint8_t *)callchain, depth * 8 },
				 .user_regs_abi = abi,
				 .user_regs = { rig->bytes.data, 24 },
				 .user_stack = { rig->bytes.data + 24, words * 8 } };
	TRY(sample_build(&rig->scratch, rig->event, PERF_RECORD_MISC_USER, &sample, &rec));
	return rig->chain->record(rig->chain, &rec);
}

static void assert_callchain(const struct rig *rig, const uint64_t *expected, size_t depth)
{
	assert_int_equal(rig->depth, depth);
	assert_memory_equal(rig->callchain, expected, depth * 8);
}

static void frame_records_are_followed_on_both_processors_in_both_byte_orders(UNUSED void **state)
{
	for (int variant = 0; variant < 4; variant++) {
		AUTO(rig_free)
		struct rig *rig = rig_new(variant & 1 ? "aarch64" : "x86_64", variant & 2);

		assert_null(
			send_sample(rig, PERF_SAMPLE_REGS_ABI_64, JIT + 4,
				    WORDS(STACK + 24, JIT + 8, 0, STACK + 40, JIT + 12, 0, 0x999),
				    WORDS(PERF_CONTEXT_KERNEL, KERNEL_IP)));
		assert_callchain(rig, WORDS(PERF_CONTEXT_KERNEL, KERNEL_IP, PERF_CONTEXT_USER,
					    JIT + 4, JIT + 8, JIT + 12, CUT));
		assert_int_equal(rig->counts.cut, 1);
		assert_int_equal(rig->counts.whole, 0);
	}
}

static void a_signed_return_address_loses_its_signature(UNUSED void **state)
{
	AUTO(rig_free) struct rig *rig = rig_new("aarch64", false);

	assert_null(send_sample(rig, PERF_SAMPLE_REGS_ABI_64, JIT,
				WORDS(0, 0x0055000000000000 | (JIT + 8)), NULL, 0));
	assert_callchain(rig, WORDS(PERF_CONTEXT_USER, JIT, JIT + 8, CUT));
}

static void the_kernels_walk_goes_on_from_where_the_dump_ends(UNUSED void **state)
{
	AUTO(rig_free) struct rig *rig = rig_new("x86_64", false);

	assert_null(send_sample(rig, PERF_SAMPLE_REGS_ABI_64, JIT, WORDS(STACK + 4096, JIT + 1),
				WORDS(PERF_CONTEXT_USER, JIT, JIT + 1, JIT + 2, 0x999, JIT + 3)));
	assert_callchain(rig, WORDS(PERF_CONTEXT_USER, JIT, JIT + 1, JIT + 2, CUT));
}

static void nothing_is_guessed_past_a_missing_file_or_round_a_loop(UNUSED void **state)
{
	AUTO(rig_free) struct rig *rig = rig_new("x86_64", false);

	assert_null(send_sample(rig, PERF_SAMPLE_REGS_ABI_64, JIT,
				WORDS(STACK + 16, MISSING + 1, 0, JIT + 2),
				WORDS(PERF_CONTEXT_USER, JIT, MISSING + 1, JIT + 2)));
	assert_callchain(rig, WORDS(PERF_CONTEXT_USER, JIT, MISSING + 1, CUT));
	assert_null(send_sample(rig, PERF_SAMPLE_REGS_ABI_64, JIT, WORDS(STACK, JIT + 1),
				WORDS(PERF_CONTEXT_USER, JIT, JIT + 1, JIT + 1, JIT + 1)));
	assert_callchain(rig, WORDS(PERF_CONTEXT_USER, JIT, JIT + 1, CUT));
}

static void the_deepest_stack_is_cut_to_fit_a_record(UNUSED void **state)
{
	static uint64_t dump[2 * (UNWIND_MAX_FRAMES + 100)];
	AUTO(rig_free) struct rig *rig = rig_new("x86_64", false);

	for (size_t i = 0; i < COUNT_OF(dump); i++)
		dump[i] = i % 2 ? JIT + 1 : STACK + (i + 2) * 8;
	assert_null(send_sample(rig, PERF_SAMPLE_REGS_ABI_64, JIT, dump, COUNT_OF(dump), NULL, 0));
	assert_int_equal(rig->depth, UNWIND_MAX_FRAMES + 2);
	assert_int_equal(rig->callchain[rig->depth - 1], CUT);
}

static void tasks_without_a_64_bit_stack_keep_what_is_sure(UNUSED void **state)
{
	AUTO(rig_free) struct rig *rig = rig_new("x86_64", false);

	assert_null(send_sample(rig, PERF_SAMPLE_REGS_ABI_NONE, 0, NULL, 0,
				WORDS(PERF_CONTEXT_KERNEL, KERNEL_IP)));
	assert_callchain(rig, WORDS(PERF_CONTEXT_KERNEL, KERNEL_IP));
	/* In an exec, at an address of the program that is gone. */
	assert_null(send_sample(rig, PERF_SAMPLE_REGS_ABI_64, 0x999, NULL, 0,
				WORDS(PERF_CONTEXT_KERNEL, KERNEL_IP, PERF_CONTEXT_USER, 0x999)));
	assert_callchain(rig, WORDS(PERF_CONTEXT_KERNEL, KERNEL_IP));
	assert_int_equal(rig->counts.cut + rig->counts.whole, 0);
	assert_null(send_sample(rig, PERF_SAMPLE_REGS_ABI_32, JIT, WORDS(0, JIT + 1), NULL, 0));
	assert_callchain(rig, WORDS(PERF_CONTEXT_USER, JIT, CUT));
}

static void another_processor_is_refused_by_name(UNUSED void **state)
{
	AUTO(rig_free) struct rig *rig = rig_new("ppc64le", false);
	AUTO(error_free)
	struct error *err = send_sample(rig, PERF_SAMPLE_REGS_ABI_64, JIT, WORDS(0), NULL, 0);

	assert_non_null(err);
	assert_non_null(strstr(err->message, "ppc64le"));
}

#define EVALUATE(out, ...)                                                                \
	dwarf_expression_evaluate((Dwarf_Op[]){ __VA_ARGS__ },                            \
				  sizeof((Dwarf_Op[]){ __VA_ARGS__ }) / sizeof(Dwarf_Op), \
				  &registers, &dump, out)
#define OP(name, ...)                             \
	{                                         \
		.atom = DW_OP_##name, __VA_ARGS__ \
	}

static void expressions_give_a_value_or_fail(UNUSED void **state)
{
	struct stack_dump dump = { .address = STACK,
				   .bytes = { (const uint8_t *)(uint64_t[]){ 7, 42 }, 16 } };
	struct registers registers = { 0 };
	uint64_t value;

	registers_set(&registers, 7, STACK);
	/* A PLT entry of x86-64 has pushed a word once it is 11 bytes in. */
	for (uint64_t pc = 0x1000; pc < 0x1010; pc++) {
		registers_set(&registers, 16, pc);
		assert_true(EVALUATE(&value, OP(breg7, .number = 8), OP(breg16), OP(lit15), OP(and),
				     OP(lit11), OP(ge), OP(lit3), OP(shl), OP(plus)));
		assert_int_equal(value, STACK + (pc < 0x100b ? 8 : 16));
	}
	assert_true(EVALUATE(&value, OP(breg7, .number = 8), OP(deref), OP(lit2), OP(minus)));
	assert_int_equal(value, 40);
	assert_false(EVALUATE(&value, OP(breg7, .number = 9), OP(deref)));
	assert_false(EVALUATE(&value, OP(breg6)));
	assert_false(EVALUATE(&value, OP(lit1), OP(plus)));
	assert_false(EVALUATE(&value, OP(lit1), OP(skip, .number = (uint64_t)-3, .offset = 1)));
}

/* Uses files in turn, each a tenth of the budget, and gives the number of loads. */
static size_t use_files(struct load_budget *budget, enum load_state *files, size_t count)
{
	size_t loads = 0;

	for (size_t i = 0; i < count; i++) {
		if (load_budget_renew(budget))
			for (size_t each = 0; each < count; each++)
				files[each] =
					files[each] == LOAD_TRIED ? LOAD_DROPPED : files[each];
		if (files[i] != LOAD_TRIED) {
			load_budget_spend(budget, &files[i], LOAD_BUDGET_SIZE / 10);
			loads++;
		}
	}
	return loads;
}

static void files_that_come_and_go_are_dropped_and_those_in_use_stay(UNUSED void **state)
{
	enum load_state files[100] = { 0 };
	struct load_budget budget = { 0 };

	assert_int_equal(use_files(&budget, files, COUNT_OF(files)), COUNT_OF(files));
	assert_in_range(budget.spent, 0, LOAD_BUDGET_SIZE * 11 / 10);
	use_files(&budget, files, COUNT_OF(files));
	assert_int_equal(use_files(&budget, files, COUNT_OF(files)), 0);
}

/* The cache has the program as it was linked, and patchelf has moved the code of the one that runs.
 */
static void a_twin_with_its_code_elsewhere_gives_the_same_bias(UNUSED void **state)
{
	struct elf_segment code = {
		.offset = 0x1000, .address = 0x1000, .size = 0x2800, .executable = true
	};
	struct elf_file twin = { .segments = { &code, 1, 1 } };
	struct mapping mapping = { .start = 0x501000, .end = 0x504000 };
	uint64_t bias = 0;

	for (mapping.file_offset = 0x1000; mapping.file_offset < 0x8000;
	     mapping.file_offset += 0x1000) {
		elf_file_follow_mapping(&twin, mapping.start, mapping.file_offset,
					mapping.end - mapping.start);
		assert_true(find_load_bias(&twin, &mapping, &bias));
		assert_int_equal(bias, 0x500000);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frame_records_are_followed_on_both_processors_in_both_byte_orders),
		cmocka_unit_test(a_signed_return_address_loses_its_signature),
		cmocka_unit_test(the_kernels_walk_goes_on_from_where_the_dump_ends),
		cmocka_unit_test(nothing_is_guessed_past_a_missing_file_or_round_a_loop),
		cmocka_unit_test(the_deepest_stack_is_cut_to_fit_a_record),
		cmocka_unit_test(tasks_without_a_64_bit_stack_keep_what_is_sure),
		cmocka_unit_test(another_processor_is_refused_by_name),
		cmocka_unit_test(expressions_give_a_value_or_fail),
		cmocka_unit_test(files_that_come_and_go_are_dropped_and_those_in_use_stay),
		cmocka_unit_test(a_twin_with_its_code_elsewhere_gives_the_same_bias),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
