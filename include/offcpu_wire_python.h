/* What python_walk.h tells the recorder: CPython's frames, and the code objects that they run. */
#pragma once

#include <linux/types.h>

enum wire_python_section {
	WIRE_PYTHON_SECTIONS = 0x300, /* a wire_python_stack, on the sample's record */
	WIRE_PYTHON_CODES,	      /* any number of wire_python_code, ahead of it */
};

#define WIRE_PYTHON_MAX_FRAMES 512
#define WIRE_PYTHON_MAX_HOLDER_FRAMES 128
#define WIRE_PYTHON_MAX_CODES_SIZE (48 * 1024)
/* A code object is sent again once the time has changed above this bit: every 17 s. */
#define WIRE_PYTHON_EPOCH_SHIFT 34

struct wire_python_frame {
	__u64 code;	   /* a wire_python_code's key; 0 for a frame that Python itself hides */
	__u64 c_stack;	   /* of an entry: an address among that call's variables, or 0 */
	__s32 instruction; /* in bytes; negative before the first */
	__u32 is_entry;	   /* the outermost frame of one call of the interpreter's loop */
};

struct wire_python_stack {
	__u8 layout; /* an index of python_layouts */
	__u8 cut;    /* there were more frames */
	__u8 waits_for_gil;
	__u8 unused;
	__u16 depth, holder_depth;
	__u32 holder_tid; /* of the GIL; 0 where it is not known */
	__u32 unused_too;
	/* Leaf first: the thread's own, then the holder's. Only those in use are sent. */
	struct wire_python_frame frames[WIRE_PYTHON_MAX_FRAMES + WIRE_PYTHON_MAX_HOLDER_FRAMES];
};

enum wire_python_part {
	WIRE_PYTHON_NAME,
	WIRE_PYTHON_FILE,
	WIRE_PYTHON_LINES,
	WIRE_PYTHON_PARTS
};

/* Is followed by its parts, each padded to a multiple of 8. One that cannot be read is empty. */
struct wire_python_code {
	__u64 key; /* a hash of its contents, since addresses are reused */
	__s32 first_line;
	__u16 sizes[WIRE_PYTHON_PARTS];
	__u8 widths[WIRE_PYTHON_PARTS]; /* bytes a character */
	__u8 lines_cut;			/* only their beginning had room */
	__u8 unused[2];
};
