/* What makes a wait in one run the same as a wait in another. */
#pragma once

#include "analysis/activity.h"
#include "base/buffer.h"

/* What all the runs have, and so can be matched by. */
struct match_basis {
	bool labels;
	bool scripts;	   /* or could have: a recorder that gives labels gives script frames too */
	bool same_reasons; /* a reason that was recorded may differ from one that is guessed */
};

struct match_basis match_basis_of(const struct profile *const *profiles, size_t count);

/* Each has the parts of those before it. */
enum match_level {
	MATCH_SITE,  /* reason and call site */
	MATCH_STACK, /* thread name and user frames */
	MATCH_STEP,  /* label and test */
};

/* The parts of a key of MATCH_STACK, which must outlive them. */
struct match_parts {
	const char *site, *comm;
	const char *frames; /* root first, each with its terminator, and then "" */
};

/* Replaces the buffer's contents. */
void match_key(struct buffer *key, struct match_basis basis, enum match_level level,
	       const struct activity *what);
struct match_parts match_key_parts(const char *key);
/* Of a key of any level; "" where there is none. */
const char *match_key_site(const void *key);
