/* How each process ended: which of its threads brought that about, and who killed it when. */
#pragma once

#include "analysis/wait_graph.h"

/* Sets `ender`, `killed`, `killed_ns` and `killer` in the process nodes. */
void exits_find(struct wait_graph *graph);
