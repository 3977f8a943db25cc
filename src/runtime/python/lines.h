/* The three formats of a code object's line table. */
#pragma once

#include "runtime/python/codes.h"

/* The line of the instruction at that many bytes into the bytecode, or 0. */
uint32_t python_line_at(unsigned minor, const struct python_code *code, int32_t instruction);
