/* The stubs through which a file calls other files. */
#pragma once

#include <stdint.h>

#define PLT_ENTRY_SIZE 16

/* The slot of the global offset table that the entry at this address jumps through, or 0. */
uint64_t plt_slot(unsigned elf_machine, const uint8_t entry[PLT_ENTRY_SIZE], uint64_t address);
