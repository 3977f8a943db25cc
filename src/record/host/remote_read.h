/* Reads other tasks' memory, with a deadline: such a read can block on a lock that they hold. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"

struct remote_range {
	uint32_t tid;
	uint64_t address;
	size_t size;  /* as asked for; afterwards, as read */
	size_t place; /* afterwards, in `bytes` */
};

struct remote_read {
	ARRAY(struct remote_range) ranges;
	struct buffer bytes;
	int os_code; /* of the last read that failed other than because its task was gone */
};

/* A range that cannot be read in time, or at all, ends up empty. */
struct error *remote_read_run(struct remote_read *read);
void remote_read_release(struct remote_read *read);
