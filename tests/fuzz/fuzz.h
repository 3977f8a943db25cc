/* What every fuzz target needs. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/staged_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A file in memory that holds the bytes, open at its start. fd_path names it. Aborts on failure. */
int fuzz_file(const void *data, size_t size);
