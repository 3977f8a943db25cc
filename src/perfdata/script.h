/*
 * The frames of interpreted and generated code, which have no address that perf could name. A note
 * defines each function once, and a section of a sample lists its frames, leaf first.
 */
#pragma once

#include "perfdata/offcpu.h"

enum script_language {
	SCRIPT_PYTHON = 1,
	SCRIPT_JAVA,
	SCRIPT_GO,
};

struct script_function {
	uint64_t id; /* from 1, and never given to another function */
	enum script_language language;
	const char *name, *file;
};

struct stored_frame {
	uint64_t function_id;
	uint32_t line;	       /* 0 where it is not known */
	uint32_t native_index; /* of the user address that runs it, counted from the leaf */
	bool stands_in;	       /* for that address, which has no name of its own */
};

/* A NOTE_SCRIPT_CODE has any number of functions. */
void script_function_append(struct buffer *fields, const struct script_function *function);
bool script_function_next(struct cursor *fields, struct script_function *out);

/* A SECTION_SCRIPT_FRAMES has any number of frames. */
void stored_frame_append(struct buffer *section, const struct stored_frame *frame);
bool stored_frame_next(struct cursor *section, struct stored_frame *out);
