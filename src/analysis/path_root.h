/* Chooses the process whose critical path is wanted. */
#pragma once

#include "profile/profile.h"

/* Its first thread. The error says why the recording cannot tell, or which pids to choose from. */
struct error *path_root_find(const struct profile *profile, uint32_t pid,
			     const struct profile_thread **out);
