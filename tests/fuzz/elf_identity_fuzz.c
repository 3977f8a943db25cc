/* The input is a mapped file, and then the path of one. */
#include "fuzz.h"

#include "locate/cache.h"
#include "locate/file_match.h"

static void check_entry_path(const char *path)
{
	AUTO_BUFFER struct buffer entry = { 0 };

	buffer_printf(&entry, "/");
	cache_entry_path(&entry, path, &(struct build_id){ 1, { 0xab } });

	const char *text = buffer_string(&entry);
	if (strstr(text, "/../") || strstr(text, "//") || strstr(text, "/" CACHE_LINKS "/") == text)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = fuzz_file(data, size);
	AUTO_FREE char *path = strndup((const char *)data, size);
	struct elf_identity elf;

	if (elf_identity_read(fd, &elf))
		file_suits_mapping(&elf, &(struct file){ .code_size = 4096 }, true);
	if (path)
		check_entry_path(path);
	return 0;
}
