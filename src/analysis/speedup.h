/* Which activities of a replay a pattern of --faster means. */
#pragma once

#include "analysis/replay.h"

/*
 * Those that match themselves; and those below a command that matches, unless one of them does.
 * Where that is nothing, the steps that a matching wait came down to. chosen is by activity.
 */
struct error *speedup_choose(const struct critical_path *path, const struct replay_script *script,
			     const char *pattern, bool *chosen);
