#include "perfdata/writer.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/io.h"
#include "perfdata/build_id.h"
#include "perfdata/file_mode.h"
#include "perfdata/offcpu.h"
#include "perfdata/pipe_mode.h"
#include "perfdata/sample_run.h"

#define FLUSH_SIZE (256 * 1024)
/* A reader lets go of a round's records at the end of the next one; more say nothing. */
#define USEFUL_ROUND_ENDS 2

_Static_assert(FLUSH_SIZE + UINT16_MAX <= COMPRESSOR_MAX_INPUT, "a flush must fit perf's buffer");

struct writer {
	struct tool tool;
	/* Where kernel records go: one of the next two. NULL before the start, or if failed. */
	struct buffer *open;
	struct buffer out;   /* whole records, ready to be written */
	struct buffer plain; /* those that follow, and are yet to be compressed */
	unsigned round_ends; /* in a row */
	struct writer_options options;
	struct metadata meta;
	struct compressor compressor;
	struct file_mode file;
	struct buffer scratch;
	uint64_t piped_bytes;
	bool knows_byte_order, failed;
	char name[];
};

/* Counts the bytes after a write, and names the output in its failure. */
static struct error *written(struct writer *writer, struct error *err)
{
	if (writer->options.bytes_written)
		*writer->options.bytes_written =
			writer->options.pipe_mode ? writer->piped_bytes : writer->file.size;
	if (!err)
		return NULL;
	writer->failed = true;
	writer->open = NULL;
	return error_wrap(err, "%s", writer->name);
}

static struct error *write_bytes(struct writer *writer, const uint8_t *bytes, size_t size,
				 bool seal)
{
	if (!writer->options.pipe_mode)
		return written(writer,
			       file_mode_append(&writer->file, &writer->meta, bytes, size, seal));
	writer->piped_bytes += size;
	return written(writer, write_all(writer->options.fd, bytes, size));
}

/* After this, `out` may take a record that is not to be compressed. */
static struct error *compress_pending(struct writer *writer)
{
	struct error *err = compressor_flush(&writer->compressor, &writer->plain, &writer->out);

	return err ? written(writer, err) : NULL;
}

static struct error *write_pending(struct writer *writer, bool seal)
{
	TRY(compress_pending(writer));
	TRY(buffer_check(&writer->out));
	TRY(write_bytes(writer, writer->out.data, writer->out.size, seal));
	buffer_clear(&writer->out);
	return NULL;
}

static struct error *flush(struct writer *writer)
{
	return write_pending(writer, false);
}

static struct error *leave_whole(struct writer *writer)
{
	return write_pending(writer, true);
}

static struct error *start(struct writer *writer)
{
	writer->out.swap = writer->meta.swap;
	/* At once, since a buffer that grew would touch twice as many fresh pages. */
	buffer_reserve(&writer->out, FLUSH_SIZE + UINT16_MAX);
	if (writer->options.pipe_mode)
		TRY(pipe_mode_begin(&writer->meta, writer->options.log, &writer->out));
	else
		TRY(written(writer, file_mode_begin(&writer->file, &writer->meta)));
	writer->open = writer->meta.compressor ? &writer->plain : &writer->out;
	if (!writer->options.live)
		return NULL;

	/* A kill can come while the features are being replaced, so records tell the vital ones. */
	if (!writer->options.pipe_mode) {
		TRY(metadata_refresh(&writer->meta));
		metadata_append_names(&writer->meta, 0, &writer->out);
		if (writer->meta.compressor)
			pipe_mode_add_feature(&writer->meta, FEATURE_COMPRESSED, NULL,
					      &writer->out);
	}
	return leave_whole(writer);
}

static struct error *append_bytes(struct writer *writer, struct buffer *to, const uint8_t *bytes,
				  size_t size)
{
	buffer_put(to, bytes, size);
	writer->round_ends = 0;
	return to->size >= FLUSH_SIZE || to->failed ? flush(writer) : NULL;
}

static struct error *append(struct writer *writer, struct buffer *to, const struct record *rec)
{
	if (rec->size > UINT16_MAX)
		return error_new("a record of %" PRIu32 " bytes is too large for perf.data",
				 rec->size);
	return append_bytes(writer, to, rec->data, rec->size);
}

static struct error *on_sample_run(struct writer *writer, const struct record *rec)
{
	if (!writer->meta.compressor)
		return append_bytes(writer, &writer->out, rec->payload, rec->payload_size);

	/* Singly, so that how the input was read has no bearing on the compressed bytes. */
	for (size_t at = 0; at < rec->payload_size;) {
		struct record sample = sample_run_at(rec, sample_run_of(rec), at);

		TRY(append(writer, &writer->plain, &sample));
		at += sample.size;
	}
	return NULL;
}

static struct error *on_event(struct writer *writer, const struct record *rec)
{
	TRY(metadata_add_event(&writer->meta, rec->event));
	if (!writer->open || !writer->options.pipe_mode)
		return NULL;
	TRY(compress_pending(writer));
	return pipe_mode_add_last_event(&writer->meta, &writer->out);
}

static struct error *on_feature(struct writer *writer, const struct record *rec)
{
	TRY(metadata_add_feature(&writer->meta, rec));
	if (!writer->open || !writer->options.pipe_mode)
		return NULL;
	pipe_mode_add_feature(&writer->meta, feature_number(rec), writer->options.log,
			      &writer->out);
	return flush(writer);
}

static struct error *on_build_id(struct writer *writer, const struct record *rec)
{
	struct build_id_entry entry;
	struct record padded;
	bool added;

	TRY(build_id_entry_parse(rec, &entry));
	TRY(build_id_entry_build(&writer->scratch, writer->meta.swap, &entry, &padded));
	TRY(metadata_add_build_id(&writer->meta, &padded, &added));
	if (!added || !(writer->options.pipe_mode || writer->options.live))
		return NULL;
	return append(writer, writer->open, &padded);
}

static struct error *on_round_end(struct writer *writer)
{
	if (writer->options.live && writer->round_ends >= USEFUL_ROUND_ENDS)
		return NULL;
	writer->round_ends++;
	TRY(compress_pending(writer));
	record_append_header(&writer->out, RECORD_FINISHED_ROUND, 0);
	if (writer->options.live)
		return leave_whole(writer);
	/* Whoever reads a pipe may be waiting for this round. */
	return writer->options.pipe_mode || writer->out.size >= FLUSH_SIZE ? flush(writer) : NULL;
}

/* perf's own records stay uncompressed, as perf leaves them. */
static struct error *on_other_user_record(struct writer *writer, const struct record *rec)
{
	TRY(compress_pending(writer));
	if (rec->type == RECORD_AUXTRACE && !writer->options.pipe_mode) {
		const struct section *data = &writer->file.data;
		struct section place = { data->offset + data->size + writer->out.size, rec->size };

		TRY(metadata_add_aux_record(&writer->meta, place));
	}
	TRY(append(writer, &writer->out, rec));
	if (!rec->payload_size)
		return NULL;
	TRY(flush(writer));
	return write_bytes(writer, rec->payload, rec->payload_size, false);
}

static struct error *check_byte_order(struct writer *writer, const struct record *rec)
{
	if (!writer->knows_byte_order)
		writer->meta.swap = rec->swap;
	writer->knows_byte_order = true;
	if (rec->swap != writer->meta.swap && rec->type != RECORD_BUILD_ID &&
	    rec->type != RECORD_FINISHED_ROUND)
		return error_new("a record of type %" PRIu32 " is in another byte order",
				 rec->type);
	return NULL;
}

static struct error *failed_before(const struct writer *writer)
{
	return error_os(EIO, "%s: cannot go on after a failed write", writer->name);
}

static __attribute__((noinline)) struct error *take_any(struct writer *writer,
							const struct record *rec)
{
	struct note note;

	if (writer->failed)
		return failed_before(writer);
	TRY(check_byte_order(writer, rec));
	if (rec->type == RECORD_ATTR)
		return on_event(writer, rec);
	if (rec->type == RECORD_FEATURE)
		return on_feature(writer, rec);
	if (!writer->open)
		TRY(start(writer));
	if (rec->type == RECORD_SAMPLE_RUN)
		return on_sample_run(writer, rec);
	if (rec->type == RECORD_BUILD_ID)
		return on_build_id(writer, rec);
	if (rec->type == RECORD_FINISHED_ROUND)
		return on_round_end(writer);
	if (rec->type < RECORD_FIRST_USER_TYPE || note_parse(rec, &note))
		return append(writer, writer->open, rec);
	return on_other_user_record(writer, rec);
}

static struct error *writer_record(struct tool *self, const struct record *rec)
{
	struct writer *writer = container_of(self, struct writer, tool);

	if (rec->type == PERF_RECORD_SAMPLE && writer->open)
		return append(writer, writer->open, rec);
	return take_any(writer, rec);
}

static struct error *writer_finish(struct tool *self)
{
	struct writer *writer = container_of(self, struct writer, tool);

	if (writer->failed)
		return failed_before(writer);
	if (!writer->open)
		TRY(start(writer));
	TRY(compress_pending(writer));
	/* perf takes a file with no records for one whose recorder was killed. */
	if (!writer->options.pipe_mode && !writer->file.data.size && !writer->out.size)
		record_append_header(&writer->out, RECORD_FINISHED_ROUND, 0);
	return leave_whole(writer);
}

static void writer_destroy(struct tool *self)
{
	struct writer *writer = container_of(self, struct writer, tool);

	buffer_release(&writer->out);
	buffer_release(&writer->plain);
	buffer_release(&writer->scratch);
	metadata_release(&writer->meta);
	compressor_release(&writer->compressor);
	file_mode_release(&writer->file);
	free(writer);
}

struct error *writer_new(const struct writer_options *options, struct tool **out)
{
	const char *name = options->name ?: "output";
	struct writer *writer = calloc(1, sizeof(*writer) + strlen(name) + 1);

	if (!writer)
		return error_no_memory();
	writer->tool = (struct tool){ writer_record, writer_finish, writer_destroy, NULL };
	writer->options = *options;
	writer->file = (struct file_mode){ .fd = options->fd, .live = options->live };
	writer->meta.pipe_mode = options->pipe_mode;
	writer->compressor.level = options->zstd_level;
	if (options->zstd_level)
		writer->meta.compressor = &writer->compressor;
	memcpy(writer->name, name, strlen(name) + 1);
	if (options->pipe_mode)
		pipe_enlarge(options->fd);
	*out = &writer->tool;
	return NULL;
}
