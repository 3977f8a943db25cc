/* C++ and Rust names as their programmers wrote them, without parameters or hashes. */
#pragma once

#include "base/buffer.h"

/* Appends the symbol: demangled where it can be, and without a version such as "@@GLIBC_2.2". */
void demangle_append(struct buffer *out, const char *symbol);
