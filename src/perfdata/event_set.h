/* The events of a stream that is being read, and which of them a record belongs to. */
#pragma once

#include "base/array.h"
#include "base/table.h"
#include "perfdata/event.h"
#include "perfdata/sample_run.h"

#define EVENT_SET_RECENT_IDS 512

/* Where an event's records keep their id and time, in bytes; 0 where they have none. */
struct event_layout {
	struct event *event;
	uint8_t sample_id, sample_time;	  /* from the start */
	uint8_t trailer_id, trailer_time; /* from the end */
	uint8_t least_sample_size, trailer_size;
};

struct event_set {
	ARRAY(struct event_layout) layouts;
	struct table indexes; /* by id */
	size_t id_count, type_count;
	struct {
		uint64_t id;
		size_t index;
	} recent[EVENT_SET_RECENT_IDS];
};

/* From the bytes of a stored attr, and those of its ids. */
struct error *event_set_add(struct event_set *set, struct cursor attr, struct cursor ids);
/* From a pipe's RECORD_ATTR. */
struct error *event_set_add_record(struct event_set *set, const struct record *rec);
void event_set_release(struct event_set *set);
/* As perf has it, id 0 is the first event's. NULL for an unknown id. */
const struct event_layout *event_set_find(struct event_set *set, uint64_t id);

/* The three ways in which a stream names its events. Damaged names are passed over. */
struct error *event_set_name_by_section(struct event_set *set, struct cursor event_desc);
struct error *event_set_name_by_type(struct event_set *set, struct cursor event_type);
struct error *event_set_name_by_update(struct event_set *set, const struct record *rec,
				       bool *was_name);

/* Makes an identified sample the run of itself and those after it, if enough of them fit. */
void event_set_gather_run(const struct event_set *set, struct record *sample, size_t available,
			  struct sample_run *run);

static inline uint64_t record_word(const struct record *rec, size_t at)
{
	uint64_t word;

	memcpy(&word, rec->data + at, sizeof(word));
	return rec->swap ? bswap_64(word) : word;
}

/* Fills in a kernel record's event and time. False for a sample too short to be its event's. */
static inline bool event_set_identify(struct event_set *set, struct record *rec)
{
	const struct event_layout *first = set->layouts.items, *layout = first;
	size_t size = rec->size;

	rec->event = NULL;
	rec->time = 0;
	if (!first)
		return true;
	if (rec->type != PERF_RECORD_SAMPLE) {
		if (set->layouts.count > 1 && first->trailer_id && size > first->trailer_id)
			layout = event_set_find(set, record_word(rec, size - first->trailer_id))
					 ?: first;
		rec->event = layout->event;
		if (layout->trailer_time && size > layout->trailer_size)
			rec->time = record_word(rec, size - layout->trailer_time);
		return true;
	}
	if (set->layouts.count > 1 && first->sample_id) {
		if (size < first->sample_id + sizeof(uint64_t))
			return false;
		layout = event_set_find(set, record_word(rec, first->sample_id));
		if (!layout)
			return true;
	}
	if (size < layout->least_sample_size)
		return false;
	rec->event = layout->event;
	if (layout->sample_time)
		rec->time = record_word(rec, layout->sample_time);
	return true;
}
