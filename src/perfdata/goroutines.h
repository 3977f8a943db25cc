/* A SECTION_GOROUTINES: what else a Go process was doing during a wait of its poller. */
#pragma once

#include "perfdata/varint.h"

/* Goroutines that are parked at one line. */
struct parked_group {
	uint32_t count, line;
	const char *call; /* of the standard library, which the function made */
	const char *function, *file;
};

/* It begins with the function of the only test that ran, or "". Any number of groups follow. */
static inline void goroutines_section_begin(struct buffer *section, const char *test)
{
	buffer_put_string(section, test);
}

static inline void parked_group_append(struct buffer *section, const struct parked_group *group)
{
	buffer_varint(section, group->count);
	buffer_varint(section, group->line);
	buffer_put_string(section, group->call);
	buffer_put_string(section, group->function);
	buffer_put_string(section, group->file);
}

static inline bool parked_group_next(struct cursor *section, struct parked_group *out)
{
	out->count = (uint32_t)cursor_varint(section);
	out->line = (uint32_t)cursor_varint(section);
	out->call = cursor_string(section);
	out->function = cursor_string(section);
	out->file = cursor_string(section);
	return !section->overrun && out->count;
}
