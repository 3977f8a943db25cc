/* A jitdump file. Each of its functions must make an ELF file that reads back. */
#include "fuzz.h"
#include "objfile/elf_file.h"
#include "objfile/jit_elf.h"

static void make_elf(const struct jitdump_file *dump, const struct jit_function *function)
{
	AUTO_BUFFER struct buffer image = { 0 };
	struct build_id id;

	if (jit_elf_build(function, dump->elf_machine, dump->swap, &image, &id))
		abort();

	AUTO(elf_file_free)
	struct elf_file *file = elf_file_from_memory(TAKE(image.data), image.size);
	if (!file || !build_id_equal(&id, &file->id) ||
	    elf_section_bytes(elf_file_section(file, ".text", NULL)).size != function->code.size)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct jitdump_file dump;
	struct jit_function function;
	AUTO(error_free) struct error *err = jitdump_file_open(fuzz_file(data, size), &dump);

	for (bool found = true; !err && found;) {
		err = jitdump_file_next(&dump, &function, &found);
		if (!err && found && !function.moved)
			make_elf(&dump, &function);
	}
	jitdump_file_release(&dump);
	return 0;
}
