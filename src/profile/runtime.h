/* Tells a program's own functions from those of the libraries through which every program waits. */
#pragma once

#include <stdbool.h>

/* Either may be NULL. Names count too, since a static program has its C library inside. */
bool is_runtime_code(const char *function, const char *path);
