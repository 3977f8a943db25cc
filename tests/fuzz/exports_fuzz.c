/* A recording, alone and as two pieces, to the page and the exports. */
#include "analysis/idle.h"
#include "fuzz.h"
#include "output/format.h"

static struct error *write_all(const char *path, size_t copies, FILE *out)
{
	static const struct format *const formats[] = { &format_html, &format_trace, &format_svg,
							&format_pprof, &format_speedscope };
	/* No file of this machine is read, so a finding depends on the input alone. */
	static const struct profile_options options = { .running = true,
							.judge_idle = idle_judge,
							.max_spans = SIZE_MAX,
							.symfs = "tests/fuzz/seeds",
							.cache_dir = "tests/fuzz/no-cache" };
	AUTO(profile_free) struct profile *profile = NULL;

	TRY(profile_load((const char *[]){ path, path }, copies, &options, &profile));
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		TRY(formats[i]->write(profile, &(struct format_options){ 0 }, out));
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = fuzz_file(data, size);
	AUTO(fclose) FILE *out = fopen("/dev/null", "w");

	for (size_t copies = 1; copies <= 2; copies++)
		error_free(write_all(fd_path(fd).text, copies, out));
	return 0;
}
