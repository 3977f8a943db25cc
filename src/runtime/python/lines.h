/* The three formats of a code object's line table. */
#pragma once

#include "perfdata/sample.h"

/* The line of the instruction at that many bytes into the bytecode, or 0. */
uint32_t python_line_at(unsigned minor, struct span table, int32_t first_line, int32_t instruction);
