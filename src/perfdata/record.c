#include "perfdata/record.h"

#include <inttypes.h>

#include "base/text.h"

#define BLAME "at byte "

bool error_blames_record(const struct error *err)
{
	return starts_with(err->message, BLAME);
}

struct error *record_blame(struct error *err, uint64_t offset)
{
	if (err->os_code || !offset || error_blames_record(err))
		return err;
	return error_wrap(err, BLAME "%" PRIu64, offset);
}

void record_begin(struct buffer *scratch, bool swap, uint32_t type, uint16_t misc)
{
	buffer_clear(scratch);
	scratch->swap = swap;
	buffer_u32(scratch, type);
	buffer_u16(scratch, misc);
	buffer_u16(scratch, 0);
}

struct error *record_end(struct buffer *scratch, const struct event *event, uint64_t time,
			 struct record *out)
{
	buffer_align(scratch, sizeof(uint64_t));
	TRY(buffer_check(scratch));
	if (scratch->size > UINT32_MAX)
		return error_new("a record of %zu bytes is too large", scratch->size);

	/* The writer refuses a record whose size does not fit its header. */
	uint16_t size = (uint16_t)MIN(scratch->size, RECORD_MAX_SIZE);
	if (scratch->swap)
		size = bswap_16(size);
	memcpy(scratch->data + offsetof(struct perf_event_header, size), &size, sizeof(size));

	struct cursor header = cursor_over(scratch->data, scratch->size, scratch->swap);
	*out = (struct record){
		.swap = scratch->swap,
		.size = (uint32_t)scratch->size,
		.data = scratch->data,
		.event = event,
		.time = time,
	};
	out->type = cursor_u32(&header);
	out->misc = cursor_u16(&header);
	return NULL;
}

void record_append_header(struct buffer *out, uint32_t type, size_t body_size)
{
	buffer_u32(out, type);
	buffer_u16(out, 0);
	buffer_u16(out, (uint16_t)(RECORD_HEADER_SIZE + body_size));
}
