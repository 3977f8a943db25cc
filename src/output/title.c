#include "output/title.h"

#include "output/phrase.h"

struct error *title_of(const struct profile *profile, const struct format_options *options,
		       struct buffer *out)
{
	const struct profile_source *first = profile->sources.items[0];

	if (options->title)
		buffer_printf(out, "%s", options->title);
	else if (profile->sources.count > 1)
		buffer_printf(out, "%s and %zu more", first->path, profile->sources.count - 1);
	else
		buffer_printf(out, "%s",
			      *source_workload(first) ? source_workload(first) : first->path);
	buffer_string(out);
	return buffer_check(out);
}
