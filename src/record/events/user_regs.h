/* A task's registers, from the kernel's pt_regs to the order that perf has for them. */
#pragma once

#include <offcpu_wire.h>

#include "perfdata/sample.h"

/* For attr.sample_regs_user. */
uint64_t user_regs_mask(void);
/* Sets the sample's registers and their ABI. They borrow from room. */
void user_regs_convert(const uint64_t *pt_regs, uint64_t room[WIRE_MAX_REGS],
		       struct sample *sample);
