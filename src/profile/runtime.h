/* Tells a program's own functions from those of its libraries, and of the runtime beneath all. */
#pragma once

#include "objfile/source_frame.h"
#include "runtime/interface/runtime.h"

/*
 * By the mapped file, the source file and the language. A name decides only where those cannot.
 * The frame's function may be NULL. A static file has its C library inside.
 */
enum code_owner native_owner_of(const struct source_frame *frame, const char *path, bool is_static);
/* By the name that a JIT's map gives. */
enum code_owner jit_owner_of(const char *name);
