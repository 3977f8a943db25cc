/* What a path says about Python code, and about the interpreter. */
#pragma once

#include "runtime/interface/runtime.h"

struct python_release {
	unsigned major, minor;
};

/* Of "python3.11" and "libpython3.14t.so.1.0", in any folder. */
bool python_release_of(const char *path, struct python_release *out);
bool python_is_interpreter(const char *path);
enum code_owner python_owner_of(const char *function, const char *file);
