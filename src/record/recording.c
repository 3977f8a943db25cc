#include "record/recording.h"

#include "record/sink/flight.h"
#include "record/sink/rotate.h"
#include "tool/frame_names.h"
#include "tool/jit_maps.h"
#include "tool/pin.h"
#include "tool/track.h"
#include "tool/unwind.h"

#define SIZE_CHECK_NS (100 * NS_PER_MS)

struct recording {
	struct recording_options options;
	struct machine *machine;
	struct locator *locator;
	struct output_file *file;
	struct pieces pieces;
	struct recorder *recorder;
	atomic_bool piece_is_full;
	uint64_t began_ns, checkpoint_interval_ns, next_checkpoint_ns;
};

static struct error *discard_record(UNUSED struct tool *self, UNUSED const struct record *rec)
{
	return NULL;
}

static struct error *discard_finish(UNUSED struct tool *self)
{
	return NULL;
}

static void discard_destroy(UNUSED struct tool *self)
{
}

static struct error *make_sink(struct recording *recording, struct tool **sink)
{
	static struct tool discard = { discard_record, discard_finish, discard_destroy, NULL };
	const struct recording_options *options = &recording->options;

	if (!options->path) {
		*sink = &discard;
		return NULL;
	}
	TRY(output_file_open(options->path, OUTPUT_KEEP_OLD, 0600, &recording->file));
	if (!options->flight_ns && !options->rotation.enabled)
		return pieces_writer(&recording->pieces, recording->file, true, sink);
	if (!recording->file->seekable)
		return error_new("%s cannot be cut into pieces; give -o the name of a regular file",
				 options->path);

	if (options->rotation.enabled) {
		recording->checkpoint_interval_ns = options->rotation.interval_ns;
		return rotate_sink_new(
			&(struct rotate_options){ .pieces = &recording->pieces,
						  .first = recording->file,
						  .size_limit = options->rotation.size,
						  .is_full = &recording->piece_is_full },
			sink);
	}
	recording->checkpoint_interval_ns =
		flight_checkpoint_interval(options->flight_ns, options->trigger_ns);
	return flight_sink_new(&(struct flight_options){ .pieces = &recording->pieces,
							 .last = recording->file,
							 .window_ns = options->flight_ns,
							 .trigger_ns = options->trigger_ns,
							 .machine = recording->machine,
							 .locator = recording->locator },
			       sink);
}

static struct error *make_chain(struct recording *recording, struct tool **chain)
{
	const struct recording_options *options = &recording->options;
	struct machine *machine = recording->machine;
	struct locator *locator = recording->locator;

	TRY(make_sink(recording, chain));
	if (options->push_tools)
		TRY(options->push_tools(options->push_context, chain, machine, locator));
	TRY(frame_names_tool_push(chain, machine, locator));
	TRY(buildid_tool_push(chain, machine, locator, &options->build_ids));
	TRY(jit_maps_tool_push(chain, machine, locator));
	TRY(unwind_tool_push_live(chain, machine, locator, options->recorder.log));
	TRY(track_tool_push(chain, machine));
	return pin_tool_push(chain, locator_pins(locator));
}

struct error *recording_start(const struct recording_options *options, struct recording **out)
{
	AUTO(recording_free) struct recording *recording = calloc(1, sizeof(*recording));
	if (!recording)
		return error_no_memory();

	recording->options = *options;
	recording->options.locator.live = true;
	recording->options.build_ids.drops_unused_mappings = true;
	recording->options.recorder.forget_interval_ns = options->flight_ns;
	recording->pieces = (struct pieces){ .path = options->path,
					     .zstd_level = options->zstd_level,
					     .max_kept = options->max_pieces,
					     .log = options->recorder.log };
	TRY(machine_new(&recording->machine));
	recording->options.recorder.machine = recording->machine;
	TRY(locator_new(&recording->options.locator, &recording->locator));

	AUTO(tool_destroy) struct tool *chain = NULL;
	TRY(recorder_open(&recording->options.recorder, recording->locator, &recording->recorder));
	TRY(make_chain(recording, &chain));
	TRY(recorder_start(recording->recorder, TAKE(chain)));
	recording->began_ns = monotonic_ns();
	recording->next_checkpoint_ns = recording->began_ns + recording->checkpoint_interval_ns;
	*out = TAKE(recording);
	return NULL;
}

struct error *recording_commit(struct recording *recording)
{
	if (!recording->file)
		return NULL;
	/* A flight has nothing to show until its end. */
	return recording->options.flight_ns ? output_file_retire(recording->options.path)
					    : output_file_commit(recording->file);
}

uint64_t recording_began_ns(const struct recording *recording)
{
	return recording->began_ns;
}

int recording_failure_fd(const struct recording *recording)
{
	return recorder_failure_fd(recording->recorder);
}

uint64_t recording_tend(struct recording *recording, uint64_t now_ns)
{
	uint64_t interval_ns = recording->checkpoint_interval_ns;

	if (recording->options.rotation.size) {
		if (atomic_exchange(&recording->piece_is_full, false))
			recorder_checkpoint(recording->recorder, false);
		return now_ns + SIZE_CHECK_NS;
	}
	if (!interval_ns)
		return UINT64_MAX;
	if (now_ns >= recording->next_checkpoint_ns) {
		recorder_checkpoint(recording->recorder, false);
		recording->next_checkpoint_ns +=
			((now_ns - recording->next_checkpoint_ns) / interval_ns + 1) * interval_ns;
	}
	return recording->next_checkpoint_ns;
}

void recording_request_piece(struct recording *recording)
{
	recorder_checkpoint(recording->recorder, true);
}

struct error *recording_stop(struct recording *recording)
{
	struct error *err = recorder_stop(recording->recorder);

	if (!recording->file || recording->options.rotation.enabled ||
	    (err && recording->options.flight_ns))
		return err;
	return error_first(err, pieces_settle(&recording->pieces, recording->file, ""));
}

const char *recording_last_path(const struct recording *recording)
{
	const struct pieces *pieces = &recording->pieces;

	if (recording->options.rotation.enabled && pieces->kept.count)
		return pieces->kept.items[pieces->kept.count - 1];
	return pieces->path;
}

uint64_t recording_last_size(const struct recording *recording)
{
	return recording->pieces.bytes_written;
}

uint64_t recording_unwritten_ns(const struct recording *recording)
{
	return recording->pieces.unwritten_ns;
}

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	recorder_free(recording->recorder);
	pieces_release(&recording->pieces);
	output_file_free(recording->file);
	locator_free(recording->locator);
	machine_free(recording->machine);
	free(recording);
}
