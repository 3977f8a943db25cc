#include "tool/pin.h"

struct pin_tool {
	struct tool tool;
	struct pins *pins;
	struct buffer scratch;
};

static struct error *pin_record(struct tool *tool, const struct record *rec)
{
	struct pin_tool *self = container_of(tool, struct pin_tool, tool);
	struct record settled = *rec;

	if (rec->type == RECORD_FINISHED_ROUND)
		pins_sweep(self->pins);
	TRY(pins_await_record(self->pins, &settled, &self->scratch));
	return tool_pass(tool, &settled);
}

static void pin_destroy(struct tool *tool)
{
	struct pin_tool *self = container_of(tool, struct pin_tool, tool);

	tool_destroy(tool->delegate);
	buffer_release(&self->scratch);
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
