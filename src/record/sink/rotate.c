#include "record/sink/rotate.h"

#include "record/sink/history.h"
#include "record/stream/live_record.h"

struct rotation {
	struct tool tool;
	struct rotate_options options;
	struct history history;
	struct output_file *file; /* NULL during the first piece */
	struct tool *writer;
	uint64_t head_size; /* of what the piece began with, which no cut would make smaller */
	bool said_full;
};

static struct error *close_piece(struct rotation *rotation)
{
	struct pieces *pieces = rotation->options.pieces;
	AUTO_FREE char *name = NULL;

	TRY(rotation->writer->finish(rotation->writer));
	TRY(pieces_next_name(pieces, &name));
	if (rename(pieces->path, name) < 0)
		return error_os(errno, "cannot rename %s to %s", pieces->path, name);
	return pieces_keep(pieces, TAKE(name));
}

static struct error *open_piece(struct rotation *rotation, uint64_t time_ns)
{
	struct pieces *pieces = rotation->options.pieces;

	tool_destroy(TAKE(rotation->writer));
	output_file_free(TAKE(rotation->file));
	TRY(pieces_open(pieces->path, OUTPUT_KEEP_OLD, &rotation->file));
	TRY(pieces_writer(pieces, rotation->file, true, &rotation->writer));
	TRY(history_retell(&rotation->history, time_ns, rotation->writer));
	TRY(pass_mark(rotation->writer, RECORD_FINISHED_ROUND, 0, 0));
	rotation->head_size = pieces->bytes_written;
	rotation->said_full = false;
	return output_file_commit(rotation->file);
}

static struct error *rotate_record(struct tool *self, const struct record *rec)
{
	struct rotation *rotation = container_of(self, struct rotation, tool);
	const struct rotate_options *options = &rotation->options;

	if (rec->type == RECORD_CHECKPOINT) {
		TRY(pass_note(rotation->writer, rotation->history.event,
			      &(struct note){ .kind = NOTE_END, .time = rec->time }));
		TRY(close_piece(rotation));
		/* The tools are about to be told so. */
		TRY(history_update(&rotation->history, &(struct record){ .type = RECORD_FORGET }));
		return open_piece(rotation, rec->time);
	}
	if (rec->type == RECORD_FORGET || history_is_of_the_whole(rec))
		return NULL;
	TRY(history_update(&rotation->history, rec));
	TRY(rotation->writer->record(rotation->writer, rec));
	if (options->size_limit && !rotation->said_full &&
	    options->pieces->bytes_written >= MAX(options->size_limit, 2 * rotation->head_size)) {
		rotation->said_full = true;
		*options->is_full = true;
	}
	return NULL;
}

static struct error *rotate_finish(struct tool *self)
{
	return close_piece(container_of(self, struct rotation, tool));
}

static void rotate_destroy(struct tool *self)
{
	struct rotation *rotation = container_of(self, struct rotation, tool);

	tool_destroy(rotation->writer);
	output_file_free(rotation->file);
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
	TRY(pieces_writer(options->pieces, options->first, true, &rotation->writer));
	*out = &TAKE(rotation)->tool;
	return NULL;
}
