/* Settles each file's build id once, and keeps the account of which got none and why. */
#pragma once

#include "base/array.h"
#include "locate/locator.h"
#include "tool/known_ids.h"

struct missing_id {
	const char *path;
	struct error *cause;
};

/* Set locator and log, and zero the rest. */
struct buildid_table {
	struct locator *locator;
	const struct log *log;
	struct known_ids known;
	size_t given, kept, missed;
	ARRAY(struct missing_id) missing; /* the first few */
};

/* Takes the argument of --known-build-ids. */
struct error *buildid_table_know(struct buildid_table *table, const char *argument);
/* Sets file->id: the input's, else the user's, else the disk's, else none. process may be NULL. */
struct error *buildid_table_settle(struct buildid_table *table, const struct process *process,
				   struct file *file);
void buildid_table_report(const struct buildid_table *table);
void buildid_table_release(struct buildid_table *table);
