/* A recording, through the wait graph and its replay to every answer of `why`. */
#include "fuzz.h"
#include "output/why.h"

static struct error *answer(const struct critical_path *path, struct question question, FILE *out)
{
	static const struct format_options view = { .columns = 40 };
	static const struct csv_label label = { "branch", "main" };
	AUTO_EXPLANATION struct explanation why;

	TRY(explanation_make(path, &question, &why));
	if (why.estimate.low_ns > why.estimate.high_ns)
		abort();
	if (question.by_process) {
		TRY(why_write_json(&why, out));
		return why_write_csv(&why, &label, 1, out);
	}
	TRY(why_write_text(&why, &view, out));
	return why_write_markdown(&why, &view, out);
}

static struct error *ask(const struct profile *profile, uint32_t pid, struct time_window window,
			 FILE *out)
{
	struct speedup speedup = { "e", 50 };
	const struct question questions[] = {
		{ .change.cpus = 1 },
		{ .in_order = true, .change.speedups = { &speedup, 1, 1 } },
		{ .by_process = true, .in_order = true, .divided = true, .by = BY_TEST },
		{ .by_process = true, .change.cpus = 64 },
	};
	AUTO_CRITICAL_PATH struct critical_path path = { 0 };
	uint64_t sum = 0;

	TRY(critical_path_find_within(profile, pid, window, &path));
	TABLE_FOR_EACH(struct path_step, step, &path.steps)
		sum += step->ns;
	if (sum != path.wall_ns)
		abort();
	for (size_t i = 0; i < COUNT_OF(questions); i++)
		TRY(answer(&path, questions[i], out));
	for (enum divider by = 0; !path.whole && by < DIVIDER_COUNT; by++)
		TRY(answer(&path, (struct question){ .divided = true, .by = by }, out));
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* No file of this machine is read, so a finding depends on the input alone. */
	static const struct profile_options options = { .running = true,
							.max_spans = SIZE_MAX,
							.symfs = "tests/fuzz/seeds",
							.cache_dir = "tests/fuzz/no-cache" };
	AUTO_CLOSE int fd = fuzz_file(data, size);
	AUTO(fclose) FILE *out = fopen("/dev/null", "w");
	AUTO(profile_free) struct profile *profile = NULL;
	struct fd_path path = fd_path(fd);

	error_free(profile_load(&(const char *){ path.text }, 1, &options, &profile));
	if (!profile || !profile->processes.count)
		return 0;

	uint32_t youngest = profile->processes.items[profile->processes.count - 1]->pid;
	error_free(ask(profile, 0, (struct time_window){ 0, UINT64_MAX }, out));
	error_free(ask(profile, youngest, (struct time_window){ 1000, 100000000 }, out));
	return 0;
}
