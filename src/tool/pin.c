#include "tool/pin.h"

struct pin_tool {
	struct tool tool;
	struct pins *pins;
	struct buffer copy;
};

static struct error *pin_record(struct tool *tool, const struct record *rec)
{
	struct pin_tool *self = container_of(tool, struct pin_tool, tool);

	if (rec->type == RECORD_FINISHED_ROUND)
		pins_sweep(self->pins);
	if (rec->type != PERF_RECORD_MMAP2)
		return tool_pass(tool, rec);
	buffer_clear(&self->copy);
	buffer_put(&self->copy, rec->data, rec->size);
	TRY(buffer_check(&self->copy));
	pins_await_record(self->pins, self->copy.data);

	struct record settled = *rec;
	settled.data = self->copy.data;
	return tool_pass(tool, &settled);
}

static void pin_destroy(struct tool *tool)
{
	struct pin_tool *self = container_of(tool, struct pin_tool, tool);

	tool_destroy(tool->delegate);
	buffer_release(&self->copy);
	free(self);
}

struct error *pin_tool_push(struct tool **chain, struct pins *pins)
{
	AUTO_FREE struct pin_tool *self = malloc(sizeof(*self));

	if (!self)
		return error_no_memory();
	*self = (struct pin_tool){ .tool = { pin_record, tool_finish_delegate, pin_destroy, NULL },
				   .pins = pins };
	TRY(pins_defer(pins));
	tool_push(chain, &TAKE(self)->tool);
	return NULL;
}
