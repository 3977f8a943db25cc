/* What a picture or an export of a profile is called. */
#pragma once

#include "output/format.h"

/* Appends --title, else the recorded command, else the recordings' paths. */
struct error *title_of(const struct profile *profile, const struct format_options *options,
		       struct buffer *out);
