/* The recorder's closing summary: the text report in brief, from a profile of bounded size. */
#pragma once

#include "locate/locator.h"

/*
 * Goes just before the writer, and passes every record on. At the finish it appends the time
 * recorded, the time lost and the top waits to `text`. Borrows all.
 */
struct error *summary_tool_push(struct tool **chain, struct machine *machine,
				struct locator *locator, struct buffer *text);
