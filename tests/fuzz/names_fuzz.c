/* An ELF file, mapped whole: its symbols, PLT, MiniDebugInfo, DWARF and Go's table. */
#include "mapped_file.h"
#include "symbolize/symbolizer.h"

#define LOOKUPS 256

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_MAPPED_FILE struct mapped_file mapped = mapped_file_new(data, size);
	AUTO(symbolizer_free) struct symbolizer *symbolizer = NULL;

	if (symbolizer_new(mapped.locator, mapped.machine,
			   &(struct symbolizer_options){ .inlines = true }, &symbolizer))
		abort();
	for (size_t at = 0; at < size; at += size / LOOKUPS + 1) {
		struct location location = symbolizer_locate(symbolizer, mapped.process,
							     PERF_RECORD_MISC_USER, MAPPED_AT + at);
		const char *names[SYMBOLIZER_MAX_INLINES];
		size_t count;

		if (symbolizer_names(symbolizer, &location, names, &count))
			abort();
		while (count--)
			if (strlen(names[count]) > size * 4096)
				abort();
	}
	return 0;
}
