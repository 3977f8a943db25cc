/* Gives mapped files their build ids, in the stream and in the machine, and caches the files. */
#pragma once

#include "locate/locator.h"

enum buildid_style {
	BUILDID_NONE,
	BUILDID_LAZY,	   /* an entry for each file that was hit */
	BUILDID_ALL,	   /* an entry for each file */
	BUILDID_MMAP2,	   /* mmap records carry the id, and only those that were hit are kept */
	BUILDID_MMAP2_ALL, /* mmap records carry the id */
};

struct buildid_options {
	enum buildid_style style;
	const char *known_ids; /* the argument of --known-build-ids, or NULL */
	/* At the finish, is told how many files got an id, and which did not and why. */
	const struct log *log;
	/* With BUILDID_LAZY, a library's mapping is passed on only once it is hit. */
	bool drops_unused_mappings;
};

/* "lazy", "all", "mmap2", "mmap2-all" or "none". The error lists them. */
struct error *buildid_style_parse(const char *name, enum buildid_style *out);

/* Goes after the track and unwind tools. Borrows machine and locator. */
struct error *buildid_tool_push(struct tool **chain, struct machine *machine,
				struct locator *locator, const struct buildid_options *options);
