/* A machine whose one process has mapped a file of the given bytes, whole. */
#pragma once

#include "fuzz.h"
#include "locate/locator.h"

#define MAPPED_AT 0x400000

struct mapped_file {
	int fd;
	struct machine *machine;
	struct locator *locator;
	struct process *process;
};

/* Aborts on failure. */
struct mapped_file mapped_file_new(const uint8_t *data, size_t size);
void mapped_file_release(struct mapped_file *mapped);

#define AUTO_MAPPED_FILE __attribute__((cleanup(mapped_file_release)))
