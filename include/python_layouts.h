/* Where each release of CPython keeps what we read, in bytes. Tests check it against headers. */
#pragma once

#include <linux/types.h>

#define PYTHON_INTERPRETER_AT 16 /* in a thread state */
/* These five move by a layout's `head`. */
#define PYTHON_TYPE_AT 8	/* in any object */
#define PYTHON_LENGTH_AT 16	/* in a string, bytes and, from 3.11, code */
#define PYTHON_BASIC_SIZE_AT 32 /* in a type */
#define PYTHON_BYTES_AT 32
#define PYTHON_STRING_STATE_AT 32
/* Frames of this owner and later ones only mark where C called the interpreter. */
#define PYTHON_OWNED_BY_C 3
#define PYTHON_OWNED_BY_GENERATOR 1

/* How a _gil_runtime_state begins. Its condition variable follows. */
struct python_gil {
	__u64 interval_us, last_holder;
	__u32 locked, padding;
	__u64 switches;
};

/* An offset of 0 means that the release has no such field, unless it says otherwise. */
struct python_layout {
	__u8 first_minor, last_minor;
	__u8 head; /* how much longer each object begins, in a build without a GIL */
	struct {
		__u8 thread_id, frame, cframe;
	} state;
	/* A record on the C stack, for each call of the interpreter's loop. `frame` may be 0. */
	struct {
		__u8 frame, previous;
	} cframe;
	/* `code` may be 0. Up to 3.10 a frame is an object, and `instruction` an index. */
	struct {
		__u8 code, previous, instruction, owner, is_entry;
		__u8 instruction_shift;
		__u16 object_size;
	} frame;
	/* From 3.11 the bytecode begins at `size`. */
	struct {
		__u8 size, name, file, lines, first_line, first_traceable;
	} code;
	struct {
		__u8 ascii, other;
		__u8 state_shift;
	} characters;
	/* Without a GIL, a thread may run a copy of the bytecode. */
	struct {
		__u8 index, array; /* in the frame, and in the code */
	} copies;
};

#define PYTHON_LAYOUTS 9

static const struct python_layout python_layouts[PYTHON_LAYOUTS] = {
	{ 8, 9, .state = { 176, 24, 0 }, .frame = { 32, 24, 104, 0, 0, 0, 368 },
	  .code = { 176, 112, 104, 120, 40, 0 }, .characters = { 48, 72, 0 } },
	{ 10, 10, .state = { 176, 24, 48 }, .cframe = { 0, 8 },
	  .frame = { 32, 24, 96, 0, 0, 1, 360 }, .code = { 176, 112, 104, 120, 40, 0 },
	  .characters = { 48, 72, 0 } },
	{ 11, 11, .state = { 152, 0, 56 }, .cframe = { 8, 16 },
	  .frame = { 32, 48, 56, 69, 68, 0, 0 }, .code = { 184, 128, 112, 136, 72, 168 },
	  .characters = { 48, 72, 0 } },
	{ 12, 12, .state = { 136, 0, 56 }, .cframe = { 0, 8 }, .frame = { 0, 8, 56, 70, 0, 0, 0 },
	  .code = { 192, 128, 112, 136, 68, 176 }, .characters = { 40, 56, 0 } },
	{ 13, 13, .state = { 152, 72, 0 }, .frame = { 0, 8, 56, 70, 0, 0, 0 },
	  .code = { 200, 128, 112, 136, 68, 184 }, .characters = { 40, 56, 0 } },
	{ 13, 13, 16, .state = { 152, 72, 0 }, .frame = { 0, 8, 56, 70, 0, 0, 0 },
	  .code = { 216, 144, 128, 152, 84, 200 }, .characters = { 56, 72, 0 } },
	{ 14, 14, .state = { 152, 72, 0 }, .frame = { 0, 8, 56, 74, 0, 0, 0 },
	  .code = { 208, 128, 112, 136, 68, 192 }, .characters = { 40, 56, 0 } },
	{ 14, 14, 16, .state = { 152, 72, 0 }, .frame = { 0, 8, 56, 78, 0, 0, 0 },
	  .code = { 232, 144, 128, 152, 84, 208 }, .characters = { 56, 72, 6 },
	  .copies = { 72, 224 } },
	{ 15, 15, .state = { 176, 72, 0 }, .frame = { 0, 8, 56, 74, 0, 0, 0 },
	  .code = { 208, 128, 112, 136, 68, 192 }, .characters = { 40, 56, 0 } },
};
