/* An ELF file, mapped whole: its symbols, PLT, MiniDebugInfo, DWARF and Go's table. */
#include "mapped_file.h"
#include "symbolize/symbolizer.h"

#define LOOKUPS 256

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_MAPPED_FILE struct mapped_file mapped = mapped_file_new(data, size);
	AUTO(symbolizer_free) struct symbolizer *symbolizer = NULL;

	if (symbolizer_new(mapped.locator, mapped.machine,
			   &(struct symbolizer_options){ EFFORT_THOROUGH }, &symbolizer))
		abort();
	for (size_t at = 0; at < size; at += size / LOOKUPS + 1) {
		struct location location = symbolizer_locate(symbolizer, mapped.process,
							     PERF_RECORD_MISC_USER, MAPPED_AT + at);
		struct code_names names;

		if (symbolizer_find(symbolizer, &location, &names))
			abort();
		for (const struct source_frame *frame = names.frames; names.count--; frame++)
			if (strlen(frame->function) + strlen(frame->file ?: "") > size * 4096)
				abort();
	}
	return 0;
}
