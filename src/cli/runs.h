/* Reads the recordings that `diff` and `check` compare. */
#pragma once

#include "analysis/run.h"
#include "cli/input.h"

/* With a NULL path, all of -i. Release the run after a failure too. */
struct error *run_load(struct run *run, const struct input *input, const char *path);
