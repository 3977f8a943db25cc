/* Compiles one row of .eh_frame or .debug_frame into a rule. */
#pragma once

#include "unwind/arch.h"

/* False where the tables say nothing of the address. The rule lives as long as cfi. */
bool cfi_rule(Dwarf_CFI *cfi /* may be NULL */, const struct arch *arch, uint64_t address,
	      struct frame_rule *out);
