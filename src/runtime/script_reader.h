/* Gives back the script frames that a recording holds. */
#pragma once

#include "runtime/interface/runtime.h"

/* Zeroed is ready. */
struct script_reader {
	struct table functions; /* by id */
	struct script_stack stack;
};

/* Takes in a record of any type. */
struct error *script_reader_update(struct script_reader *reader, const struct record *rec);
/* The bytes of a sample's frames: equal bytes are equal frames. Empty where it has none. */
struct span script_frames_of(const struct sample *sample);
/* The same of the thread that held the lock that a wait was for. Its tid may be 0. */
bool script_holder_of(const struct wait_payload *wait, uint32_t *tid, struct span *frames);
/* The stack lasts until the next call, and its strings as long as the reader. */
const struct script_stack *script_reader_stack(struct script_reader *reader, struct span frames);
void script_reader_release(struct script_reader *reader);
