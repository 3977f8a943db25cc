#include "perfdata/reader.h"

#include <inttypes.h>

#include "base/units.h"
#include "perfdata/limits.h"
#include "perfdata/preamble.h"
#include "perfdata/zstd.h"

struct reader {
	struct reader_options options;
	struct source source;
	struct header header;
	struct preamble preamble;
	struct tool *chain;
	struct decompressor decompressor;
	struct buffer unpacked; /* between compressed records, the start of a record */
	uint64_t next_progress;
	int zstd_level;
	bool warned_of_cut;
	char name[];
};

/* The input ends early, which the caller may accept. Takes cause. */
static struct error *cut_short(struct reader *reader, struct error *cause)
{
	if (cause->os_code)
		return cause;
	if (!reader->options.accept_cut)
		return error_advise(cause,
				    "'offcpu-rec report' still reads the part that is whole");
	if (!reader->warned_of_cut)
		log_warning(reader->options.log, "%s: %s; reading up to its last whole record",
			    reader->name, cause->message);
	reader->warned_of_cut = true;
	error_free(cause);
	return NULL;
}

/* bytes holds a header at least. */
static inline void frame(struct record *rec, const uint8_t *bytes)
{
	struct perf_event_header header;

	memcpy(&header, bytes, sizeof(header));
	rec->data = bytes;
	rec->type = rec->swap ? bswap_32(header.type) : header.type;
	rec->misc = rec->swap ? bswap_16(header.misc) : header.misc;
	rec->size = rec->swap ? bswap_16(header.size) : header.size;
}

/*
 * The hot loop: passes on the whole kernel records at the cursor, and stops at anything else.
 * Unpacked records all have the offset of their compressed one.
 */
static struct error *pass_kernel_records(struct reader *reader, struct cursor *c, uint64_t offset,
					 bool unpacked)
{
	struct event_set *events = &reader->preamble.events;
	struct sample_run run = { .in_place = !unpacked };
	struct tool *chain = reader->chain;
	const uint8_t *at = c->data + c->at, *end = c->data + c->size;

	while (end - at >= RECORD_HEADER_SIZE) {
		struct record rec = { .swap = c->swap, .offset = offset };

		frame(&rec, at);
		if (!rec.type || rec.type >= RECORD_FIRST_USER_TYPE ||
		    rec.size < RECORD_HEADER_SIZE || rec.size > end - at)
			break;
		if (!event_set_identify(events, &rec))
			return record_blame(
				error_new("a sample is too short for its event's fields"), offset);
		if (reader->options.sample_runs && rec.type == PERF_RECORD_SAMPLE && rec.event)
			event_set_gather_run(events, &rec, (size_t)(end - at), &run);

		struct error *err = chain->record(chain, &rec);
		if (err)
			return record_blame(err, offset);

		size_t size = rec.payload_size ?: rec.size;
		at += size;
		offset += unpacked ? 0 : size;
	}
	c->at = (size_t)(at - c->data);
	return NULL;
}

static struct error *pass_user_record(struct reader *reader, struct record *rec)
{
	bool taken;

	TRY(preamble_take_record(&reader->preamble, rec, reader->chain, &taken));
	if (taken)
		return NULL;
	TRY(preamble_announce(&reader->preamble, reader->chain));
	return reader->chain->record(reader->chain, rec);
}

static struct error *check_frame(const struct record *rec)
{
	if (rec->size < RECORD_HEADER_SIZE)
		return error_new("damaged: a record cannot have %" PRIu32 " bytes", rec->size);
	if (!rec->type || rec->type == RECORD_SAMPLE_RUN)
		return error_new("damaged: a record cannot have the type %" PRIu32, rec->type);
	return NULL;
}

static bool is_compressed(const struct record *rec)
{
	return rec->type == RECORD_COMPRESSED || rec->type == RECORD_COMPRESSED2;
}

static uint64_t payload_size(const struct record *rec)
{
	struct cursor body = record_body(rec);

	if (rec->type == RECORD_TRACING_DATA)
		return cursor_u32(&body);
	return rec->type == RECORD_AUXTRACE ? cursor_u64(&body) : 0;
}

/* Leaves in the buffer only the start of a record that a later compressed one finishes. */
static struct error *pass_unpacked(struct reader *reader, uint64_t offset)
{
	struct buffer *bytes = &reader->unpacked;
	struct cursor c = cursor_over(bytes->data, bytes->size, reader->header.swap);

	for (;;) {
		struct record rec = { .swap = c.swap, .offset = offset };

		TRY(preamble_announce(&reader->preamble, reader->chain));
		TRY(pass_kernel_records(reader, &c, offset, true));
		if (cursor_left(&c) < RECORD_HEADER_SIZE)
			break;
		frame(&rec, c.data + c.at);
		TRY(check_frame(&rec));
		if (rec.size > cursor_left(&c))
			break;
		if (is_compressed(&rec) || payload_size(&rec))
			return error_new("damaged: a record of type %" PRIu32
					 " cannot be compressed",
					 rec.type);
		TRY(pass_user_record(reader, &rec));
		c.at += rec.size;
	}
	bytes->size = cursor_left(&c);
	memmove(bytes->data, c.data + c.at, bytes->size);
	return NULL;
}

static struct error *unpack(struct reader *reader, const struct record *rec)
{
	TRY(decompressor_feed(&reader->decompressor, rec));
	for (;;) {
		size_t before = reader->unpacked.size;

		TRY(decompressor_drain(&reader->decompressor, &reader->unpacked));
		if (reader->unpacked.size == before)
			return NULL;
		TRY(pass_unpacked(reader, rec->offset));
	}
}

/* Brings the next record and its payload into the window. *whole is false if the input ends. */
static struct error *fetch(struct source *source, struct record *rec, bool *whole)
{
	*whole = false;
	TRY(source_fill(source, RECORD_HEADER_SIZE));
	if (source_available(source) < RECORD_HEADER_SIZE)
		return NULL;
	frame(rec, source_bytes(source));
	TRY(check_frame(rec));
	TRY(source_fill(source, rec->size));
	if (source_available(source) < rec->size)
		return NULL;

	rec->data = source_bytes(source);
	rec->payload_size = payload_size(rec);
	if (rec->payload_size > LIMIT_PAYLOAD_BYTES)
		return error_new("a record's payload passes the limit of %s",
				 size_text(LIMIT_PAYLOAD_BYTES).text);
	TRY(source_fill(source, rec->size + rec->payload_size));
	rec->data = source_bytes(source);
	rec->payload = rec->payload_size ? rec->data + rec->size : NULL;
	*whole = source_available(source) >= rec->size + rec->payload_size;
	return NULL;
}

/* Passes on one record or more, if the input has a whole one left. */
static struct error *step(struct reader *reader, bool *whole)
{
	struct source *source = &reader->source;
	struct record rec = { .swap = reader->header.swap, .offset = source->offset };

	TRY(fetch(source, &rec, whole));
	if (!*whole)
		return NULL;
	if (rec.type >= RECORD_FIRST_USER_TYPE) {
		TRY(is_compressed(&rec) ? unpack(reader, &rec) : pass_user_record(reader, &rec));
		source_take(source, rec.size + rec.payload_size);
		return NULL;
	}

	struct cursor c = cursor_over(rec.data, source_available(source), rec.swap);
	TRY(preamble_announce(&reader->preamble, reader->chain));
	TRY(pass_kernel_records(reader, &c, rec.offset, false));
	source_take(source, c.at);
	return NULL;
}

static struct error *check_end(struct reader *reader)
{
	const struct source *source = &reader->source;
	uint64_t end = source->offset + source_available(source);
	bool at_stated_end = end == source->end;

	if (!reader->preamble.events.layouts.count)
		return error_new("cut short at byte %" PRIu64 ", before any event", end);
	if (source_available(source) && at_stated_end && reader->header.data.size)
		return error_new("at byte %" PRIu64
				 ": damaged: a record runs past the records' end",
				 source->offset);
	if (source_available(source) || reader->unpacked.size ||
	    (!reader->header.pipe_mode && !at_stated_end))
		return cut_short(reader, error_new("cut short at byte %" PRIu64, end));
	return NULL;
}

static void show_progress(struct reader *reader)
{
	const struct source *source = &reader->source;

	if (!reader->options.progress || source->offset < reader->next_progress)
		return;
	reader->next_progress = source->offset + MIB / 16;
	reader->options.progress(reader->options.progress_context, source->offset, source->size);
}

static struct error *read_records(struct reader *reader)
{
	for (bool whole = true; whole; show_progress(reader)) {
		struct error *err = step(reader, &whole);

		if (err)
			return record_blame(err, reader->source.offset);
	}
	return NULL;
}

/* A failure of the chain's own, such as a full disk, is not laid on the input. */
static struct error *name_if_blamed(const struct reader *reader, struct error *err)
{
	bool ours = err && (error_blames_record(err) || reader->source.failed);

	return ours ? error_wrap(err, "%s", reader->name) : err;
}

struct error *reader_run(struct reader *reader, struct tool *chain)
{
	struct preamble *preamble = &reader->preamble;

	reader->chain = chain;
	TRY(name_if_blamed(reader, preamble_take_file_features(preamble, &reader->header,
							       &reader->source, chain)));
	TRY(name_if_blamed(reader, read_records(reader)));

	struct error *err = check_end(reader);
	if (err)
		return error_wrap(err, "%s", reader->name);
	TRY(name_if_blamed(reader, preamble_announce(preamble, chain)));
	return name_if_blamed(reader, chain->finish(chain));
}

static struct error *read_zstd_level(struct reader *reader)
{
	AUTO_BUFFER struct buffer section = { 0 };

	if (!reader->header.has_feature[FEATURE_COMPRESSED])
		return NULL;
	TRY(source_read(&reader->source, reader->header.features[FEATURE_COMPRESSED], &section));
	reader->zstd_level =
		compression_level_of(cursor_over(section.data, section.size, reader->header.swap));
	return NULL;
}

/* A perf that is killed leaves a size of 0, and records in the place of the features. */
static bool was_never_finished(const struct header *header, const struct source *source)
{
	struct header probe = *header;

	if (header->data.size || source->size <= header->data.offset)
		return false;

	AUTO(error_free) struct error *err = header_find_features(&probe, source);
	return err || !memchr(probe.has_feature, true, sizeof(probe.has_feature));
}

static struct error *open_file_mode(struct reader *reader)
{
	struct header *header = &reader->header;
	struct source *source = &reader->source;
	struct section data = header->data;
	struct error *cut;

	TRY(header_read_events(header, source, &reader->preamble.events));
	if (was_never_finished(header, source)) {
		data.size = source->size - data.offset;
		memset(header->has_feature, 0, sizeof(header->has_feature));
		cut = error_new(
			"at byte 48: the records' size is 0, so the recorder was cut short");
	} else if (!source_holds(source, data)) {
		memset(header->has_feature, 0, sizeof(header->has_feature));
		cut = error_new("cut short at byte %" PRIu64
				"; its records should go on to byte %" PRIu64,
				source->size, data.offset + data.size);
	} else {
		cut = header_find_features(header, source);
	}
	if (cut)
		TRY(cut_short(reader, cut));
	if (header->has_feature[FEATURE_DIR_FORMAT])
		return error_new("a recording of 'perf record --threads' has many files; "
				 "join them with 'perf inject -i DIRECTORY > FILE'");
	source_select(source, data);
	return read_zstd_level(reader);
}

static struct error *read_header(struct reader *reader, int fd)
{
	TRY(source_init(&reader->source, fd));
	TRY(header_read(&reader->source, &reader->header));
	reader->preamble.swap = reader->header.swap;
	return reader->header.pipe_mode ? NULL : open_file_mode(reader);
}

struct error *reader_open_fd(int fd, const char *name, const struct reader_options *options,
			     struct reader **out)
{
	size_t name_size = strlen(name) + 1;
	AUTO(reader_free) struct reader *reader = calloc(1, sizeof(*reader) + name_size);

	if (!reader)
		return error_no_memory();
	if (options)
		reader->options = *options;
	memcpy(reader->name, name, name_size);

	struct error *err = read_header(reader, fd);
	if (err)
		return error_wrap(err, "%s", name);
	*out = TAKE(reader);
	return NULL;
}

int reader_zstd_level(const struct reader *reader)
{
	return reader->zstd_level;
}

void reader_free(struct reader *reader)
{
	if (!reader)
		return;
	source_release(&reader->source);
	preamble_release(&reader->preamble);
	decompressor_release(&reader->decompressor);
	buffer_release(&reader->unpacked);
	free(reader);
}
