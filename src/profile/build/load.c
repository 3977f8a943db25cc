/* Reads stored recordings into a profile. */
#include "base/io.h"
#include "base/path.h"
#include "perfdata/deferred.h"
#include "perfdata/order.h"
#include "perfdata/reader.h"
#include "profile/build/collector.h"
#include "profile/store.h"
#include "tool/track.h"
#include "tool/unwind.h"

/* What a first reading of a stream learns for a second. */
struct hindsight {
	struct late_names names;
	struct late_phases phases;
};

struct sink {
	struct tool tool;
	struct collector *collector;
};

static struct error *sink_record(struct tool *self, const struct record *rec)
{
	return collector_record(container_of(self, struct sink, tool)->collector, rec);
}

static struct error *sink_finish(struct tool *self)
{
	return collector_finish(container_of(self, struct sink, tool)->collector);
}

static void sink_destroy(struct tool *self)
{
	struct sink *sink = container_of(self, struct sink, tool);

	collector_free(sink->collector);
	free(sink);
}

static struct error *sink_new(const struct collector_setup *setup, struct tool **out)
{
	AUTO_FREE struct sink *sink = malloc(sizeof(*sink));

	if (!sink)
		return error_no_memory();
	sink->tool = (struct tool){ sink_record, sink_finish, sink_destroy, NULL };
	TRY(collector_new(setup, &sink->collector));
	*out = &TAKE(sink)->tool;
	return NULL;
}

static struct error *load_one(struct collector_setup setup)
{
	const struct profile_options *options = setup.options;
	AUTO_CLOSE int fd = -1;
	AUTO(reader_free) struct reader *reader = NULL;
	AUTO(machine_free) struct machine *machine = NULL;
	AUTO(locator_free) struct locator *locator = NULL;
	AUTO(tool_destroy) struct tool *chain = NULL;

	TRY(locator_new(&(struct locator_options){ .cache_dir = options->cache_dir,
						   .read_only_cache = true,
						   .symfs = options->symfs,
						   .log = options->log },
			&locator));
	TRY(locator_open_recording(locator, setup.path, &fd));
	TRY(reader_open_fd(
		fd, input_name(setup.path),
		&(struct reader_options){ .log = options->log,
					  .accept_cut = true,
					  .progress = options->progress,
					  .progress_context = options->progress_context },
		&reader));
	TRY(machine_new(&machine));
	setup.machine = machine;
	setup.locator = locator;
	TRY(sink_new(&setup, &chain));
	TRY(unwind_tool_push(&chain, machine, locator, NULL));
	TRY(track_tool_push(&chain, machine));
	TRY(deferred_tool_push(&chain));
	TRY(loose_order_tool_push(&chain));
	return reader_run(reader, chain);
}

static struct error *load_all(const char *const *paths, size_t count,
			      const struct profile_options *options, struct hindsight *late,
			      struct profile **out)
{
	AUTO(filter_free) struct filter *filter = NULL;
	AUTO(profile_free) struct profile *profile = profile_new(options);

	if (!profile)
		return error_no_memory();
	TRY(filter_new(&options->filter, &filter));
	profile->filtered = filter_is_selective(filter);

	struct aggregator aggregator = { profile, options, filter };
	struct cut_waits cut = { 0 };
	struct error *err = NULL;
	for (size_t i = 0; i < count && !err; i++)
		err = load_one((struct collector_setup){ .profile = profile,
							 .path = paths[i],
							 .options = options,
							 .filter = filter,
							 .late_names = &late[i].names,
							 .late_phases = &late[i].phases,
							 .cut_waits = count > 1 ? &cut : NULL });
	err = err ?: cut_waits_join(&cut, &aggregator);
	free(cut.parts.items);
	TRY(err);
	TRY(aggregator_finish(&aggregator));
	*out = TAKE(profile);
	return NULL;
}

static bool is_worth_reading_again(const char *const *paths, size_t count,
				   const struct hindsight *late)
{
	bool found = false;

	for (size_t i = 0; i < count; i++) {
		if (!can_be_read_again(paths[i]))
			return false;
		found |= late[i].names.found || late[i].phases.found;
	}
	return found;
}

struct error *profile_load(const char *const *paths, size_t count,
			   const struct profile_options *options, struct profile **out)
{
	AUTO_FREE struct hindsight *late = calloc(count, sizeof(*late));
	struct profile_options quiet = *options;

	if (!late)
		return error_no_memory();

	struct error *err = load_all(paths, count, options, late, out);
	if (!err && is_worth_reading_again(paths, count, late)) {
		profile_free(TAKE(*out));
		quiet.log = NULL;
		err = load_all(paths, count, &quiet, late, out);
	}
	for (size_t i = 0; i < count; i++) {
		late_names_release(&late[i].names);
		buffer_release(&late[i].phases.all);
	}
	return err;
}
