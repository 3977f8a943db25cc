/* What the text and the Markdown both tell, line by line. Each lays the lines out in its own way.
 */
#pragma once

#include "analysis/explanation.h"

enum view_line_kind {
	VIEW_HEADLINE,
	VIEW_ROW,
	VIEW_DETAIL, /* of the row before it */
	VIEW_NOTE,
	VIEW_ITEM, /* of a list that the note before it begins */
};

struct view_line {
	enum view_line_kind kind;
	const char *text;
	/* Of a row: */
	const char *at; /* when it began, or NULL */
	const char *duration, *share;
};

struct view {
	void (*write)(struct view *view, const struct view_line *line);
	size_t rows;	     /* 0: as many as are worth reading */
	size_t detail_width; /* callers are left out of a detail that is wider; 0 in a log */
};

struct error *why_view_tell(const struct explanation *why, struct view *view);
