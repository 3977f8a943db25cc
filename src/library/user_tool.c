#include "library/user_tool.h"

#include "library/bridge.h"
#include "perfdata/sample.h"

struct user_tool {
	struct tool tool;
	struct offcpu_tool user;
	struct buffer aligned;
};

struct offcpu_delegate {
	struct user_tool *owner;
	const struct record *given;
	const void *shown; /* its bytes, as the tool has them */
};

struct offcpu_error *offcpu_pass(struct offcpu_delegate *delegate,
				 const struct perf_event_header *header)
{
	struct tool *self = &delegate->owner->tool;
	const struct record *given = delegate->given;

	if (header == delegate->shown)
		return error_to_public(tool_pass(self, given));

	struct cursor fields = cursor_over(header, sizeof(*header), given->swap);
	struct record other = { .swap = given->swap,
				.data = (const uint8_t *)header,
				.event = given->event,
				.time = given->time };

	other.type = cursor_u32(&fields);
	other.misc = cursor_u16(&fields);
	other.size = cursor_u16(&fields);
	if (other.size < sizeof(*header) || other.type >= RECORD_FIRST_USER_TYPE)
		return error_to_public(
			error_new("a tool passed on a record of type %u and size %u, "
				  "which is none of the kernel's",
				  other.type, other.size));
	return error_to_public(tool_pass(self, &other));
}

static struct error *user_record(struct tool *self, const struct record *rec)
{
	struct user_tool *tool = container_of(self, struct user_tool, tool);
	struct sample sample = { .who = { .pid = UINT32_MAX, .tid = UINT32_MAX } };
	const void *bytes = rec->data;

	if (rec->type >= RECORD_FIRST_USER_TYPE)
		return tool_pass(self, rec);
	if (rec->event && rec->type == PERF_RECORD_SAMPLE)
		TRY(sample_parse(rec, &sample));
	else if (rec->event && !record_sample_id(rec, &sample.who))
		sample.who.pid = sample.who.tid = UINT32_MAX;
	if ((uintptr_t)bytes % sizeof(uint64_t)) {
		buffer_clear(&tool->aligned);
		buffer_put(&tool->aligned, rec->data, rec->size);
		TRY(buffer_check(&tool->aligned));
		bytes = tool->aligned.data;
	}

	struct offcpu_record shown = { .header = bytes,
				       .event = rec->event && rec->event->name ? rec->event->name
									       : "",
				       .time_ns = rec->time,
				       .pid = sample.who.pid,
				       .tid = sample.who.tid,
				       .period = sample.period };
	struct offcpu_delegate delegate = { tool, rec, bytes };
	return error_from_public(tool->user.record(tool->user.context, &shown, &delegate));
}

static struct error *user_finish(struct tool *self)
{
	const struct offcpu_tool *user = &container_of(self, struct user_tool, tool)->user;

	if (user->finish)
		TRY(error_from_public(user->finish(user->context)));
	return tool_finish_delegate(self);
}

static void user_destroy(struct tool *self)
{
	struct user_tool *tool = container_of(self, struct user_tool, tool);

	buffer_release(&tool->aligned);
	tool_destroy(self->delegate);
	free(tool);
}

struct error *user_tool_push(struct tool **chain, const struct offcpu_tool *given)
{
	if (!given)
		return NULL;

	AUTO_FREE struct user_tool *tool = calloc(1, sizeof(*tool));
	if (!tool)
		return error_no_memory();
	TRY(options_copy(&tool->user, sizeof(tool->user), given, "offcpu_tool"));
	if (!tool->user.record)
		return error_new("struct offcpu_tool has no .record function");
	tool->tool = (struct tool){ user_record, user_finish, user_destroy, NULL };
	tool_push(chain, &TAKE(tool)->tool);
	return NULL;
}
