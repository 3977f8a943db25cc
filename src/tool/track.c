#include "tool/track.h"

struct track {
	struct tool tool;
	struct machine *machine;
};

static struct error *track_record(struct tool *self, const struct record *rec)
{
	if (rec->type != PERF_RECORD_SAMPLE)
		TRY(machine_update(container_of(self, struct track, tool)->machine, rec));
	return tool_pass(self, rec);
}

static void track_destroy(struct tool *self)
{
	tool_destroy(self->delegate);
	free(container_of(self, struct track, tool));
}

struct error *track_tool_push(struct tool **chain, struct machine *machine)
{
	struct track *track = malloc(sizeof(*track));

	if (!track)
		return error_no_memory();
	*track = (struct track){
		.tool = { track_record, tool_finish_delegate, track_destroy, NULL },
		.machine = machine,
	};
	tool_push(chain, &track->tool);
	return NULL;
}
