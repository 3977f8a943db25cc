/* The command line of `offcpu-rec inject`, and of its short form. */
#pragma once

#include "tool/inject_chain.h"

struct inject_request {
	const char *input, *output; /* NULL where not given */
	struct inject_options tools;
	struct locator_options files;
	int zstd_level; /* -1 where not given */
	bool force, wants_ids, wants_help;
};

extern const char inject_help[];

struct error *inject_parse(int argc, char **argv, struct inject_request *out);
