/* What a live stream has that a stored one has not. None of it reaches a file. */
#pragma once

#include <offcpu_wire.h>

#include "perfdata/offcpu.h"
#include "perfdata/tool.h"

enum {
	/* `data` is a wire_record, with no perf header. The translate tool makes samples of it. */
	RECORD_WIRE = 0x10000,
	/* For the queue: what came before should not wait for the end of the round. */
	RECORD_URGENT,
};

/* The misc of a RECORD_CHECKPOINT. */
enum checkpoint {
	CHECKPOINT_TIMED,
	CHECKPOINT_REQUESTED
};

static inline const struct wire_record *wire_of(const struct record *rec)
{
	return (const struct wire_record *)(const void *)rec->data;
}

static inline const uint64_t *wire_kernel_frames(const struct wire_record *wire)
{
	return (const uint64_t *)(wire + 1);
}

static inline size_t wire_kernel_depth(const struct wire_record *wire)
{
	return wire->kernel_size / sizeof(uint64_t);
}

static inline size_t wire_size_without_dump(const struct wire_record *wire)
{
	return sizeof(*wire) + wire->kernel_size + wire->user_size + wire->regs_size +
	       wire->sections_size;
}

/* For wire_next_section. */
static inline struct span wire_sections(const struct wire_record *wire)
{
	return (struct span){ (const uint8_t *)wire + wire_size_without_dump(wire) -
				      wire->sections_size,
			      wire->sections_size };
}

/* Takes the first section off `rest`. Its bytes are aligned as the record is. */
static inline bool wire_next_section(struct span *rest, uint32_t *kind, struct span *bytes)
{
	const struct wire_section *section = (const void *)rest->data;

	if (rest->size < sizeof(*section) || WIRE_SECTION_SPAN(section->size) > rest->size)
		return false;
	*kind = section->kind;
	*bytes = (struct span){ (const uint8_t *)(section + 1), section->size };
	rest->data += WIRE_SECTION_SPAN(section->size);
	rest->size -= WIRE_SECTION_SPAN(section->size);
	return true;
}

/* The first section of a kind. Its data is NULL where there is none. */
static inline struct span wire_section_among(struct span sections, uint32_t wanted)
{
	struct span bytes;

	for (uint32_t kind; wire_next_section(&sections, &kind, &bytes);)
		if (kind == wanted)
			return bytes;
	return (struct span){ 0 };
}

static inline struct span wire_find_section(const struct wire_record *wire, uint32_t wanted)
{
	return wire_section_among(wire_sections(wire), wanted);
}

static inline void wire_append_section(struct buffer *sections, uint32_t kind, const void *bytes,
				       size_t size)
{
	buffer_put(sections, &(struct wire_section){ kind, size }, sizeof(struct wire_section));
	buffer_put(sections, bytes, size);
	buffer_align(sections, 8);
}

static inline struct error *pass_wire(struct tool *chain, const struct wire_record *wire)
{
	struct record rec = { .type = RECORD_WIRE,
			      .size = wire_size_without_dump(wire) + wire->dump_size,
			      .data = (const uint8_t *)wire,
			      .time = wire->time_ns };

	return chain->record(chain, &rec);
}

/* A record that is only a header. */
static inline struct error *pass_mark(struct tool *chain, uint32_t type, uint16_t misc,
				      uint64_t time)
{
	struct perf_event_header header = { .type = type, .misc = misc, .size = sizeof(header) };
	struct record rec = { .type = type,
			      .misc = misc,
			      .size = sizeof(header),
			      .data = (const uint8_t *)&header,
			      .time = time };

	return chain->record(chain, &rec);
}
