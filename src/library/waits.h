/* A profile, as the library's callers see it. */
#pragma once

#include <offcpu.h>

#include "profile/profile.h"

/* Takes the profile, even on failure. */
struct error *waits_from_profile(struct profile *profile, struct offcpu_waits **out);
