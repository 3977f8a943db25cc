#include "perfdata/deferred.h"

#include "base/table.h"
#include "base/units.h"
#include "perfdata/record_buffer.h"

#define WORD sizeof(uint64_t)
/* A thread that sleeps in the kernel holds back all that follows its sample. */
#define MAX_HELD_BYTES (32 * MIB)
#define CHAIN_OVERHEAD 128
/* Newer than the oldest kernel headers that we build with. */
#define ATTR_DEFER_CALLCHAIN (UINT64_C(1) << 38)

struct chain_key {
	uint64_t tid, cookie;
};

struct user_chain {
	size_t size;
	uint8_t frames[];
};

struct deferred {
	struct tool tool;
	bool in_use;
	struct buffer held, callchain, scratch;
	size_t first_held;
	/* Kept after use: samples share a cookie, and another CPU's may come later. */
	struct table chains;
	size_t chain_bytes;
};

struct error *deferred_parse(const struct record *rec, uint64_t *cookie, struct sample *out)
{
	struct cursor body = record_body(rec);

	*out = (struct sample){ .swap = rec->swap };
	record_sample_id(rec, &out->who);
	*cookie = cursor_u64(&body);

	uint64_t depth = cursor_u64(&body);
	out->callchain = (struct span){ cursor_take_array(&body, depth, WORD), depth * WORD };
	return body.overrun ? error_new("a deferred callchain is too short for its frames") : NULL;
}

static bool defers(const struct perf_event_attr *attr)
{
	uint64_t flags;

	memcpy(&flags, (const char *)attr + ATTR_FLAGS_OFFSET, sizeof(flags));
	return flags & ATTR_DEFER_CALLCHAIN;
}

/* Where the user's frames have not come, *passed stays false unless `give_up`. */
static struct error *pass_whole(struct deferred *self, const struct record *rec, bool give_up,
				bool *passed)
{
	struct sample sample = { 0 };
	struct record whole;

	if (rec->type == PERF_RECORD_SAMPLE && rec->event)
		TRY(sample_parse(rec, &sample));

	size_t depth = sample_depth(&sample);
	*passed = true;
	if (depth < 2 || sample_frame(&sample, depth - 2) != CONTEXT_USER_DEFERRED)
		return tool_pass(&self->tool, rec);

	const struct chain_key key = { sample.who.tid, sample_frame(&sample, depth - 1) };
	const struct user_chain *user = table_find(&self->chains, &key, sizeof(key));
	*passed = user || give_up;
	if (!*passed)
		return NULL;
	buffer_clear(&self->callchain);
	self->callchain.swap = rec->swap;
	buffer_put(&self->callchain, sample.callchain.data, (depth - 2) * WORD);
	buffer_u64(&self->callchain, (uint64_t)PERF_CONTEXT_USER);
	if (user)
		buffer_put(&self->callchain, user->frames, user->size);
	TRY(buffer_check(&self->callchain));
	sample.callchain = (struct span){ self->callchain.data, self->callchain.size };
	TRY(sample_build(&self->scratch, rec->event, rec->misc, &sample, &whole));
	return tool_pass(&self->tool, &whole);
}

static struct error *pass_held(struct deferred *self, bool give_up)
{
	struct record rec;

	for (size_t next = self->first_held; record_buffer_next(&self->held, &next, &rec);
	     self->first_held = next) {
		bool passed = false;

		TRY(pass_whole(self, &rec, give_up, &passed));
		if (!passed)
			return NULL;
	}
	buffer_clear(&self->held);
	self->first_held = 0;
	return NULL;
}

static struct error *keep_chain(struct deferred *self, const struct record *rec)
{
	struct chain_key key = { 0 };
	struct sample user;
	bool added;

	TRY(deferred_parse(rec, &key.cookie, &user));
	key.tid = user.who.tid;

	struct user_chain *chain = table_intern(&self->chains, &key, sizeof(key),
						sizeof(*chain) + user.callchain.size, &added);
	if (!chain)
		return error_no_memory();
	if (added && user.callchain.data) {
		chain->size = user.callchain.size;
		memcpy(chain->frames, user.callchain.data, chain->size);
		self->chain_bytes += CHAIN_OVERHEAD + chain->size;
	}
	return NULL;
}

static struct error *deferred_record(struct tool *tool, const struct record *rec)
{
	struct deferred *self = container_of(tool, struct deferred, tool);

	self->in_use |= rec->type == RECORD_ATTR && rec->event && defers(&rec->event->attr);
	if (!self->in_use)
		return tool_pass(tool, rec);
	TRY(rec->type == RECORD_CALLCHAIN_DEFERRED ? keep_chain(self, rec)
						   : record_buffer_append(&self->held, rec));

	bool full = self->held.size + self->chain_bytes > MAX_HELD_BYTES;
	TRY(pass_held(self, full));
	if (full) {
		table_release(&self->chains);
		self->chain_bytes = 0;
	}
	return NULL;
}

static struct error *deferred_finish(struct tool *tool)
{
	TRY(pass_held(container_of(tool, struct deferred, tool), true));
	return tool_finish_delegate(tool);
}

static void deferred_destroy(struct tool *tool)
{
	struct deferred *self = container_of(tool, struct deferred, tool);

	tool_destroy(tool->delegate);
	buffer_release(&self->held);
	buffer_release(&self->callchain);
	buffer_release(&self->scratch);
	table_release(&self->chains);
	free(self);
}

struct error *deferred_tool_push(struct tool **chain)
{
	struct deferred *self = calloc(1, sizeof(*self));

	if (!self)
		return error_no_memory();
	self->tool = (struct tool){ deferred_record, deferred_finish, deferred_destroy, NULL };
	tool_push(chain, &self->tool);
	return NULL;
}
