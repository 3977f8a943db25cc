/* The text formats that hold names: kallsyms, a perf map, and a mangled name. */
#include "fuzz.h"
#include "objfile/demangle.h"
#include "objfile/kallsyms.h"
#include "objfile/perf_map.h"

static void read_as_kallsyms(const uint8_t *data, size_t size, uint64_t first)
{
	AUTO_CLOSE int fd = fuzz_file(data, size);
	AUTO(kallsyms_free) struct kallsyms *kallsyms = NULL;
	AUTO(error_free) struct error *err = kallsyms_load(fd, &kallsyms);

	if (err)
		return;
	kallsyms_address(kallsyms, "_text");
	for (uint64_t step = 1; step; step <<= 1) {
		const char *name = kallsyms_name(kallsyms, first + step);

		if (name && !memmem(data, size, name, strlen(name)))
			abort();
		kallsyms_module(kallsyms, first + step);
	}
}

static void read_as_perf_map(const uint8_t *data, size_t size, uint64_t first)
{
	struct perf_map map = { 0 };

	/* Again and again, until it has enough lines to sort them. */
	for (int round = 0; round < 64 && map.entries.count < 2048; round++)
		if (perf_map_add(&map, (struct span){ data, size }))
			abort();
	for (uint64_t step = 1; step; step <<= 1) {
		const char *name = perf_map_find(&map, first + step);

		if (name && (!name[0] || !memmem(data, size, name, strlen(name))))
			abort();
	}
	perf_map_release(&map);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	AUTO_BUFFER struct buffer name = { 0 };
	uint64_t first = strtoull(text, NULL, 16);

	read_as_kallsyms(data, size, first);
	read_as_perf_map(data, size, first);
	demangle_append(&name, text);
	return 0;
}
