#include "runtime/go/programs.h"

#include "base/units.h"
#include "unwind/arch.h"

#define MAX_LOADED_SIZE (32 * MIB)

static struct go_range find_variables(const struct elf_file *file)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names) != 0)
		return (struct go_range){ 0 };
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) &&
		    strcmp(elf_strptr(file->elf, names, header.sh_name) ?: "", ".bss") == 0)
			return (struct go_range){ header.sh_addr, header.sh_addr + header.sh_size };
	return (struct go_range){ 0 };
}

static void load(struct go_binary *binary, const struct elf_source *source)
{
	static const char *const landmarks[LANDMARK_COUNT] = {
		[LANDMARK_PARK] = "runtime.gopark",
		[LANDMARK_POLL] = "runtime.netpoll",
		[LANDMARK_AWAIT_POLL] = "runtime.netpollblock",
		[LANDMARK_AWAIT_NOTE] = "runtime.notetsleepg",
		[LANDMARK_EXIT] = "runtime.goexit",
		[LANDMARK_RUN_TEST] = "testing.tRunner",
	};
	AUTO(elf_file_free) struct elf_file *file = elf_file_open(source);

	if (!file || !file->is_64_bit || arch_of_elf(file->machine) != arch_named("") ||
	    !(binary->table = go_table_load(file, true)))
		return;
	for (size_t i = 0; i < LANDMARK_COUNT; i++)
		binary->program.landmarks[i] = go_table_find(binary->table, landmarks[i]);
	binary->program.variables = find_variables(file);
	elf_file_detach(file);
	binary->file = TAKE(file);
}

static void drop_loaded(struct go_programs *programs)
{
	TABLE_FOR_EACH(struct go_binary, binary, &programs->by_file) {
		if (binary->table) {
			go_table_free(binary->table);
			elf_file_free(binary->file);
			table_remove(&programs->by_file, binary);
		}
	}
	programs->loaded_size = 0;
}

const struct go_binary *go_programs_find(struct go_programs *programs,
					 const struct elf_source *source)
{
	const size_t *index = &source->file->index;
	struct go_binary *binary = table_find(&programs->by_file, index, sizeof(*index));

	if (!binary) {
		if (programs->loaded_size > MAX_LOADED_SIZE)
			drop_loaded(programs);
		binary = table_intern(&programs->by_file, index, sizeof(*index), sizeof(*binary),
				      NULL);
		if (!binary)
			return NULL;
		load(binary, source);
		programs->loaded_size += go_table_size(binary->table);
	}
	return binary->table ? binary : NULL;
}

void go_programs_release(struct go_programs *programs)
{
	drop_loaded(programs);
	table_release(&programs->by_file);
}
