#include "record/sink/rotate.h"

#include "record/sink/history.h"
#include "record/stream/live_record.h"

#define RETRY_NS (500 * NS_PER_MS)

struct rotation {
	struct tool tool;
	struct rotate_options options;
	struct history history;
	struct output_file *file; /* options.first, or our own; NULL between pieces */
	struct tool *writer;	  /* NULL while the disk is full */
	uint64_t head_size; /* of what the piece began with, which no cut would make smaller */
	bool said_full;

	uint64_t now_ns, written_ns; /* the stream's time, and how far the disk has it */
	struct note unwritten;	     /* what came since, as a NOTE_LOSS */
	uint64_t retry_ns;
};

static void drop_file(struct rotation *rotation)
{
	struct output_file *file = TAKE(rotation->file);

	if (file != rotation->options.first)
		output_file_free(file);
}

static struct error *close_piece(struct rotation *rotation)
{
	struct pieces *pieces = rotation->options.pieces;

	if (!rotation->file)
		return NULL;

	struct short_text suffix = pieces_next_suffix(pieces);
	TRY(pieces_settle(pieces, rotation->file, suffix.text));
	drop_file(rotation);
	return pieces_keep(pieces, suffix.text);
}

static void mark_written(struct rotation *rotation)
{
	rotation->written_ns = rotation->now_ns;
	rotation->unwritten = (struct note){ .kind = NOTE_LOSS };
}

static void count_unwritten(struct rotation *rotation, const struct record *rec)
{
	struct note *lost = &rotation->unwritten, note;
	struct sample sample;

	if (rec->type == PERF_RECORD_SAMPLE && strcmp(rec->event->name, EVENT_NAME_WAKER) != 0) {
		AUTO(error_free) struct error *err = sample_parse(rec, &sample);

		lost->loss.samples++;
		lost->loss.ns += err ? 0 : sample.period;
	} else if (note_parse(rec, &note) && note.kind == NOTE_BEGIN) {
		rotation->written_ns = note.time;
	} else if (note_parse(rec, &note) && note.kind == NOTE_LOSS) {
		lost->loss.samples += note.loss.samples;
		lost->loss.ns += note.loss.ns;
		lost->loss.threads += note.loss.threads;
		lost->loss.sideband_records += note.loss.sideband_records;
	}
}

/* It begins where the disk's account ends, and counts what came since as lost. */
static struct error *open_piece(struct rotation *rotation)
{
	struct pieces *pieces = rotation->options.pieces;
	AUTO(output_file_free) struct output_file *file = NULL;
	AUTO(tool_destroy) struct tool *writer = NULL;

	TRY(close_piece(rotation));
	TRY(output_file_open_beside(rotation->options.first, "", OUTPUT_KEEP_OLD, &file));
	TRY(pieces_writer(pieces, file, true, &writer));
	TRY(history_replay(&rotation->history, rotation->written_ns, writer));
	rotation->unwritten.time = rotation->now_ns;
	if (rotation->unwritten.loss.samples)
		TRY(pass_note(writer, rotation->history.event, &rotation->unwritten));
	TRY(pass_mark(writer, RECORD_FINISHED_ROUND, 0, 0));
	TRY(output_file_commit(file));
	rotation->file = TAKE(file);
	rotation->writer = TAKE(writer);
	rotation->head_size = pieces->bytes_written;
	rotation->said_full = false;
	pieces->unwritten_ns += rotation->unwritten.loss.ns;
	mark_written(rotation);
	return NULL;
}

static struct error *end_piece(struct rotation *rotation)
{
	AUTO(tool_destroy) struct tool *writer = TAKE(rotation->writer);

	TRY(pass_note(writer, rotation->history.event,
		      &(struct note){ .kind = NOTE_END, .time = rotation->now_ns }));
	TRY(writer->finish(writer));
	mark_written(rotation);
	return NULL;
}

static struct error *cut(struct rotation *rotation)
{
	if (rotation->writer)
		TRY(end_piece(rotation));
	return open_piece(rotation);
}

static struct error *write_record(struct rotation *rotation, const struct record *rec)
{
	const struct rotate_options *options = &rotation->options;

	if (!rotation->writer)
		return rec->type == RECORD_FINISHED_ROUND && monotonic_ns() >= rotation->retry_ns
			       ? open_piece(rotation)
			       : NULL;
	TRY(rotation->writer->record(rotation->writer, rec));
	if (rec->type == RECORD_FINISHED_ROUND)
		mark_written(rotation);
	if (options->size_limit && !rotation->said_full &&
	    options->pieces->bytes_written >= MAX(options->size_limit, 2 * rotation->head_size)) {
		rotation->said_full = true;
		*options->is_full = true;
	}
	return NULL;
}

static struct error *rotate_record(struct tool *self, const struct record *rec)
{
	struct rotation *rotation = container_of(self, struct rotation, tool);
	bool was_writing = rotation->writer, cuts = rec->type == RECORD_CHECKPOINT;

	if (rec->type == RECORD_FORGET || record_is_thread_total(rec))
		return NULL;
	rotation->now_ns = cuts ? rec->time : MAX(rotation->now_ns, rec->time);
	/* After a cut, the tools are about to be told to forget. */
	TRY(history_update(&rotation->history,
			   cuts ? &(struct record){ .type = RECORD_FORGET } : rec));
	count_unwritten(rotation, rec);

	AUTO(error_free) struct error *err = cuts ? cut(rotation) : write_record(rotation, rec);
	/* A disk that is full from the start is no passing trouble. */
	if (!err || !is_lack_of_space(err) || !rotation->history.begin.size)
		return TAKE(err);
	if (was_writing)
		log_warning(rotation->options.pieces->log, "%s; waits are lost until there is room",
			    err->message);
	tool_destroy(TAKE(rotation->writer));
	rotation->retry_ns = monotonic_ns() + RETRY_NS;
	return NULL;
}

static struct error *rotate_finish(struct tool *self)
{
	struct rotation *rotation = container_of(self, struct rotation, tool);

	if (rotation->writer) {
		TRY(rotation->writer->finish(rotation->writer));
	} else {
		TRY(open_piece(rotation));
		TRY(end_piece(rotation));
	}
	return close_piece(rotation);
}

static void rotate_destroy(struct tool *self)
{
	struct rotation *rotation = container_of(self, struct rotation, tool);

	tool_destroy(rotation->writer);
	drop_file(rotation);
	history_release(&rotation->history);
	free(rotation);
}

struct error *rotate_sink_new(const struct rotate_options *options, struct tool **out)
{
	AUTO_FREE struct rotation *rotation = calloc(1, sizeof(*rotation));
	if (!rotation)
		return error_no_memory();

	rotation->tool = (struct tool){ rotate_record, rotate_finish, rotate_destroy, NULL };
	rotation->options = *options;
	rotation->file = options->first;
	mark_written(rotation);
	TRY(pieces_writer(options->pieces, options->first, true, &rotation->writer));
	*out = &TAKE(rotation)->tool;
	return NULL;
}
