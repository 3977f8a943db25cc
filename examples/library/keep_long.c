/*
 * Copies a recording, with a tool of its own in the chain that drops the waits under 5 ms.
 *
 *     cc -o keep_long keep_long.c $(pkg-config --cflags --libs offcpu)
 *     ./keep_long perf.data long.data
 */
#include <offcpu.h>
#include <stdio.h>
#include <string.h>

static struct offcpu_error *keep_long(void *context, const struct offcpu_record *record,
				      struct offcpu_delegate *delegate)
{
	size_t *dropped = context;

	if (record->header->type == PERF_RECORD_SAMPLE &&
	    strcmp(record->event, "offcpu-time") == 0 && record->period < 5000000) {
		++*dropped;
		return NULL;
	}
	return offcpu_pass(delegate, record->header);
}

int main(int argc, char **argv)
{
	size_t dropped = 0;
	struct offcpu_tool tool = { .size = sizeof(tool),
				    .record = keep_long,
				    .context = &dropped };
	struct offcpu_file_options options = { .size = sizeof(options), .tool = &tool };

	if (argc != 3) {
		fputs("usage: keep_long IN OUT\n", stderr);
		return 2;
	}
	struct offcpu_error *error = offcpu_inject(argv[1], argv[2], &options);
	if (error) {
		fprintf(stderr, "%s\n", offcpu_error_message(error));
		offcpu_error_free(error);
		return 1;
	}
	printf("dropped %zu short waits\n", dropped);
	return 0;
}
