#include "perfdata/sample.h"

/* Newer than the oldest kernel headers that we build with. */
#define FORMAT_LOST (1U << 4)
#define BRANCH_HW_INDEX (1U << 17)
#define BRANCH_COUNTERS (1U << 19)
#define REGS_ABI_SIMD (UINT64_C(1) << 2)

#define WORD sizeof(uint64_t)
#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static const struct sample_id nobody = { .pid = UINT32_MAX, .tid = UINT32_MAX, .cpu = UINT32_MAX };

static size_t count_bits(uint64_t bits)
{
	return (size_t)__builtin_popcountll(bits);
}

static struct span take_span(struct cursor *c, uint64_t count, size_t item_size)
{
	const uint8_t *data = cursor_take_array(c, count, item_size);

	return (struct span){ data, data ? count * item_size : 0 };
}

static struct span span_since(const struct cursor *c, size_t start)
{
	return (struct span){ c->data + start, c->at - start };
}

static struct span take_counter_values(struct cursor *c, uint64_t format)
{
	size_t start = c->at;
	uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(c) : 1;
	uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);

	cursor_take_array(c, count_bits(times), WORD);
	cursor_take_array(c, count,
			  WORD * (1 + count_bits(format & (PERF_FORMAT_ID | FORMAT_LOST))));
	return span_since(c, start);
}

static struct span take_branches(struct cursor *c, uint64_t branch_type)
{
	size_t start = c->at;
	uint64_t count = cursor_u64(c);

	if (branch_type & BRANCH_HW_INDEX)
		cursor_u64(c);
	cursor_take_array(c, count, branch_type & BRANCH_COUNTERS ? 4 * WORD : 3 * WORD);
	return span_since(c, start);
}

/* The number and the words of vector registers, the same for predicates, and then all of them. */
static struct span take_simd_registers(struct cursor *c)
{
	size_t start = c->at;
	uint64_t vectors = cursor_u64(c), vector_words = cursor_u64(c);
	uint64_t predicates = cursor_u64(c), predicate_words = cursor_u64(c);

	cursor_take_array(c, vectors, MIN(vector_words, RECORD_MAX_SIZE) * WORD);
	cursor_take_array(c, predicates, MIN(predicate_words, RECORD_MAX_SIZE) * WORD);
	return span_since(c, start);
}

static struct span take_user_stack(struct cursor *c)
{
	struct span stack = take_span(c, cursor_u64(c), 1);

	if (stack.size) {
		uint64_t copied = cursor_u64(c);

		stack.size = MIN(stack.size, copied);
	}
	return stack;
}

static inline void take_fixed_fields(struct cursor *c, uint64_t type, struct sample *out)
{
	if (type & PERF_SAMPLE_IDENTIFIER)
		out->who.id = cursor_u64(c);
	if (type & PERF_SAMPLE_IP)
		out->ip = cursor_u64(c);
	if (type & PERF_SAMPLE_TID) {
		out->who.pid = cursor_u32(c);
		out->who.tid = cursor_u32(c);
	}
	if (type & PERF_SAMPLE_TIME)
		out->who.time = cursor_u64(c);
	if (type & PERF_SAMPLE_ADDR)
		out->addr = cursor_u64(c);
	if (type & PERF_SAMPLE_ID)
		out->who.id = cursor_u64(c);
	if (type & PERF_SAMPLE_STREAM_ID)
		out->who.stream_id = cursor_u64(c);
	if (type & PERF_SAMPLE_CPU) {
		out->who.cpu = cursor_u32(c);
		cursor_u32(c);
	}
	if (type & PERF_SAMPLE_PERIOD)
		out->period = cursor_u64(c);
}

static inline void take_sized_fields(struct cursor *c, const struct perf_event_attr *attr,
				     struct sample *out)
{
	uint64_t type = attr->sample_type;

	if (type & PERF_SAMPLE_READ)
		out->read = take_counter_values(c, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		out->callchain = take_span(c, cursor_u64(c), WORD);
	if (type & PERF_SAMPLE_RAW)
		out->raw = take_span(c, cursor_u32(c), 1);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		out->branches = take_branches(c, attr->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER)
		out->user_regs_abi = cursor_u64(c);
	if (out->user_regs_abi)
		out->user_regs = take_span(c, count_bits(attr->sample_regs_user), WORD);
	if (out->user_regs_abi & REGS_ABI_SIMD) {
		out->user_regs_abi &= ~REGS_ABI_SIMD;
		out->user_simd_regs = take_simd_registers(c);
	}
	if (type & PERF_SAMPLE_STACK_USER)
		out->user_stack = take_user_stack(c);
	out->rest = take_span(c, cursor_left(c), 1);
}

struct error *sample_parse(const struct record *rec, struct sample *out)
{
	struct cursor body = record_body(rec);

	*out = (struct sample){ .who = nobody, .swap = rec->swap };
	if (!rec->event)
		return error_new("a sample belongs to no event");

	const struct perf_event_attr *attr = &rec->event->attr;
	out->period = attr->freq ? 1 : attr->sample_period;
	take_fixed_fields(&body, attr->sample_type, out);
	take_sized_fields(&body, attr, out);
	return body.overrun ? error_new("a sample is too short for its event's fields") : NULL;
}

static void append_fixed_fields(struct buffer *b, uint64_t type, const struct sample *sample)
{
	if (type & PERF_SAMPLE_IDENTIFIER)
		buffer_u64(b, sample->who.id);
	if (type & PERF_SAMPLE_IP)
		buffer_u64(b, sample->ip);
	if (type & PERF_SAMPLE_TID) {
		buffer_u32(b, sample->who.pid);
		buffer_u32(b, sample->who.tid);
	}
	if (type & PERF_SAMPLE_TIME)
		buffer_u64(b, sample->who.time);
	if (type & PERF_SAMPLE_ADDR)
		buffer_u64(b, sample->addr);
	if (type & PERF_SAMPLE_ID)
		buffer_u64(b, sample->who.id);
	if (type & PERF_SAMPLE_STREAM_ID)
		buffer_u64(b, sample->who.stream_id);
	if (type & PERF_SAMPLE_CPU) {
		buffer_u32(b, sample->who.cpu);
		buffer_u32(b, 0);
	}
	if (type & PERF_SAMPLE_PERIOD)
		buffer_u64(b, sample->period);
}

static void append_padded(struct buffer *b, struct span span, uint64_t size)
{
	buffer_put(b, span.data, MIN(span.size, size));
	buffer_zeros(b, size - MIN(span.size, size));
}

static void append_callchain(struct buffer *b, const struct sample *sample)
{
	size_t depth = sample_depth(sample);

	buffer_u64(b, depth);
	if (sample->swap == b->swap)
		buffer_put(b, sample->callchain.data, depth * WORD);
	else
		for (size_t i = 0; i < depth; i++)
			buffer_u64(b, sample_frame(sample, i));
}

static void append_raw(struct buffer *b, struct span raw)
{
	uint64_t size = ALIGN_UP(raw.size + sizeof(uint32_t), WORD) - sizeof(uint32_t);

	buffer_u32(b, (uint32_t)size);
	append_padded(b, raw, size);
}

static void append_user_stack(struct buffer *b, struct span stack)
{
	uint64_t size = ALIGN_UP(stack.size, WORD);

	buffer_u64(b, size);
	append_padded(b, stack, size);
	if (size)
		buffer_u64(b, stack.size);
}

static void append_sized_fields(struct buffer *b, const struct perf_event_attr *attr,
				const struct sample *sample)
{
	uint64_t type = attr->sample_type;
	uint64_t no_branches = attr->branch_sample_type & BRANCH_HW_INDEX ? 2 * WORD : WORD;

	if (type & PERF_SAMPLE_READ)
		buffer_put(b, sample->read.data, sample->read.size);
	if (type & PERF_SAMPLE_CALLCHAIN)
		append_callchain(b, sample);
	if (type & PERF_SAMPLE_RAW)
		append_raw(b, sample->raw);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		append_padded(b, sample->branches, MAX(sample->branches.size, no_branches));
	if (type & PERF_SAMPLE_REGS_USER) {
		struct span simd =
			sample->user_regs_abi ? sample->user_simd_regs : (struct span){ 0 };

		buffer_u64(b, sample->user_regs_abi | (simd.size ? REGS_ABI_SIMD : 0));
		if (sample->user_regs_abi)
			append_padded(b, sample->user_regs,
				      count_bits(attr->sample_regs_user) * WORD);
		buffer_put(b, simd.data, simd.size);
	}
	if (type & PERF_SAMPLE_STACK_USER)
		append_user_stack(b, sample->user_stack);
	buffer_put(b, sample->rest.data, sample->rest.size);
}

struct error *sample_build(struct buffer *scratch, const struct event *event, uint16_t misc,
			   const struct sample *sample, struct record *out)
{
	uint64_t type = event->attr.sample_type;

	record_begin(scratch, event->swap, PERF_RECORD_SAMPLE, misc);
	append_fixed_fields(scratch, type, sample);
	append_sized_fields(scratch, &event->attr, sample);
	return record_end(scratch, event, type & PERF_SAMPLE_TIME ? sample->who.time : 0, out);
}

static bool parse_trailer(const struct record *rec, struct sample_id *out)
{
	uint64_t type = rec->event->attr.sample_type & TRAILER_FIELDS;
	size_t size = count_bits(type) * WORD;
	struct cursor body = record_body(rec);
	struct sample fields = { .who = nobody };

	if (!rec->event->attr.sample_id_all || !size || size > cursor_left(&body))
		return false;
	cursor_take(&body, cursor_left(&body) - size);
	/* As in a sample, but that the identifier comes last. */
	take_fixed_fields(&body, type & ~(uint64_t)PERF_SAMPLE_IDENTIFIER, &fields);
	take_fixed_fields(&body, type & PERF_SAMPLE_IDENTIFIER, &fields);
	*out = fields.who;
	return true;
}

bool record_sample_id(const struct record *rec, struct sample_id *out)
{
	*out = nobody;
	if (!rec->event || rec->type >= RECORD_FIRST_USER_TYPE)
		return false;
	if (rec->type != PERF_RECORD_SAMPLE)
		return parse_trailer(rec, out);

	struct cursor body = record_body(rec);
	struct sample fields;

	fields.who = nobody;
	take_fixed_fields(&body, rec->event->attr.sample_type, &fields);
	*out = fields.who;
	return !body.overrun;
}

void sample_id_append(struct buffer *scratch, const struct event *event,
		      const struct sample_id *who)
{
	if (!event || !event->attr.sample_id_all)
		return;

	uint64_t type = event->attr.sample_type & TRAILER_FIELDS;
	struct sample fields = { .who = *who };

	buffer_align(scratch, WORD);
	append_fixed_fields(scratch, type & ~(uint64_t)PERF_SAMPLE_IDENTIFIER, &fields);
	append_fixed_fields(scratch, type & PERF_SAMPLE_IDENTIFIER, &fields);
}
