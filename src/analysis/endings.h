/* The edges that come from how processes end: deadlines, polls for an exit, and waits left open. */
#pragma once

#include "analysis/wait_graph.h"

struct error *endings_add(struct wait_graph *graph);
