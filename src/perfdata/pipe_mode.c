#include "perfdata/pipe_mode.h"

#include "base/units.h"

#define WORD sizeof(uint64_t)

static struct error *append_event(const struct event *event, struct buffer *out)
{
	uint32_t attr_size = ALIGN_UP(event->attr.size, WORD);
	size_t size = attr_size + event->id_count * WORD;

	if (size > RECORD_MAX_BODY_SIZE)
		return error_new("an event has too many ids for pipe mode (%zu); write to a file",
				 event->id_count);
	record_append_header(out, RECORD_ATTR, size);
	event_append_attr(out, event, attr_size);
	event_append_ids(out, event);
	return NULL;
}

static void append_tracing_data(const struct buffer *section, struct buffer *out)
{
	size_t size = ALIGN_UP(section->size, WORD);

	record_append_header(out, RECORD_TRACING_DATA, WORD);
	buffer_u32(out, (uint32_t)size);
	buffer_u32(out, 0);
	buffer_put(out, section->data, section->size);
	buffer_zeros(out, size - section->size);
}

void pipe_mode_add_feature(const struct metadata *meta, size_t number, const struct log *log,
			   struct buffer *out)
{
	const struct buffer *section = &meta->features[number];
	size_t size = section->size; /* unpadded, since perf tells a section's version by it */

	if (number == FEATURE_TRACING_DATA) {
		append_tracing_data(section, out);
	} else if (!number || number == FEATURE_BUILD_ID || number == FEATURE_AUXTRACE) {
		return; /* perf has no use for them here */
	} else if (WORD + size <= RECORD_MAX_BODY_SIZE) {
		record_append_header(out, RECORD_FEATURE, WORD + size);
		buffer_u64(out, number);
		buffer_put(out, section->data, size);
	} else if (number != FEATURE_EVENT_DESC) {
		log_warning(log,
			    "feature section %zu (%s) is too large for pipe mode, and is left out",
			    number, size_text(size).text);
	}
}

struct error *pipe_mode_add_last_event(const struct metadata *meta, struct buffer *out)
{
	size_t last = meta->events.count - 1;

	TRY(append_event(meta->events.items[last], out));
	metadata_append_names(meta, last, out);
	return NULL;
}

/* perf ends its features with a marker. There is none here: each perf wants another number. */
struct error *pipe_mode_begin(struct metadata *meta, const struct log *log, struct buffer *out)
{
	TRY(metadata_refresh(meta));
	buffer_u64(out, PERF_MAGIC);
	buffer_u64(out, PIPE_HEADER_SIZE);
	ARRAY_FOR_EACH(event, meta->events)
		TRY(append_event(*event, out));
	for (size_t number = 0; number < FEATURE_COUNT; number++)
		if (meta->has_feature[number])
			pipe_mode_add_feature(meta, number, log, out);
	metadata_append_names(meta, 0, out);
	return NULL;
}
