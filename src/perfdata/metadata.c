#include "perfdata/metadata.h"

#include "base/units.h"
#include "perfdata/limits.h"

struct error *metadata_add_event(struct metadata *meta, const struct event *event)
{
	if (!ARRAY_RESERVE(meta->events, meta->events.count + 1))
		return error_no_memory();
	TRY(event_clone(event, &meta->events.items[meta->events.count]));
	meta->events.count++;
	return NULL;
}

static struct buffer *restart_section(struct metadata *meta, size_t number)
{
	struct buffer *section = &meta->features[number];

	meta->has_feature[number] = true;
	section->swap = meta->swap;
	buffer_clear(section);
	return section;
}

struct error *metadata_add_feature(struct metadata *meta, const struct record *rec)
{
	uint64_t number = feature_number(rec);

	if (number >= FEATURE_COUNT)
		return error_new("a feature's number must be below %d", FEATURE_COUNT);

	struct buffer *section = restart_section(meta, number);
	buffer_put(section, rec->payload, rec->payload_size);
	return buffer_check(section);
}

struct error *metadata_add_build_id(struct metadata *meta, const struct record *rec, bool *added)
{
	struct buffer *table = &meta->features[FEATURE_BUILD_ID];

	if (table->size > LIMIT_BUILD_ID_BYTES)
		return error_new("the build ids pass the limit of %s",
				 size_text(LIMIT_BUILD_ID_BYTES).text);
	if (!table_intern(&meta->known_build_ids, rec->data, rec->size, 1, added))
		return error_no_memory();
	if (*added)
		buffer_put(table, rec->data, rec->size);
	meta->has_feature[FEATURE_BUILD_ID] = true;
	return buffer_check(table);
}

struct error *metadata_add_aux_record(struct metadata *meta, struct section place)
{
	if (meta->aux_records.count == LIMIT_AUX_RECORDS)
		return error_new("there are more trace records than the limit of %d",
				 LIMIT_AUX_RECORDS);
	return ARRAY_PUSH(meta->aux_records, place) ? NULL : error_no_memory();
}

uint32_t metadata_attr_size(const struct metadata *meta)
{
	uint32_t size = PERF_ATTR_SIZE_VER0;

	ARRAY_FOR_EACH(event, meta->events)
		size = MAX(size,
			   meta->pipe_mode ? (*event)->attr.size : event_size_in_file(*event));
	return size;
}

/* perf makes up a name for an event that the section leaves out. */
static void describe_events(struct metadata *meta)
{
	uint32_t attr_size = metadata_attr_size(meta), named = 0;
	struct buffer *section = restart_section(meta, FEATURE_EVENT_DESC);

	ARRAY_FOR_EACH(event, meta->events)
		named += (*event)->name != NULL;
	meta->has_feature[FEATURE_EVENT_DESC] = named;
	buffer_u32(section, named);
	buffer_u32(section, attr_size);
	ARRAY_FOR_EACH(event, meta->events) {
		if (!(*event)->name)
			continue;
		event_append_attr(section, *event, attr_size);
		buffer_u32(section, (uint32_t)(*event)->id_count);
		feature_append_string(section, (*event)->name);
		event_append_ids(section, *event);
	}
}

static void index_aux_records(struct metadata *meta)
{
	struct buffer *section = restart_section(meta, FEATURE_AUXTRACE);

	buffer_u64(section, meta->aux_records.count);
	ARRAY_FOR_EACH(place, meta->aux_records) {
		buffer_u64(section, place->offset);
		buffer_u64(section, place->size);
	}
}

struct error *metadata_refresh(struct metadata *meta)
{
	describe_events(meta);
	if (meta->aux_records.count || meta->has_feature[FEATURE_AUXTRACE])
		index_aux_records(meta);
	if (meta->compressor)
		compressor_describe(meta->compressor, restart_section(meta, FEATURE_COMPRESSED));
	for (size_t number = 0; number < FEATURE_COUNT; number++)
		TRY(buffer_check(&meta->features[number]));
	return NULL;
}

void metadata_append_names(const struct metadata *meta, size_t first, struct buffer *out)
{
	for (size_t i = first; i < meta->events.count; i++) {
		const struct event *event = meta->events.items[i];

		if (!event->name || (!event->id_count && meta->events.count > 1))
			continue;

		size_t length = strnlen(event->name, LIMIT_EVENT_NAME);
		size_t padded = ALIGN_UP(length + 1, sizeof(uint64_t));
		record_append_header(out, RECORD_EVENT_UPDATE, 2 * sizeof(uint64_t) + padded);
		buffer_u64(out, EVENT_UPDATE_NAME);
		buffer_u64(out, event->id_count ? event->ids[0] : 0);
		buffer_put(out, event->name, length);
		buffer_zeros(out, padded - length);
	}
}

void metadata_release(struct metadata *meta)
{
	ARRAY_FOR_EACH(event, meta->events)
		event_free(*event);
	free(meta->events.items);
	for (size_t number = 0; number < FEATURE_COUNT; number++)
		buffer_release(&meta->features[number]);
	table_release(&meta->known_build_ids);
	free(meta->aux_records.items);
}
