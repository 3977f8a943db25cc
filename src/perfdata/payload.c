/* The RAW fields of our samples. */
#include "perfdata/offcpu.h"
#include "perfdata/varint.h"

#define PAYLOAD_VERSION 1

enum payload_kind {
	PAYLOAD_WAIT = 1,
	PAYLOAD_WAKER,
	PAYLOAD_TICK,
};

/* perf's own off-CPU payload starts with a thread id, which is never this large. */
static const uint8_t magic[] = { 'o', 'c' };

static const char *const state_names[WAIT_STATE_COUNT] = {
	[WAIT_SLEEP] = "sleep",
	[WAIT_UNINTERRUPTIBLE] = "uninterruptible",
	[WAIT_PREEMPTED] = "preempted",
	[WAIT_STOPPED] = "stopped",
};

const char *wait_state_name(enum wait_state state)
{
	return (unsigned)state < WAIT_STATE_COUNT ? state_names[state] : "unknown";
}

static unsigned state_bit(const char *name, size_t length)
{
	for (unsigned state = 0; state < WAIT_STATE_COUNT; state++)
		if (strlen(state_names[state]) == length &&
		    strncasecmp(name, state_names[state], length) == 0)
			return 1U << state;
	return 0;
}

struct error *wait_states_parse(const char *list, unsigned *mask)
{
	static const char separators[] = ", \t";
	unsigned states = 0;

	list += strspn(list, separators);
	do {
		size_t length = strcspn(list, separators);
		unsigned bit = state_bit(list, length);

		if (!bit)
			return error_new(
				"unknown state '%.*s'; the states are sleep, uninterruptible, preempted and stopped",
				(int)MIN(length, 80), list);
		states |= bit;
		list += length + strspn(list + length, separators);
	} while (*list);
	*mask = states;
	return NULL;
}

static inline bool open_payload(const struct sample *sample, enum payload_kind kind,
				struct cursor *c)
{
	*c = cursor_over(sample->raw.data, sample->raw.size, false);
	return cursor_u8(c) >= PAYLOAD_VERSION && cursor_u8(c) == kind &&
	       cursor_u8(c) == magic[0] && cursor_u8(c) == magic[1];
}

static size_t begin_payload(struct buffer *raw, enum payload_kind kind)
{
	size_t start = raw->size;

	buffer_u8(raw, PAYLOAD_VERSION);
	buffer_u8(raw, kind);
	buffer_put(raw, magic, sizeof(magic));
	return start;
}

/* With the 4 bytes of its length, a RAW field fills whole words. */
static void end_payload(struct buffer *raw, size_t start, struct span sections)
{
	buffer_put(raw, sections.data, sections.size);

	size_t size = raw->size - start + sizeof(uint32_t);

	buffer_zeros(raw, ALIGN_UP(size, sizeof(uint64_t)) - size);
}

void section_append(struct buffer *sections, enum section_kind kind, const void *bytes, size_t size)
{
	buffer_varint(sections, kind);
	buffer_varint(sections, size);
	buffer_put(sections, bytes, size);
}

void section_append_fields(struct buffer *sections, enum section_kind kind,
			   const struct buffer *fields)
{
	section_append(sections, kind, fields->data, fields->size);
	sections->failed |= fields->failed;
}

/* A kind of 0 is the padding, and so is the end of the bytes. */
static inline __attribute__((always_inline)) uint64_t next_section(struct cursor *c,
								   struct cursor *section)
{
	uint64_t kind = cursor_varint(c), size = cursor_varint(c);
	const void *bytes = cursor_take(c, size);

	*section = cursor_over(bytes, bytes ? size : 0, false);
	return c->overrun ? 0 : kind;
}

bool section_find(struct span sections, enum section_kind kind, struct cursor *out)
{
	struct cursor c = cursor_over(sections.data, sections.size, false), section;

	for (uint64_t found; (found = next_section(&c, &section));) {
		if (found == kind) {
			*out = section;
			return true;
		}
	}
	return false;
}

/* Leaves the padding out, so that a tool can append more. */
static struct span take_sections(const struct cursor *c)
{
	struct cursor rest = *c, section;
	size_t end = c->at;

	while (next_section(&rest, &section))
		end = rest.at;
	return (struct span){ c->data + c->at, end - c->at };
}

bool wait_payload_parse(const struct sample *sample, struct wait_payload *out)
{
	struct cursor c;

	*out = (struct wait_payload){ 0 };
	if (!open_payload(sample, PAYLOAD_WAIT, &c))
		return false;

	/* A later version's new states and wakers still count as time. */
	uint8_t state = cursor_u8(&c), waker_kind = cursor_u8(&c);
	out->state = state < WAIT_STATE_COUNT ? state : WAIT_SLEEP;
	out->waker_kind = waker_kind <= WAKER_TIMER ? waker_kind : WAKER_OUTSIDE;
	out->flags = (unsigned)cursor_varint(&c);
	out->begin_ns = cursor_varint(&c);

	uint64_t woken = cursor_varint(&c);
	out->woken_ns = woken ? out->begin_ns + woken - 1 : 0;
	out->runqueue_ns = cursor_varint(&c);
	out->waker_id = cursor_varint(&c);
	out->waker_pid = (uint32_t)cursor_varint(&c);
	out->waker_tid = out->waker_pid ^ (uint32_t)cursor_varint(&c);

	const char *comm = cursor_string(&c);
	memcpy(out->waker_comm, comm, strnlen(comm, COMM_SIZE));
	out->sections = take_sections(&c);
	return !c.overrun;
}

void wait_payload_build(struct buffer *raw, const struct wait_payload *wait)
{
	size_t start = begin_payload(raw, PAYLOAD_WAIT);
	uint64_t woken_ns = MAX(wait->woken_ns, wait->begin_ns);

	buffer_u8(raw, (uint8_t)wait->state);
	buffer_u8(raw, (uint8_t)wait->waker_kind);
	buffer_varint(raw, wait->flags);
	buffer_varint(raw, wait->begin_ns);
	buffer_varint(raw, wait->woken_ns ? woken_ns - wait->begin_ns + 1 : 0);
	buffer_varint(raw, wait->runqueue_ns);
	buffer_varint(raw, wait->waker_id);
	buffer_varint(raw, wait->waker_pid);
	buffer_varint(raw, wait->waker_pid ^ wait->waker_tid);
	buffer_put(raw, wait->waker_comm, strnlen(wait->waker_comm, COMM_SIZE));
	buffer_u8(raw, 0);
	end_payload(raw, start, wait->sections);
}

bool waker_payload_parse(const struct sample *sample, struct waker_payload *out)
{
	struct cursor c;

	*out = (struct waker_payload){ 0 };
	if (!open_payload(sample, PAYLOAD_WAKER, &c))
		return false;
	out->id = cursor_varint(&c);
	out->sections = take_sections(&c);
	return !c.overrun;
}

void waker_payload_build(struct buffer *raw, const struct waker_payload *waker)
{
	size_t start = begin_payload(raw, PAYLOAD_WAKER);

	buffer_varint(raw, waker->id);
	end_payload(raw, start, waker->sections);
}

void tick_payload_build(struct buffer *raw, struct span sections)
{
	end_payload(raw, begin_payload(raw, PAYLOAD_TICK), sections);
}

struct span payload_sections(const struct sample *sample)
{
	struct wait_payload wait;
	struct waker_payload waker;
	struct cursor c;

	if (wait_payload_parse(sample, &wait))
		return wait.sections;
	if (waker_payload_parse(sample, &waker))
		return waker.sections;
	return open_payload(sample, PAYLOAD_TICK, &c) ? take_sections(&c) : (struct span){ 0 };
}

void payload_rebuild(struct buffer *raw, const struct sample *sample, struct span added)
{
	struct span sections = payload_sections(sample);
	struct cursor c = cursor_over(sections.data, sections.size, false), section;
	size_t start = raw->size;

	if (!sections.data) {
		buffer_put(raw, sample->raw.data, sample->raw.size);
		return;
	}
	buffer_put(raw, sample->raw.data, (size_t)(sections.data - sample->raw.data));
	for (uint64_t kind; (kind = next_section(&c, &section));)
		if (kind < SECTION_CAPTURED_PYTHON)
			section_append(raw, kind, section.data, section.size);
	end_payload(raw, start, added);
}
