/* Evaluates the DWARF expressions that unwind tables use. */
#pragma once

#include "unwind/frame_rule.h"

/* False where it needs what the sample does not hold, or is not valid. */
bool dwarf_expression_evaluate(const Dwarf_Op *ops, size_t count, const struct registers *registers,
			       const struct stack_dump *dump, uint64_t *out);
