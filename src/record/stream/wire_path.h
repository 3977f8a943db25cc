/* The names that the BPF program walked, as a path. */
#pragma once

#include <offcpu_wire.h>

#include "perfdata/offcpu.h"

/* Appends "/srv/db/wal.log", or ".../db/wal.log" where the walk was cut short. */
void wire_path_append(struct buffer *out, struct span names, enum wire_path_end end);
