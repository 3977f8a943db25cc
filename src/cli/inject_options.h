/* The command line of `offcpu-rec inject`, and of its short form. */
#pragma once

#include "tool/inject.h"

struct inject_request {
	struct inject_job job; /* its paths are NULL where not given */
	bool force, wants_ids;
};

struct error *inject_parse(int argc, char **argv, struct inject_request *out);
