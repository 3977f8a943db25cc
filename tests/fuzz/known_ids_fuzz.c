/* The input is the file of --known-build-ids, and then the argument itself. */
#include "fuzz.h"

#include "tool/known_ids.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_KNOWN_IDS struct known_ids from_file = { 0 };
	AUTO_KNOWN_IDS struct known_ids from_argument = { 0 };
	AUTO_CLOSE int fd = fuzz_file(data, size);
	AUTO_FREE char *text = strndup((const char *)data, size);
	char argument[64];

	snprintf(argument, sizeof(argument), "file://%s", fd_path(fd).text);
	error_free(known_ids_parse(&from_file, argument));
	if (text && !strstr(text, "file://")) /* it must open no file of this machine */
		error_free(known_ids_parse(&from_argument, text));
	known_ids_report_unused(&from_file, NULL);
	return 0;
}
