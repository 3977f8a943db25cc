#include "perfdata/event_set.h"

#include "perfdata/feature.h"
#include "perfdata/layout.h"
#include "perfdata/limits.h"

#define WORD sizeof(uint64_t)

static uint8_t size_of(uint64_t type, uint64_t fields)
{
	return (uint8_t)(WORD * (size_t)__builtin_popcountll(type & fields));
}

static struct event_layout layout_of(struct event *event)
{
	const uint64_t before_time = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
	const uint64_t before_id = before_time | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t from_id = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	const uint64_t from_time = PERF_SAMPLE_TIME | from_id | PERF_SAMPLE_IDENTIFIER;
	uint64_t type = event->attr.sample_type;
	struct event_layout layout = {
		.event = event,
		.least_sample_size = RECORD_HEADER_SIZE +
				     size_of(type, before_id | from_id | PERF_SAMPLE_PERIOD),
	};

	if (type & PERF_SAMPLE_IDENTIFIER) {
		layout.sample_id = RECORD_HEADER_SIZE;
		layout.trailer_id = WORD;
	} else if (type & PERF_SAMPLE_ID) {
		layout.sample_id = RECORD_HEADER_SIZE + size_of(type, before_id);
		layout.trailer_id = size_of(type, from_id);
	}
	if (type & PERF_SAMPLE_TIME) {
		layout.sample_time = RECORD_HEADER_SIZE + size_of(type, before_time);
		layout.trailer_time = size_of(type, from_time);
	}
	layout.trailer_size = size_of(type, PERF_SAMPLE_TID | from_time);
	if (!event->attr.sample_id_all)
		layout.trailer_id = layout.trailer_time = layout.trailer_size = 0;
	return layout;
}

struct error *event_set_add(struct event_set *set, struct cursor attr, struct cursor ids)
{
	size_t index = set->layouts.count;
	AUTO(event_free) struct event *event = NULL;

	if (index == LIMIT_EVENTS)
		return error_new("there are more events than the limit of %d", LIMIT_EVENTS);
	set->id_count += cursor_left(&ids) / WORD;
	if (set->id_count > LIMIT_EVENT_IDS)
		return error_new("the events have more ids than the limit of %d", LIMIT_EVENT_IDS);
	TRY(event_decode(attr, ids, index, &event));
	if (!ARRAY_RESERVE(set->layouts, index + 1))
		return error_no_memory();

	const struct event *added = event;
	set->layouts.items[set->layouts.count++] = layout_of(TAKE(event));
	for (size_t i = 0; i < added->id_count; i++) {
		size_t *slot =
			table_intern(&set->indexes, &added->ids[i], WORD, sizeof(*slot), NULL);

		if (!slot)
			return error_no_memory();
		*slot = index;
	}
	memset(set->recent, 0, sizeof(set->recent));
	return NULL;
}

struct error *event_set_add_record(struct event_set *set, const struct record *rec)
{
	struct cursor body = record_body(rec), fields = body;

	cursor_u32(&fields);

	size_t size = cursor_u32(&fields);
	/* perf's own benchmark gives no size and one id, and sets no field that perf 6.1 lacks. */
	if (!size && cursor_left(&body) >= PERF_ATTR_SIZE_VER0)
		size = MIN(MAX(cursor_left(&body) - WORD, PERF_ATTR_SIZE_VER0),
			   PERF_ATTR_SIZE_VER7);

	const void *attr = cursor_take(&body, size);
	if (!attr)
		return error_new("an event's attr of %zu bytes does not fit its record", size);
	TRY(event_set_add(set, cursor_over(attr, size, rec->swap), body));
	set->layouts.items[set->layouts.count - 1].event->from_pipe = true;
	return NULL;
}

void event_set_release(struct event_set *set)
{
	ARRAY_FOR_EACH(layout, set->layouts)
		event_free(layout->event);
	free(set->layouts.items);
	table_release(&set->indexes);
}

const struct event_layout *event_set_find(struct event_set *set, uint64_t id)
{
	size_t slot = id % EVENT_SET_RECENT_IDS;

	if (!id || set->layouts.count < 2)
		return set->layouts.items;
	if (set->recent[slot].id != id) {
		const size_t *index = table_find(&set->indexes, &id, sizeof(id));

		if (!index)
			return NULL;
		set->recent[slot].id = id;
		set->recent[slot].index = *index;
	}
	return &set->layouts.items[set->recent[slot].index];
}

void event_set_gather_run(const struct event_set *set, struct record *sample, size_t available,
			  struct sample_run *run)
{
	const size_t time_at = set->layouts.items[sample->event->index].sample_time;
	const size_t id_at = set->layouts.count > 1 ? set->layouts.items->sample_id : 0;
	const size_t size = sample->size, end = MIN(available, SAMPLE_RUN_MAX_SIZE);
	const uint64_t id = record_word(sample, id_at);
	uint64_t last_time = sample->time;
	size_t at = size;

	if (sample->swap || size % WORD || (time_at && !last_time))
		return;
	for (; at + size <= end; at += size) {
		const struct record next = { .data = sample->data + at };
		uint64_t time = time_at ? record_word(&next, time_at) : 0;
		struct perf_event_header header;

		memcpy(&header, next.data, sizeof(header));
		if (header.type != PERF_RECORD_SAMPLE || header.size != size ||
		    (id_at && record_word(&next, id_at) != id) || time < last_time)
			break;
		last_time = time;
	}
	if (at < SAMPLE_RUN_MIN_COUNT * size || last_time == UINT64_MAX)
		return;
	run->last_time = last_time;
	run->sample_size = (uint16_t)size;
	run->time_offset = (uint16_t)time_at;
	sample->type = RECORD_SAMPLE_RUN;
	sample->payload = sample->data;
	sample->payload_size = at;
	sample->data = (const uint8_t *)run;
	sample->size = sizeof(*run);
}

static struct error *give_name(const struct event_layout *layout, const char *name)
{
	if (!layout || !*name || strlen(name) > LIMIT_EVENT_NAME)
		return NULL;
	return event_rename(layout->event, name);
}

struct error *event_set_name_by_section(struct event_set *set, struct cursor event_desc)
{
	uint32_t count = cursor_u32(&event_desc), attr_size = cursor_u32(&event_desc);

	for (uint32_t i = 0; i < MIN(count, LIMIT_EVENTS); i++) {
		cursor_take(&event_desc, attr_size);

		uint32_t id_count = cursor_u32(&event_desc);
		const char *name = feature_take_string(&event_desc);
		struct cursor ids = event_desc;
		uint64_t id = id_count ? cursor_u64(&ids) : 0;

		if (!cursor_take_array(&event_desc, id_count, WORD))
			break;
		if (count == set->layouts.count && !(id && event_set_find(set, id)))
			TRY(give_name(&set->layouts.items[i], name));
		else if (id)
			TRY(give_name(event_set_find(set, id), name));
	}
	return NULL;
}

struct error *event_set_name_by_type(struct event_set *set, struct cursor event_type)
{
	uint64_t config = cursor_u64(&event_type);
	const char *name = cursor_string(&event_type);

	if (++set->type_count > LIMIT_EVENTS)
		return error_new("there are more event types than the limit of %d", LIMIT_EVENTS);
	ARRAY_FOR_EACH(layout, set->layouts)
		if (!layout->event->name && layout->event->attr.config == config)
			return give_name(layout, name);
	return NULL;
}

struct error *event_set_name_by_update(struct event_set *set, const struct record *rec,
				       bool *was_name)
{
	struct cursor body = record_body(rec);

	*was_name = cursor_u64(&body) == EVENT_UPDATE_NAME;
	if (!*was_name)
		return NULL;

	const struct event_layout *layout = event_set_find(set, cursor_u64(&body));
	return give_name(layout, cursor_string(&body));
}
