/*
 * Reads another process's memory, and keeps a copy of each page, which goes on answering once the
 * process is gone. A read can block on the process's locks: only an observer's thread may make one.
 */
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/table.h"

/* Zeroed, with a pid, is ready. */
struct target_memory {
	uint32_t pid;
	uint64_t fresh_from_ns; /* older copies are read again, if they can be */
	int os_code;		/* why nothing more can be read: ESRCH or EPERM; else 0 */
	bool is_opened;
	int fd;
	clockid_t cpu_clock;
	struct table pages;
	struct kept_page *last;
};

bool target_read(struct target_memory *memory, uint64_t address, void *out, size_t size);
/* For what is not worth keeping. Gives the number of bytes. */
size_t target_read_now(struct target_memory *memory, uint64_t address, void *out, size_t size);
/* Reads up to a terminator, which must fit. */
bool target_read_string(struct target_memory *memory, uint64_t address, char *out, size_t size);
/* The CPU time that it has used; 0 once it is gone. This never blocks, and costs it nothing. */
uint64_t target_cpu_ns(struct target_memory *memory);
/* Drops the copies. */
void target_memory_forget(struct target_memory *memory);
void target_memory_release(struct target_memory *memory);

/* These give 0 for what cannot be read. */
#define DEFINE_TARGET_READ(bits)                                                        \
	static inline uint##bits##_t target_u##bits(struct target_memory *memory,       \
						    uint64_t address)                   \
	{                                                                               \
		uint##bits##_t value;                                                   \
                                                                                        \
		return target_read(memory, address, &value, sizeof(value)) ? value : 0; \
	}
DEFINE_TARGET_READ(8)
DEFINE_TARGET_READ(16)
DEFINE_TARGET_READ(32)
DEFINE_TARGET_READ(64)
