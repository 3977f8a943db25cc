/* A recording, through the profile to the plain formats and the critical path. */
#include "fuzz.h"
#include "output/why.h"

static struct error *show(const char *path, FILE *out)
{
	static const struct format *const formats[] = { &format_text, &format_json, &format_folded,
							&format_markdown };
	static const struct format_options view = { .columns = 40 };
	/* No file of this machine is read, so a finding depends on the input alone. */
	static const struct profile_options options = { .running = true,
							.max_spans = SIZE_MAX,
							.symfs = "tests/fuzz/seeds",
							.cache_dir = "tests/fuzz/no-cache" };
	AUTO(profile_free) struct profile *profile = NULL;
	AUTO_CRITICAL_PATH struct critical_path critical = { 0 };
	uint64_t sum = 0;

	TRY(profile_load(&path, 1, &options, &profile));
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		TRY(formats[i]->write(profile, &view, out));
	TRY(critical_path_find(profile, 0, &critical));
	TABLE_FOR_EACH(struct path_step, step, &critical.steps)
		sum += step->ns;
	if (sum != critical.wall_ns)
		abort();
	for (int i = 0; i < 4; i++) {
		struct question question = { .in_order = i & 1,
					     .by_process = i & 2,
					     .change.cpus = 1 };
		AUTO_EXPLANATION struct explanation why;

		TRY(explanation_make(&critical, &question, &why));
		TRY(question.by_process ? why_write_json(&why, out)
					: why_write_text(&why, &view, out));
	}
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = fuzz_file(data, size);
	AUTO(fclose) FILE *out = fopen("/dev/null", "w");

	error_free(show(fd_path(fd).text, out));
	return 0;
}
