#include "perfdata/preamble.h"

#include <inttypes.h>

#include "base/units.h"
#include "perfdata/build_id.h"
#include "perfdata/limits.h"

#define PERF_6_12_PADDING 36

static struct error *keep(struct buffer *kept, struct cursor section)
{
	buffer_clear(kept);
	buffer_put(kept, section.data + section.at, cursor_left(&section));
	return buffer_check(kept);
}

static struct error *take_feature(struct preamble *preamble, uint64_t number, struct cursor section,
				  uint64_t offset, struct tool *chain)
{
	if (number >= FEATURE_COUNT)
		return error_new("there can be no feature %" PRIu64, number);
	preamble->feature_bytes += cursor_left(&section);
	if (preamble->feature_bytes > LIMIT_FEATURE_BYTES)
		return error_new("the feature sections pass the limit of %s",
				 size_text(LIMIT_FEATURE_BYTES).text);

	switch (number) {
	case FEATURE_EVENT_DESC:
		return keep(&preamble->event_desc, section);
	case FEATURE_BUILD_ID:
		preamble->build_ids_offset = offset;
		return keep(&preamble->build_ids, section);
	case FEATURE_COMPRESSED: /* no longer true of what the chain gets */
		return NULL;
	default:
		return feature_pass(chain, number, section, offset);
	}
}

struct error *preamble_take_file_features(struct preamble *preamble, const struct header *header,
					  const struct source *source, struct tool *chain)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	for (size_t number = 0; number < FEATURE_COUNT; number++) {
		if (!header->has_feature[number])
			continue;
		TRY(source_read(source, header->features[number], &bytes));
		TRY(take_feature(preamble, number,
				 cursor_over(bytes.data, bytes.size, header->swap),
				 header->features[number].offset, chain));
	}
	return NULL;
}

static struct error *take_feature_record(struct preamble *preamble, const struct record *rec,
					 struct tool *chain)
{
	struct cursor body = record_body(rec);
	uint64_t number = cursor_u64(&body);

	if (body.overrun)
		return error_new("a feature record is too short");
	/* An empty one with the next free number ends the list. Older features can be empty. */
	if (!cursor_left(&body) && number > FEATURE_STAT)
		return NULL;
	return take_feature(preamble, number, body, rec->offset + body.at, chain);
}

struct error *preamble_take_record(struct preamble *preamble, const struct record *rec,
				   struct tool *chain, bool *taken)
{
	*taken = true;
	switch (rec->type) {
	case RECORD_ATTR:
		return event_set_add_record(&preamble->events, rec);
	case RECORD_FEATURE:
		return take_feature_record(preamble, rec, chain);
	case RECORD_TRACING_DATA:
		return take_feature(preamble, FEATURE_TRACING_DATA,
				    cursor_over(rec->payload, rec->payload_size, rec->swap),
				    rec->offset + rec->size, chain);
	case RECORD_EVENT_TYPE:
		return preamble->started
			       ? NULL
			       : event_set_name_by_type(&preamble->events, record_body(rec));
	case RECORD_EVENT_UPDATE:
		TRY(event_set_name_by_update(&preamble->events, rec, taken));
		/* A later name must reach whoever reads what the chain writes. */
		*taken = *taken && !preamble->started;
		return NULL;
	default:
		*taken = false;
		return NULL;
	}
}

/* perf 6.12 padded each entry with zeros that its size leaves out. No header is all zeros. */
static void skip_uncounted_padding(struct cursor *table)
{
	static const uint8_t zeros[PERF_6_12_PADDING];

	if (cursor_left(table) >= sizeof(zeros) &&
	    memcmp(table->data + table->at, zeros, sizeof(zeros)) == 0)
		cursor_take(table, sizeof(zeros));
}

/* The table's entries are records with no type and no padding. */
static struct error *pass_build_id(struct cursor *table, uint64_t offset, struct buffer *scratch,
				   struct tool *chain)
{
	struct cursor fields = *table;
	struct record rec = { .swap = table->swap };
	struct build_id_entry entry;

	cursor_u32(&fields);
	rec.misc = cursor_u16(&fields);
	rec.size = cursor_u16(&fields);
	rec.data = cursor_take(table, rec.size);
	if (!rec.data)
		return error_new("a build id runs past the end of its table");
	TRY(build_id_entry_parse(&rec, &entry));
	skip_uncounted_padding(table);
	TRY(build_id_entry_build(scratch, rec.swap, &entry, &rec));
	rec.offset = offset;
	return chain->record(chain, &rec);
}

static struct error *pass_build_ids(struct preamble *preamble, struct tool *chain)
{
	struct cursor table =
		cursor_over(preamble->build_ids.data, preamble->build_ids.size, preamble->swap);
	AUTO_BUFFER struct buffer scratch = { 0 };

	while (cursor_left(&table)) {
		uint64_t offset = preamble->build_ids_offset + table.at;
		struct error *err = pass_build_id(&table, offset, &scratch, chain);

		if (err)
			return record_blame(err, offset);
	}
	buffer_release(&preamble->build_ids);
	return NULL;
}

struct error *preamble_announce(struct preamble *preamble, struct tool *chain)
{
	struct event_set *events = &preamble->events;
	struct buffer *names = &preamble->event_desc;

	preamble->started = true;
	if (names->size && events->layouts.count) {
		TRY(event_set_name_by_section(
			events, cursor_over(names->data, names->size, preamble->swap)));
		buffer_release(names);
	}
	while (preamble->events_announced < events->layouts.count) {
		struct record rec =
			event_record(events->layouts.items[preamble->events_announced++].event);

		TRY(chain->record(chain, &rec));
	}
	return preamble->build_ids.size ? pass_build_ids(preamble, chain) : NULL;
}

void preamble_release(struct preamble *preamble)
{
	event_set_release(&preamble->events);
	buffer_release(&preamble->event_desc);
	buffer_release(&preamble->build_ids);
}
