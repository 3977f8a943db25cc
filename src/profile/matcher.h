/* What a pattern means, wherever one is typed: in a filter, a budget or --faster. */
#pragma once

#include <regex.h>

#include "profile/activity.h"

/* It remembers its answers by address, so it must not outlive the profiles that it has seen. */
struct matcher {
	regex_t regex;
	bool compiled;
	struct table answers;
};

/* An extended regular expression. Release it after a failure too. */
struct error *matcher_start(struct matcher *matcher, const char *pattern);
void matcher_release(struct matcher *matcher);
#define AUTO_MATCHER __attribute__((cleanup(matcher_release)))

/* The name is interned, a constant, or NULL. */
bool matches_name(struct matcher *matcher, const char *name);
/* By any name of activity_has_name. */
bool matches_activity(struct matcher *matcher, const struct activity *what);
bool matches_span(struct matcher *matcher, const struct profile_span *span);
/* The sums of the whole wait if it matches, else of those of its objects that do. */
struct object_share matching_share(struct matcher *matcher, const struct profile_wait *wait);

/*
 * Tries `accepts` on its thread name, reason, label, test, phase, library call, objects, source
 * line and frames, until it says true.
 */
bool activity_has_name(const struct activity *what,
		       bool (*accepts)(void *context, const char *name), void *context);
