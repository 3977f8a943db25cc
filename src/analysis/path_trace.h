/* Follows the wait graph back in time from a process's end. */
#pragma once

#include "analysis/path.h"

/* Fills in the steps, segments, takers and roles of a path whose other fields are set. */
struct error *path_trace(struct critical_path *path, uint64_t end_ns);
