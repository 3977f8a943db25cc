#include "perfdata/file_mode.h"

#include <sys/stat.h>

#include "base/io.h"

#define WORD sizeof(uint64_t)

static void append_section(struct buffer *out, struct section section)
{
	buffer_u64(out, section.offset);
	buffer_u64(out, section.size);
}

static struct buffer *restart_scratch(struct file_mode *file, const struct metadata *meta)
{
	buffer_clear(&file->scratch);
	file->scratch.swap = meta->swap;
	return &file->scratch;
}

static struct error *write_scratch(struct file_mode *file, uint64_t offset)
{
	TRY(buffer_check(&file->scratch));
	TRY(pwrite_all(file->fd, file->scratch.data, file->scratch.size, offset));
	file->size = MAX(file->size, offset + file->scratch.size);
	return NULL;
}

/* Appends the ids and then the attrs to bytes that go to `base`, and gives the attrs' place. */
static struct section append_events(struct metadata *meta, uint64_t base, struct buffer *out)
{
	uint32_t attr_size = metadata_attr_size(meta);
	struct section ids = { base + out->size, 0 };

	ARRAY_FOR_EACH(event, meta->events)
		event_append_ids(out, *event);

	uint64_t start = base + out->size;
	ARRAY_FOR_EACH(event, meta->events) {
		ids = (struct section){ ids.offset + ids.size, (*event)->id_count * WORD };
		event_append_attr(out, *event, attr_size);
		append_section(out, ids);
	}
	return (struct section){ start, base + out->size - start };
}

/* One small write within one page, which a signal cannot split. */
static struct error *write_header(struct file_mode *file, const struct metadata *meta,
				  struct section attrs, size_t event_count)
{
	struct buffer *out = restart_scratch(file, meta);

	buffer_u64(out, PERF_MAGIC);
	buffer_u64(out, FILE_HEADER_SIZE);
	buffer_u64(out,
		   event_count ? attrs.size / event_count : PERF_ATTR_SIZE_VER7 + SECTION_SIZE);
	append_section(out, attrs);
	append_section(out, file->data);
	append_section(out, (struct section){ 0 });
	for (size_t first = 0; first < FEATURE_COUNT; first += 64) {
		uint64_t bits = 0;

		for (size_t bit = 0; file->sealed && bit < 64; bit++)
			bits |= (uint64_t)meta->has_feature[first + bit] << bit;
		buffer_u64(out, bits);
	}
	return write_scratch(file, 0);
}

static struct error *unseal(struct file_mode *file, const struct metadata *meta)
{
	file->sealed = false;
	return write_header(file, meta, file->attrs, file->events_in_front);
}

struct error *file_mode_begin(struct file_mode *file, struct metadata *meta)
{
	struct buffer *out = restart_scratch(file, meta);

	file->attrs = append_events(meta, FILE_HEADER_SIZE, out);
	file->events_in_front = meta->events.count;
	buffer_align(out, WORD);
	file->data = (struct section){ FILE_HEADER_SIZE + out->size, 0 };
	return write_scratch(file, FILE_HEADER_SIZE);
}

static uint64_t records_end(const struct file_mode *file)
{
	return file->data.offset + file->data.size;
}

/* Leaves the table and the sections in scratch. Events that came late follow them. */
static struct section lay_out_features(struct file_mode *file, struct metadata *meta)
{
	struct buffer *out = restart_scratch(file, meta);
	uint64_t offset = records_end(file);

	for (size_t number = 0; number < FEATURE_COUNT; number++)
		offset += meta->has_feature[number] ? SECTION_SIZE : 0;
	for (size_t number = 0; number < FEATURE_COUNT; number++) {
		if (!meta->has_feature[number])
			continue;
		append_section(out, (struct section){ offset, meta->features[number].size });
		offset += meta->features[number].size;
	}
	for (size_t number = 0; number < FEATURE_COUNT; number++)
		if (meta->has_feature[number])
			buffer_put(out, meta->features[number].data, meta->features[number].size);
	if (meta->events.count == file->events_in_front)
		return file->attrs;
	return append_events(meta, records_end(file), out);
}

static struct error *truncate_to(struct file_mode *file, uint64_t size)
{
	if (file->size > size && ftruncate(file->fd, (off_t)size) < 0)
		return error_os(errno, "cannot write");
	file->size = size;
	return NULL;
}

static struct error *write_features(struct file_mode *file, struct metadata *meta)
{
	TRY(metadata_refresh(meta));

	struct section attrs = lay_out_features(file, meta);
	TRY(write_scratch(file, records_end(file)));
	TRY(truncate_to(file, records_end(file) + file->scratch.size));
	file->sealed = true;
	return write_header(file, meta, attrs, meta->events.count);
}

/* The bytes that the whole records among the first `size` take. */
static size_t whole_records(const uint8_t *records, size_t size, bool swap)
{
	struct cursor c = cursor_over(records, size, swap);

	for (;;) {
		size_t start = c.at;
		uint32_t type = cursor_u32(&c);

		cursor_u16(&c);
		cursor_take(&c, (uint64_t)cursor_u16(&c) - RECORD_HEADER_SIZE);
		if (c.overrun || type == RECORD_AUXTRACE)
			return start;
	}
}

/* Keeps those of the new records that reached the disk and leave room for the features. */
static struct error *salvage(struct file_mode *file, struct metadata *meta, const uint8_t *records,
			     size_t size)
{
	uint64_t size_before = file->size;
	struct stat status;

	if (fstat(file->fd, &status) == 0)
		file->size = (uint64_t)status.st_size;
	TRY(metadata_refresh(meta));
	lay_out_features(file, meta);

	uint64_t needed = records_end(file) + file->scratch.size;
	/* Only a file that has grown is known to have the records in the old features' place. */
	if (file->size > MAX(needed, size_before))
		file->data.size +=
			whole_records(records, MIN(size, file->size - needed), meta->swap);
	TRY(unseal(file, meta));
	return write_features(file, meta);
}

static struct error *write_records(struct file_mode *file, struct metadata *meta,
				   const uint8_t *records, size_t size, bool seal)
{
	TRY(pwrite_all(file->fd, records, size, records_end(file)));
	file->data.size += size;
	file->size = MAX(file->size, records_end(file));
	return seal || file->live ? write_features(file, meta) : NULL;
}

/* A live file has its name already, so anyone may truncate it or copy another over it. */
static bool was_overwritten(const struct file_mode *file, const struct metadata *meta)
{
	uint8_t header[FILE_HEADER_SIZE];
	ssize_t size = pread(file->fd, header, sizeof(header), 0);
	struct cursor c = cursor_over(header, (size_t)MAX(size, 0), meta->swap);

	cursor_take(&c, 3 * WORD + SECTION_SIZE);

	uint64_t data_offset = cursor_u64(&c), data_size = cursor_u64(&c);
	return size >= 0 && (data_offset != file->data.offset || data_size != file->data.size);
}

struct error *file_mode_append(struct file_mode *file, struct metadata *meta,
			       const uint8_t *records, size_t size, bool seal)
{
	const struct file_mode before = *file;

	if (file->sealed && file->live && was_overwritten(file, meta))
		return error_new("another program has overwritten it; give -o a name of its own");
	if (file->sealed)
		TRY(unseal(file, meta));

	struct error *err = write_records(file, meta, records, size, seal);
	if (!err || !file->live)
		return err;
	file->data = before.data;
	file->size = before.size;
	return error_first(err, salvage(file, meta, records, size));
}

void file_mode_release(struct file_mode *file)
{
	buffer_release(&file->scratch);
}
