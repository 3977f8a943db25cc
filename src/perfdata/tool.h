/* A link of the chain. It handles the records it knows and passes on the rest. */
#pragma once

#include "perfdata/record.h"

/*
 * Constructors are `struct error *NAME_tool_push(struct tool **chain, ...)`: the new tool takes
 * *chain as its delegate and becomes *chain. So a chain is built from its sink backwards, and on
 * failure *chain is as it was and still the caller's.
 */
struct tool {
	struct error *(*record)(struct tool *self, const struct record *rec);
	/* Passes on what is still held, then finishes the delegate. */
	struct error *(*finish)(struct tool *self);
	/* Frees self and the delegate. Safe without finish. */
	void (*destroy)(struct tool *self);
	struct tool *delegate; /* owned; NULL in a sink */
};

static inline struct error *tool_pass(struct tool *self, const struct record *rec)
{
	return self->delegate->record(self->delegate, rec);
}

/* Also the `finish` of a tool that holds nothing. */
static inline struct error *tool_finish_delegate(struct tool *self)
{
	return self->delegate->finish(self->delegate);
}

static inline void tool_destroy(struct tool *tool)
{
	if (tool)
		tool->destroy(tool);
}

static inline void tool_push(struct tool **chain, struct tool *tool)
{
	tool->delegate = *chain;
	*chain = tool;
}

DEFINE_CLEANUP(struct tool *, tool_destroy)
