/* The fields of a NOTE_NAMES, and a search for each place that they list. */
#include "fuzz.h"
#include "symbolize/stored_names.h"

static void look_up(struct stored_names *stored, const struct file *file, uint64_t offset,
		    struct span fields)
{
	struct code_names names;

	if (!stored_names_find(stored, &(struct location){ file, offset, 0 }, &names))
		return;
	if (names.traits.detail > DETAIL_LINES)
		abort();
	for (const struct source_frame *frame = names.frames; names.count--; frame++)
		if (frame->language >= LANGUAGE_COUNT ||
		    !memmem(fields.data, fields.size, frame->function,
			    strlen(frame->function) + 1) ||
		    (frame->file &&
		     !memmem(fields.data, fields.size, frame->file, strlen(frame->file) + 1)))
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct stored_names stored = { 0 };
	struct span fields = { data, size };
	struct cursor c = cursor_over(data, size, false);
	struct file file = { .path = "" };
	struct names_entry entry;

	if (stored_names_add(&stored, fields))
		abort();
	while (names_entry_next(&c, &entry))
		if (entry.kind == NAMES_FILE)
			file = (struct file){
				.path = entry.file.path,
				.cpumode = entry.file.kind == NAMES_OF_KERNEL
						   ? PERF_RECORD_MISC_KERNEL
						   : PERF_RECORD_MISC_USER,
				.inode = entry.file.inode,
				.id = entry.file.id,
			};
		else if (entry.kind == NAMES_PLACE)
			look_up(&stored, &file, entry.place.offset, fields);
	stored_names_release(&stored);
	return 0;
}
