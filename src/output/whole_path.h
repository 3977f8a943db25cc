/* The critical path, for the exports that show it where there is one. */
#pragma once

#include "analysis/path.h"

/* The error says in words why there is none. Release the path after a failure too. */
static inline struct error *whole_path_find(const struct profile *profile,
					    struct critical_path *out)
{
	if (profile->sources.count > 1)
		return error_new("each of the recordings has its own");
	if (profile->filtered)
		return error_new(
			"filters leave out waits that it needs; make the page without them, and narrow it here");
	if (profile->spans_dropped || !profile->spans.count)
		return error_new("the recording has too %s waits",
				 profile->spans.count ? "many" : "few");

	/* Its advice is about the options of `why`. */
	AUTO(error_free) struct error *none = critical_path_find(profile, 0, out);
	return none ? error_new("'offcpu-rec why' says that %s", none->message) : NULL;
}
