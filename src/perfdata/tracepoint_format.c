#include "perfdata/tracepoint_format.h"

#include "perfdata/feature.h"

static uint64_t number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

bool sched_format_next(const struct record *rec, size_t *at, struct tracepoint_format *out)
{
	static const char start[] = "name: sched_";

	if (rec->type != RECORD_FEATURE || feature_number(rec) != FEATURE_TRACING_DATA ||
	    *at >= rec->payload_size)
		return false;

	const uint8_t *found =
		memmem(rec->payload + *at, rec->payload_size - *at, start, strlen(start));
	if (!found)
		return false;
	*at = (size_t)(found - rec->payload) + strlen("name: ");
	*out = (struct tracepoint_format){ 0 };
	memcpy(out->text, rec->payload + *at, MIN(rec->payload_size - *at, sizeof(out->text) - 1));
	out->id = number_after(out->text, "\nID: ");
	return true;
}

struct tracepoint_field tracepoint_field_find(const struct tracepoint_format *format,
					      const char *name)
{
	char label[64];

	snprintf(label, sizeof(label), " %s;\toffset:", name);

	const char *found = strstr(format->text, label) ?: "";
	return (struct tracepoint_field){ number_after(found, "offset:"),
					  number_after(found, "size:") };
}

bool tracepoint_field_read(const struct sample *sample, struct tracepoint_field field,
			   uint64_t *out)
{
	struct cursor raw = cursor_over(sample->raw.data, sample->raw.size, sample->swap);

	cursor_seek(&raw, field.offset);
	*out = field.size == 8	 ? cursor_u64(&raw)
	       : field.size == 4 ? cursor_u32(&raw)
				 : cursor_u8(&raw);
	return field.size && !raw.overrun;
}
