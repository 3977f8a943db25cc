/* A command line, as words that each end in a zero byte. */
#include "fuzz.h"

#include "record/stream/command_label.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARRAY word_list words = { 0 };
	struct command_label label = { 0 };

	if (!words_split((const char *)data, size, &words))
		return 0;
	command_label_make(&label, words.items, words.count, NULL);
	/* No assignment, URL, header or quoted text gets through. */
	if (label.program_size > label.group_size || label.group_size > label.text.size ||
	    strpbrk(buffer_string(&label.text), "=/@?'\"\n"))
		abort();
	buffer_release(&label.text);
	return 0;
}
