/* The first line of `why`, for the recorder's closing summary. */
#pragma once

#include "profile/profile.h"

/* Needs a profile of one source, with `running` and every span. Appends no line end. */
struct error *why_first_line(const struct profile *profile, struct buffer *out);
