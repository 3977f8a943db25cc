#include "locate/elf_source.h"

#include "locate/locator_state.h"

struct elf_file *elf_file_open(const struct elf_source *source)
{
	const struct file *file = source->file;
	struct found found = { .fd = -1 };
	AUTO(error_free)
	struct error *err = locator_find(source->locator, source->process, file, &found);

	errno = err ? err->os_code : 0;
	if (err)
		return NULL;

	struct elf_file *elf =
		found.is_copy ? elf_file_from_copy(found.fd) : elf_file_from_fd(found.fd);
	if (elf && file->id.size && file->code_size)
		elf_file_follow_mapping(elf, file->code_start, file->code_offset, file->code_size);
	return elf;
}

static const char *debug_link_of(const struct elf_file *file)
{
	struct span link = elf_section_bytes(elf_file_section(file, ".gnu_debuglink", NULL));
	struct cursor c = cursor_over(link.data, link.size, file->swap);
	const char *name = cursor_string(&c);

	return name[0] ? name : NULL;
}

struct elf_file *elf_file_open_debug(const struct elf_source *source, struct elf_file *file)
{
	return elf_file_from_fd(locator_open_debug_file(source->locator, source->file, &file->id,
							debug_link_of(file)));
}

struct elf_file *elf_file_open_local_debug(const struct elf_source *source, struct elf_file *file)
{
	return elf_file_from_fd(locator_open_local_debug_file(source->locator, source->file,
							      &file->id, debug_link_of(file)));
}

struct elf_file *elf_file_open_shared(const struct elf_source *source, const struct elf_file *file)
{
	struct span link = elf_section_bytes(elf_file_section(file, ".gnu_debugaltlink", NULL));
	struct cursor c = cursor_over(link.data, link.size, false);
	const char *path = cursor_string(&c);
	size_t size = cursor_left(&c);
	struct build_id id = build_id_from(cursor_take(&c, size), size);

	return size ? elf_file_from_fd(
			      locator_open_debug_file(source->locator, source->file, &id, path))
		    : NULL;
}
