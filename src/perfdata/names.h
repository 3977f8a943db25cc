/*
 * The entries of a NOTE_NAMES. Texts and files are defined once, under numbers from 1 that are
 * never used again, and later entries refer to them. docs/format.md has the bytes.
 */
#pragma once

#include "perfdata/offcpu.h"
#include "perfdata/sideband.h"

#define NAMES_MAX_FRAMES 16

enum names_entry_kind {
	NAMES_TEXT = 1,
	NAMES_FILE,
	NAMES_PLACE,
};

enum names_file_kind {
	NAMES_OF_FILE,
	NAMES_OF_KERNEL, /* with its modules; an offset is an address */
	NAMES_OF_VDSO,
	NAMES_OF_VDSO_32,
};

struct names_frame {
	uint64_t function, source; /* texts; source is 0 for none */
	uint32_t line;
	unsigned language;
	bool standard;
};

struct names_entry {
	enum names_entry_kind kind;
	uint64_t number; /* in a place, its file's */
	union {
		const char *text;
		struct {
			enum names_file_kind kind;
			const char *path;
			struct inode_id inode;
			struct build_id id;
			unsigned detail;
			bool is_static;
		} file;
		struct {
			uint64_t offset;
			size_t count;
			struct names_frame frames[NAMES_MAX_FRAMES]; /* innermost first */
		} place;
	};
};

void names_entry_append(struct buffer *fields, const struct names_entry *entry);
/* False at the end, at damage, and at a kind that we do not know. */
bool names_entry_next(struct cursor *fields, struct names_entry *out);
