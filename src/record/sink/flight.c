#include "record/sink/flight.h"

#include "base/units.h"
#include "perfdata/record_buffer.h"
#include "profile/build/stall.h"
#include "record/sink/history.h"
#include "record/stream/live_record.h"

#define SEGMENTS_PER_WINDOW 10
#define SHORTEST_SEGMENT_NS (100 * NS_PER_MS)

/* The records from one checkpoint to the next, or a part of them where they are many. */
struct segment {
	uint64_t begin_ns;
	struct buffer records;
};

struct flight {
	struct tool tool;
	struct flight_options options;
	struct history history; /* up to the oldest segment */
	ARRAY(struct segment) segments;
	size_t bytes;
	struct stall_watch *watch;
	bool stalled, warned;
	uint64_t next_trigger_ns, end_ns;
};

uint64_t flight_checkpoint_interval(uint64_t window_ns, uint64_t trigger_ns)
{
	uint64_t interval_ns = window_ns / SEGMENTS_PER_WINDOW;

	if (trigger_ns)
		interval_ns = MIN(interval_ns, trigger_ns / 2);
	return MAX(interval_ns, SHORTEST_SEGMENT_NS);
}

static struct error *begin_segment(struct flight *flight, uint64_t time_ns)
{
	return ARRAY_PUSH(flight->segments, (struct segment){ .begin_ns = time_ns })
		       ? NULL
		       : error_no_memory();
}

static struct error *forget_oldest(struct flight *flight)
{
	struct segment *segments = flight->segments.items;
	AUTO_BUFFER struct buffer records = segments[0].records;
	struct record rec;

	memmove(segments, segments + 1, --flight->segments.count * sizeof(*segments));
	flight->bytes -= records.size;
	for (size_t at = 0; record_buffer_next(&records, &at, &rec);)
		TRY(history_update(&flight->history, &rec));
	return NULL;
}

static struct error *forget_before(struct flight *flight, uint64_t now_ns)
{
	while (flight->segments.count > 1 &&
	       flight->segments.items[1].begin_ns + flight->options.window_ns <= now_ns)
		TRY(forget_oldest(flight));
	return NULL;
}

static struct error *write_window(struct flight *flight, struct output_file *file, uint64_t end_ns)
{
	AUTO(tool_destroy) struct tool *writer = NULL;
	struct record rec;

	TRY(pieces_writer(flight->options.pieces, file, false, &writer));
	TRY(history_replay(&flight->history, flight->segments.items[0].begin_ns, writer));
	ARRAY_FOR_EACH(segment, flight->segments)
		for (size_t at = 0; record_buffer_next(&segment->records, &at, &rec);)
			if (rec.type != RECORD_FORGET)
				TRY(writer->record(writer, &rec));
	TRY(pass_note(writer, flight->history.event,
		      &(struct note){ .kind = NOTE_END, .time = end_ns }));
	return writer->finish(writer);
}

static struct error *write_piece(struct flight *flight, uint64_t end_ns)
{
	struct short_text suffix = pieces_next_suffix(flight->options.pieces);
	AUTO(output_file_free) struct output_file *file = NULL;

	TRY(output_file_open_beside(flight->options.last, suffix.text, OUTPUT_ATOMIC, &file));
	TRY(write_window(flight, file, end_ns));
	TRY(output_file_commit(file));
	output_file_free(TAKE(file));
	return pieces_keep(flight->options.pieces, suffix.text);
}

static struct error *write_piece_if_room(struct flight *flight, uint64_t end_ns)
{
	AUTO(error_free) struct error *err = write_piece(flight, end_ns);

	if (!err || !is_lack_of_space(err))
		return TAKE(err);
	log_warning(flight->options.pieces->log, "%s; the recording goes on", err->message);
	return NULL;
}

static struct error *take_checkpoint(struct flight *flight, const struct record *rec)
{
	/* A stall that goes on, or comes again, gives one piece for each window. */
	bool triggered = flight->stalled && rec->time >= flight->next_trigger_ns;

	if (!flight->stalled)
		TRY(forget_before(flight, rec->time));
	if (triggered || rec->misc == CHECKPOINT_REQUESTED) {
		TRY(write_piece_if_room(flight, rec->time));
		flight->stalled = false;
	}
	if (triggered)
		flight->next_trigger_ns = rec->time + flight->options.window_ns;
	if (flight->stalled)
		TRY(forget_before(flight, flight->next_trigger_ns));
	return begin_segment(flight, rec->time);
}

static struct error *keep(struct flight *flight, const struct record *rec)
{
	struct buffer *records = &flight->segments.items[flight->segments.count - 1].records;
	size_t before = records->size;

	TRY(record_buffer_append(records, rec));
	flight->bytes += records->size - before;
	if (records->size > FLIGHT_MAX_BYTES / SEGMENTS_PER_WINDOW && rec->time)
		TRY(begin_segment(flight, rec->time));
	if (flight->bytes <= FLIGHT_MAX_BYTES)
		return NULL;
	if (!flight->warned)
		log_warning(
			flight->options.pieces->log,
			"%s of records do not fit %s, so less is kept; shorten --flight or raise "
			"--off-cpu-thresh",
			duration_text(flight->options.window_ns).text,
			size_text(FLIGHT_MAX_BYTES).text);
	flight->warned = true;
	return flight->segments.count > 1 ? forget_oldest(flight) : NULL;
}

static struct error *flight_record(struct tool *self, const struct record *rec)
{
	struct flight *flight = container_of(self, struct flight, tool);
	struct note note = { 0 };
	bool stalled = false;

	if (rec->type == RECORD_CHECKPOINT)
		return take_checkpoint(flight, rec);
	if (flight->watch)
		TRY(stall_watch_record(flight->watch, rec, &stalled));
	flight->stalled |= stalled;

	note_parse(rec, &note);
	if (!flight->segments.count) {
		TRY(history_update(&flight->history, rec));
		return note.kind == NOTE_BEGIN ? begin_segment(flight, note.time) : NULL;
	}
	if (note.kind == NOTE_END)
		flight->end_ns = note.time;
	return note.kind == NOTE_END || record_is_thread_total(rec) ? NULL : keep(flight, rec);
}

static struct error *flight_finish(struct tool *self)
{
	struct flight *flight = container_of(self, struct flight, tool);

	if (!flight->stalled)
		TRY(forget_before(flight, flight->end_ns));
	return write_window(flight, flight->options.last, flight->end_ns);
}

static void flight_destroy(struct tool *self)
{
	struct flight *flight = container_of(self, struct flight, tool);

	ARRAY_FOR_EACH(segment, flight->segments)
		buffer_release(&segment->records);
	free(flight->segments.items);
	stall_watch_free(flight->watch);
	history_release(&flight->history);
	free(flight);
}

struct error *flight_sink_new(const struct flight_options *options, struct tool **out)
{
	AUTO_FREE struct flight *flight = calloc(1, sizeof(*flight));
	if (!flight)
		return error_no_memory();

	flight->tool = (struct tool){ flight_record, flight_finish, flight_destroy, NULL };
	flight->options = *options;
	if (options->trigger_ns)
		TRY(stall_watch_new(options->machine, options->locator, options->trigger_ns,
				    &flight->watch));
	*out = &TAKE(flight)->tool;
	return NULL;
}
