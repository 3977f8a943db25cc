/* Who else paid for a step of the critical path. */
#pragma once

#include "analysis/path.h"

/* Gives each large step its `held_up`: a wait that lasted through it, until its thread ended it. */
struct error *find_held_up_waits(struct critical_path *path);
