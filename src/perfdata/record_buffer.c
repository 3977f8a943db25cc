#include "perfdata/record_buffer.h"

struct error *record_buffer_append(struct buffer *store, const struct record *rec)
{
	struct stored_record *copy = buffer_extend(store, stored_size(rec));

	if (!copy)
		return error_no_memory();
	record_store(copy, rec);
	return NULL;
}

bool record_buffer_next(const struct buffer *store, size_t *at, struct record *out)
{
	if (*at >= store->size)
		return false;
	*out = record_of_stored((const void *)(store->data + *at));
	*at += stored_size(out);
	return true;
}

struct error *record_buffer_replay(const struct buffer *store, struct tool *chain)
{
	struct record rec;

	for (size_t at = 0; record_buffer_next(store, &at, &rec);)
		TRY(chain->record(chain, &rec));
	return NULL;
}
