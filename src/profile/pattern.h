/* Extended regular expressions that people type, within limits that keep them quick. */
#pragma once

#include <regex.h>

#include "base/error.h"

/* After a success, regfree releases it. */
struct error *pattern_compile(const char *text, regex_t *out);
