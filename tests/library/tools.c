/* A delegate tool of the user's, while recording and while injecting. */
#include <string.h>
#include <unistd.h>

#include "user.h"

struct tally {
	uint64_t ns;
	unsigned copies, finishes;
};

/* Passes each wait on `copies` times, from memory of its own. */
static struct offcpu_error *repeat(void *context, const struct offcpu_record *record,
				   struct offcpu_delegate *delegate)
{
	static uint64_t copy[UINT16_MAX / sizeof(uint64_t) + 1];
	struct offcpu_error *error = NULL;
	struct tally *tally = context;

	CHECK(!tally->finishes);
	if (record->header->type != PERF_RECORD_SAMPLE || strcmp(record->event, "offcpu-time") != 0)
		return offcpu_pass(delegate, record->header);
	CHECK(record->time_ns && record->pid == (uint32_t)getpid());
	tally->ns += record->period;
	memcpy(copy, record->header, record->header->size);
	for (unsigned i = 0; i < tally->copies && !error; i++)
		error = offcpu_pass(delegate, (const struct perf_event_header *)copy);
	return error;
}

static struct offcpu_error *finish(void *context)
{
	((struct tally *)context)->finishes++;
	return NULL;
}

static void own_tool(void)
{
	struct tally tally = { .copies = 1 };
	struct offcpu_tool tool = { sizeof(tool), repeat, finish, &tally };
	struct offcpu_record_options live = { .size = sizeof(live),
					      .output = "perf.data",
					      .tool = &tool };
	struct offcpu_file_options options = { .size = sizeof(options), .tool = &tool };
	struct offcpu_waits *waits;
	uint64_t ns = record_nap(&live), seen_live = tally.ns;

	CHECK(tally.ns >= NAP_NS - THRESHOLD_NS && tally.finishes == 1);

	tally = (struct tally){ .copies = 2 };
	succeeds(offcpu_inject("perf.data", "twice.data", &options));
	CHECK(tally.ns == seen_live && tally.finishes == 1);
	succeeds(offcpu_read("twice.data", NULL, &waits));
	check_napped(waits, 2, 2 * ns);

	tally = (struct tally){ .copies = 0 };
	succeeds(offcpu_inject("perf.data", "perf.data", &options));
	succeeds(offcpu_read("perf.data", NULL, &waits));
	CHECK(!offcpu_waits_at(waits, 0));
	offcpu_waits_free(waits);
}

static struct offcpu_error *refuse_samples(void *context, const struct offcpu_record *record,
					   struct offcpu_delegate *delegate)
{
	if (record->header->type == PERF_RECORD_SAMPLE)
		return context ? offcpu_pass(delegate, context) : offcpu_error_new("100% refused");
	return offcpu_pass(delegate, record->header);
}

static void failing_tool(void)
{
	struct offcpu_tool tool = { .size = sizeof(tool), .record = refuse_samples };
	struct offcpu_record_options live = { .size = sizeof(live), .output = "perf.data" };
	struct offcpu_file_options options = { .size = sizeof(options), .tool = &tool };
	struct offcpu_recording *recording;
	struct offcpu_waits *waits;
	uint64_t ns = record_nap(&live);

	fails(offcpu_inject("perf.data", "perf.data", &options), "100% refused");
	tool.context = &(struct perf_event_header){ .type = PERF_RECORD_SAMPLE };
	fails(offcpu_inject("perf.data", "perf.data", &options), "size 0");
	succeeds(offcpu_read("perf.data", NULL, &waits));
	check_napped(waits, 1, ns);

	tool.context = NULL;
	live = (struct offcpu_record_options){ .size = sizeof(live), .tool = &tool };
	succeeds(offcpu_start(&live, &recording));
	nap();
	fails(offcpu_stop(recording, &waits), "100% refused");
	CHECK(!waits);
}

static void inject_ids(void)
{
	struct offcpu_file_options options = { .size = sizeof(options), .style = "all" };

	succeeds(offcpu_inject("perf.data", "ids.data", &options));
}

const struct test_case tool_cases[] = {
	{ "own-tool", own_tool },
	{ "failing-tool", failing_tool },
	{ "inject-ids", inject_ids },
	{ 0 },
};
