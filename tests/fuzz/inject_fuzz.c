/* The reader with the inject chain. What the chain writes must be a recording that reads back. */
#include "fuzz.h"
#include "perfdata/reader.h"
#include "perfdata/sample_run.h"
#include "perfdata/writer.h"
#include "tool/inject_chain.h"

/* Stops an input that unpacks to more than is worth the time. */
#define MAX_RECORDS 20000

struct tally {
	struct tool tool;
	uint64_t records, samples;
};

static struct error *tally_record(struct tool *self, const struct record *rec)
{
	struct tally *tally = container_of(self, struct tally, tool);

	if (rec->type == RECORD_SAMPLE_RUN)
		tally->samples += rec->payload_size / sample_run_of(rec).sample_size;
	tally->samples += rec->type == PERF_RECORD_SAMPLE;
	if (!self->delegate)
		return NULL;
	return ++tally->records > MAX_RECORDS ? error_new("enough") : tool_pass(self, rec);
}

static struct error *tally_finish(struct tool *self)
{
	return self->delegate ? tool_finish_delegate(self) : NULL;
}

static struct error *run(int fd, const struct reader_options *options, struct tool *delegate,
			 uint64_t *samples, struct reader **reader)
{
	struct tally tally = { .tool = { tally_record, tally_finish, NULL, delegate } };

	lseek(fd, 0, SEEK_SET);
	TRY(reader_open_fd(fd, "input", options, reader));
	TRY(reader_run(*reader, &tally.tool));
	*samples = tally.samples;
	return NULL;
}

static struct error *inject(int from, int to, const struct inject_options *tools, unsigned choice,
			    uint64_t *samples)
{
	const struct locator_options files = { .cache_dir = "tests/fuzz/no-cache",
					       .read_only_cache = true,
					       .symfs = "tests/fuzz/seeds" };
	const struct reader_options reading = { .accept_cut = true,
						.sample_runs = inject_chain_takes_runs(tools) };
	const struct writer_options writing = { .fd = to,
						.pipe_mode = choice % 2,
						.zstd_level = choice / 2 % 4 == 3 };
	AUTO(locator_free) struct locator *locator = NULL;
	AUTO(reader_free) struct reader *reader = NULL;
	AUTO(tool_destroy) struct tool *chain = NULL;

	if (locator_new(&files, &locator) || writer_new(&writing, &chain) ||
	    inject_chain_push(&chain, locator, tools))
		abort();
	return run(from, &reading, chain, samples, &reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	unsigned choice = 0;

	for (size_t i = 0; i < size; i++)
		choice += data[i];

	const struct inject_options tools = { .style = choice % 5,
					      .convert_callchain = choice / 5 % 3 == 0,
					      .sched_stat = choice / 15 % 4 == 0 };
	AUTO_CLOSE int input = fuzz_file(data, size);
	AUTO_CLOSE int output = fuzz_file(NULL, 0);
	uint64_t samples_in = 0, samples_out = 0;
	AUTO(error_free)
	struct error *err = inject(input, output, &tools, choice / 60, &samples_in);
	if (err)
		return 0;

	AUTO(reader_free) struct reader *reader = NULL;
	err = run(output, NULL, NULL, &samples_out, &reader);
	if (err || (samples_out != samples_in && !tools.sched_stat)) {
		fprintf(stderr, "the output does not read back: %s\n",
			err ? err->message : "other samples");
		abort();
	}
	return 0;
}
