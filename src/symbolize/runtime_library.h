/* The libraries through which every program waits. */
#pragma once

#include <stdbool.h>

/* The C library, its loader, or the like for C++ and Rust. */
bool is_runtime_library(const char *path);
