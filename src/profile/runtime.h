/* Tells a program's own functions from those of its libraries, and of the runtime beneath all. */
#pragma once

#include "runtime/interface/runtime.h"
#include "symbolize/code_names.h"

/*
 * By the mapped file, the source file and the language. A name decides only where those cannot.
 * The frame's function may be NULL.
 */
enum code_owner native_owner_of(const struct source_frame *frame, const char *path,
				struct file_traits traits);
/* By the name that a JIT's map gives. */
enum code_owner jit_owner_of(const char *name);
