#include "runtime/go/process.h"

#include "base/units.h"

#define CHUNK_WORDS 4096
#define MAX_VARIABLES_SIZE (16 * MIB)

uint64_t go_find_slice(struct go_process *process, uint64_t max_count,
		       bool (*test)(struct go_process *process, struct go_slice slice))
{
	struct go_range range = process->program.variables;
	uint64_t size = MIN(range.end - range.start, MAX_VARIABLES_SIZE), found = 0, longest = 0;
	uint64_t words[CHUNK_WORDS + GO_SLICE_WORDS - 1];

	for (uint64_t done = 0; done < size; done += CHUNK_WORDS * GO_WORD) {
		uint64_t address = process->bias + range.start + done;
		size_t count = target_read_now(&process->memory, address, words,
					       MIN(sizeof(words), size - done)) /
			       GO_WORD;

		for (size_t i = 0; i + GO_SLICE_WORDS <= count; i++) {
			struct go_slice slice = { words[i], words[i + 1], words[i + 2] };

			if (go_slice_is_sound(slice, max_count) && slice.count > longest &&
			    test(process, slice)) {
				found = address + i * GO_WORD;
				longest = slice.count;
			}
		}
	}
	return found;
}
