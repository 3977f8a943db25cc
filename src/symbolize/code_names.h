/* An address, and what it is called. */
#pragma once

#include "machine/file.h"
#include "objfile/source_frame.h"

#define MAX_FRAMES_AT_ADDRESS 16

/* An address, in a form that stays valid after its mapping and its process are gone. */
struct location {
	const struct file *file; /* NULL: unmapped */
	uint64_t offset;	 /* in the file; the address itself for kernel and JIT code */
	uint64_t image;		 /* the process's, for JIT code; else 0 */
};

/* The most that a file told of its code. Recordings store these numbers. */
enum name_detail {
	DETAIL_NONE, /* it could not be read */
	DETAIL_EXPORTS,
	DETAIL_SYMBOLS,
	DETAIL_LINES,
};

/* How much is read for a name that the stream does not carry. */
enum name_effort {
	EFFORT_USUAL,	 /* DWARF too, unless it is huge, on a server or the C library's */
	EFFORT_NONE,	 /* no file */
	EFFORT_SYMBOLS,	 /* no DWARF */
	EFFORT_THOROUGH, /* all DWARF */
};

struct file_traits {
	enum name_detail detail;
	bool is_static; /* so its C library is inside */
};

struct code_names {
	struct file_traits traits;
	size_t count;					   /* 0 where it has no name */
	struct source_frame frames[MAX_FRAMES_AT_ADDRESS]; /* innermost first */
};
