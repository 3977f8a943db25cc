/* Picks among the few formats of one command. */
#pragma once

#include "base/error.h"

/*
 * The place in names, which ends with NULL, of what -f says; without -f, of what the output's
 * extension suggests; else 0. typed and output may be NULL.
 */
struct error *format_choose(const char *const *names, const char *typed, const char *output,
			    size_t *chosen);
