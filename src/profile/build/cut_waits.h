/* Rotation cuts a long wait into a part for each piece. To a reader of them all it is one wait. */
#pragma once

#include "profile/build/aggregator.h"

/* The waits that touch an end of their recording. Zeroed is empty; free(parts.items) releases it.
 */
struct cut_waits {
	ARRAY(struct resolved_sample) parts;
};

/* Each part keeps its place in its piece, and gets the stack, waker and length of the whole. */
struct error *cut_waits_join(struct cut_waits *waits, const struct aggregator *aggregator);
