#include "output/first_line.h"

#include "output/why.h"

struct error *why_first_line(const struct profile *profile, struct buffer *out)
{
	AUTO_CRITICAL_PATH struct critical_path path = { 0 };

	TRY(critical_path_find(profile, 0, &path));
	return why_sentence(&path, out);
}
