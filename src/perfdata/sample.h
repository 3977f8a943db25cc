/* The fields of a PERF_RECORD_SAMPLE. Pointers borrow from the record, in its byte order. */
#pragma once

#include "perfdata/event.h"

struct span {
	const uint8_t *data;
	uint64_t size;
};

/* Which task, when and where: in a sample, and in the trailer of other records. */
struct sample_id {
	uint64_t id, stream_id, time;
	uint32_t pid, tid, cpu; /* UINT32_MAX where the layout has none */
};

struct sample {
	struct sample_id who;
	uint64_t ip, addr, period;
	bool swap;
	struct span read;
	/*
	 * 8 bytes an entry, leaf first, with PERF_CONTEXT_* markers. Callers are return addresses.
	 * A final PERF_CONTEXT_USER with nothing after it marks a user stack that was cut.
	 */
	struct span callchain;
	struct span raw;
	struct span branches;
	uint64_t user_regs_abi;
	struct span user_regs;	    /* one for each bit of attr.sample_regs_user */
	struct span user_simd_regs; /* unparsed; their flag is not in user_regs_abi */
	struct span user_stack;	    /* only the bytes that were copied */
	struct span rest;	    /* all later fields, unparsed */
};

struct error *sample_parse(const struct record *rec, struct sample *out);
/* Lays the fields out as the event has them. What the event lacks is left out. */
struct error *sample_build(struct buffer *scratch, const struct event *event, uint16_t misc,
			   const struct sample *sample, struct record *out);
/* Of a sample, or of another kernel record's trailer. False where it has none. */
bool record_sample_id(const struct record *rec, struct sample_id *out);
/* Appends such a trailer, between record_begin and record_end. */
void sample_id_append(struct buffer *scratch, const struct event *event,
		      const struct sample_id *who);

static inline size_t sample_depth(const struct sample *sample)
{
	return sample->callchain.size / sizeof(uint64_t);
}

static inline uint64_t sample_frame(const struct sample *sample, size_t index)
{
	uint64_t entry;

	memcpy(&entry, sample->callchain.data + index * sizeof(entry), sizeof(entry));
	return sample->swap ? bswap_64(entry) : entry;
}
