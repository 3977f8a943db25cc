/* Keeps a profile's spans: all of them, or the heaviest `limit`. */
#pragma once

#include "profile/profile.h"

struct error *timeline_add(struct profile *profile, size_t limit, const struct profile_span *span);
