/* The goroutines of a process that holds still. */
#pragma once

#include "runtime/go/process.h"

struct goroutine {
	uint64_t address;
	uint64_t poll_descriptor;    /* that it waits on, or 0 */
	uint32_t first_frame, depth; /* return addresses, leaf first */
	bool is_main, is_test, is_whole;
};

/* Zeroed is empty. */
struct goroutines {
	ARRAY(struct goroutine) parked;
	ARRAY(uint64_t) frames;
	bool one_holds_thread; /* in a system call or in C: that thread's own wait tells of it */
};

enum goroutines_status {
	GOROUTINES_READ,
	GOROUTINES_BUSY,
	GOROUTINES_NOT_FOUND,
};

enum goroutines_status goroutines_read(struct go_process *process, struct goroutines *out);
/* The parked one at that address, or NULL. */
const struct goroutine *goroutines_find(const struct goroutines *goroutines, uint64_t address);
/* The one whose descriptor an epoll event's data stands for, or NULL. */
const struct goroutine *goroutines_find_polled(const struct goroutines *goroutines, uint64_t data);
/* False where memory ran out. */
bool goroutines_copy(const struct goroutines *from, struct goroutines *to);
void goroutines_release(struct goroutines *goroutines);
