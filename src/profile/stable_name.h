/* Names without the parts that differ from run to run and from build to build. */
#pragma once

#include "profile/profile.h"

/* Of the name without what compilers add: ".isra.0", a Rust hash. */
size_t stable_function_length(const char *name);
/* Appends that much of the function's name, or "[FILE]" for a frame that has only an offset. */
void stable_frame_name(struct buffer *out, const struct profile_frame *frame);
/* Appends the thread's name with "#" for its serial numbers: "pool-#-thread-#", but "cc1". */
void stable_thread_name(struct buffer *out, const char *comm);
/* Appends a command's label without folders, and with "#" for numbers and temporary names. */
void stable_label(struct buffer *out, const char *label);
