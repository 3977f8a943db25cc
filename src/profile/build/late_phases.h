/*
 * A phase can be named after its waits have been counted, as when a line of output ends late. So a
 * first reading keeps all phases, and where that would change a wait's, a second begins with them.
 */
#pragma once

#include "base/buffer.h"

/* Of one stream. Zeroed is empty. */
struct late_phases {
	struct buffer all; /* of each: its beginning as 8 bytes, and its name with a zero byte */
	bool found;
};
