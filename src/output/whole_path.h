/* The critical path, for the exports that show it where there is one. */
#pragma once

#include "analysis/path.h"

/* The error says in words why there is none. Release the path after a failure too. */
static inline struct error *whole_path_find(const struct profile *profile,
					    struct critical_path *out)
{
	if (profile->sources.count > 1)
		return error_new("several recordings have no one path");
	if (profile->filtered)
		return error_new("the path needs all the waits, and filters leave some out");
	if (profile->spans_dropped || !profile->spans.count)
		return error_new("the recording has too %s waits",
				 profile->spans.count ? "many" : "few");
	return critical_path_find(profile, 0, out);
}
