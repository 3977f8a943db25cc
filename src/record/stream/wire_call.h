/* A wait's system call, as the BPF program found it. */
#pragma once

#include "record/stream/live_record.h"

/* NULL where the record has none. Of its path, only as much is there as `size` says. */
static inline const struct wire_call *wire_call_of(const struct wire_record *wire)
{
	struct span bytes = wire_find_section(wire, WIRE_CALL);

	return bytes.size >= offsetof(struct wire_call, path.names) ? (const void *)bytes.data
								    : NULL;
}

static inline bool call_is_poll(const struct wire_call *call)
{
	return call->kind >= CALL_POLL && call->kind <= CALL_PSELECT;
}

static inline bool call_is_epoll(const struct wire_call *call)
{
	return call->kind == CALL_EPOLL || call->kind == CALL_EPOLL2;
}
