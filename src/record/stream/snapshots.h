/*
 * Copies of the stacks of threads that wait. A read of another process's memory can block for as
 * long as that process does, so the reads are made on a thread that nobody has to wait for.
 */
#pragma once

#include <offcpu_wire.h>
#include <offcpu_wire_second_stack.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/table.h"

/* It is true only if the wait has lasted past taken_ns. What could not be read is empty. */
struct snapshot {
	uint64_t begin_ns; /* of the wait */
	uint64_t taken_ns; /* by monotonic_ns(); 0 while it is still to come */
	size_t room;	   /* its share of snapshots.size */
	struct buffer dump;
	struct buffer sections, fact; /* for the wait's record, and for a WIRE_FACT ahead of it */
};

struct snapshot_order {
	uint32_t pid, tid;
	uint64_t begin_ns, address, size, thread_pointer;
	uint64_t call_pointers[POINTEE_COUNT];
	struct wire_stack_clues stack_clues;
};

/* Zeroed is empty. */
struct snapshots {
	struct table by_tid;
	size_t size;
	ARRAY(struct snapshot_order) orders; /* that no thread has yet */
	struct snapshot_job *job;
	ARRAY(struct snapshot_job *) stuck;
	int os_code; /* of the last read that failed, other than because its task was gone */
};

/* Does nothing where this wait has one already. */
struct error *snapshots_order(struct snapshots *snapshots, const struct wire_listing *thread,
			      size_t max_dump_size);
/* Takes in what has been read, and starts on new orders. Never blocks. */
struct error *snapshots_poll(struct snapshots *snapshots);
/* Sleeps until the next poll may have news, or for that long at most. False if none is to come. */
bool snapshots_await(struct snapshots *snapshots, uint64_t most_ns);
/* That of this very wait, or NULL. */
struct snapshot *snapshots_find(const struct snapshots *snapshots, const struct wire_record *wait);
void snapshots_drop(struct snapshots *snapshots, struct snapshot *snapshot);
void snapshots_release(struct snapshots *snapshots);
