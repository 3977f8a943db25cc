/* Turns a symbol into the name that a programmer would know. */
#pragma once

#include "base/buffer.h"
#include "objfile/source_frame.h"

/* No name is longer. One that had to be cut ends in a hash, so that it looks like no other. */
#define MAX_FUNCTION_NAME_SIZE 4096

/* Appends the name without a version or any parameters. Gives the language of its mangling. */
enum language demangle_append(struct buffer *out, const char *symbol);
