#include "perfdata/record_buffer.h"

/* Is followed by the record's data and its payload, each padded to 8. */
struct stored_record {
	const struct event *event;
	uint64_t time;
	uint32_t type, size, payload_size;
	uint16_t misc;
	bool swap;
};

struct error *record_buffer_append(struct buffer *store, const struct record *rec)
{
	size_t data_size = ALIGN_UP((size_t)rec->size, 8);
	struct stored_record *head = buffer_extend(
		store, sizeof(*head) + data_size + ALIGN_UP((size_t)rec->payload_size, 8));

	if (!head)
		return error_no_memory();
	*head = (struct stored_record){ .event = rec->event,
					.time = rec->time,
					.type = rec->type,
					.size = rec->size,
					.payload_size = rec->payload_size,
					.misc = rec->misc,
					.swap = rec->swap };
	if (rec->size)
		memcpy(head + 1, rec->data, rec->size);
	if (rec->payload_size)
		memcpy((uint8_t *)(head + 1) + data_size, rec->payload, rec->payload_size);
	return NULL;
}

bool record_buffer_next(const struct buffer *store, size_t *at, struct record *out)
{
	if (*at >= store->size)
		return false;

	const struct stored_record *head = (const void *)(store->data + *at);
	const uint8_t *data = (const uint8_t *)(head + 1);
	size_t data_size = ALIGN_UP((size_t)head->size, 8);

	*out = (struct record){ .type = head->type,
				.misc = head->misc,
				.swap = head->swap,
				.size = head->size,
				.data = data,
				.event = head->event,
				.time = head->time,
				.payload = head->payload_size ? data + data_size : NULL,
				.payload_size = head->payload_size };
	*at += sizeof(*head) + data_size + ALIGN_UP((size_t)head->payload_size, 8);
	return true;
}

struct error *record_buffer_replay(const struct buffer *store, struct tool *chain)
{
	struct record rec;

	for (size_t at = 0; record_buffer_next(store, &at, &rec);)
		TRY(chain->record(chain, &rec));
	return NULL;
}
