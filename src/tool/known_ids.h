/* The build ids that the user gives with --known-build-ids. */
#pragma once

#include "base/log.h"
#include "base/table.h"
#include "perfdata/build_id.h"

/* Zeroed is empty. */
struct known_ids {
	struct table by_path;
};

/* "ID PATH,ID PATH…", in which an entry may be file://FILE. */
struct error *known_ids_parse(struct known_ids *known, const char *argument);
/* The text of such a file, with one entry a line. It is cut up in place. */
struct error *known_ids_parse_lines(struct known_ids *known, char *text);
/* Makes each id hold for its file's real path too, which is what the kernel records. */
struct error *known_ids_follow_links(struct known_ids *known);
/* The id for a path, or NULL. */
const struct build_id *known_ids_find(struct known_ids *known, const char *path);
/* Names the paths that were never asked for, since they may be mistyped. */
void known_ids_report_unused(const struct known_ids *known, const struct log *log);
void known_ids_release(struct known_ids *known);

#define AUTO_KNOWN_IDS __attribute__((cleanup(known_ids_release)))
