/*
 * Works out the rule of a function that has no unwind table, as musl's have not, by following its
 * instructions to a return. For one that never returns, it follows them from the function's start.
 */
#pragma once

#include "unwind/arch.h"
#include "unwind/code_reader.h"

/* after_call: the address is a return address. False where the code does not tell. */
bool code_walk_rule(const struct code_reader *reader, const struct arch *arch, uint64_t address,
		    bool after_call, struct frame_rule *out);
