/* The names that a recording carries. */
#pragma once

#include "perfdata/names.h"
#include "symbolize/code_names.h"

/* Zeroed is empty. */
struct stored_names {
	struct table strings, files, places;
	struct table texts_by_number, files_by_number, files_by_id;
	struct buffer key;
};

enum names_file_kind stored_kind_of(const struct file *file);

/* Takes the fields of a NOTE_NAMES. What is damaged or refers to nothing is passed over. */
struct error *stored_names_add(struct stored_names *stored, struct span fields);
/* False where the recording says nothing of the location. The strings live as long as `stored`. */
bool stored_names_find(struct stored_names *stored, const struct location *location,
		       struct code_names *out);
void stored_names_release(struct stored_names *stored);
