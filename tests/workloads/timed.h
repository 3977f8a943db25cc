/* For a wait that is long beside its work. Reading the CPU clock would invite a preemption. */
#pragma once

#include "measure.h"

#define TIMED(site, call)                                    \
	do {                                                 \
		(site).wall_ns -= clock_ns(CLOCK_MONOTONIC); \
		call;                                        \
		(site).wall_ns += clock_ns(CLOCK_MONOTONIC); \
		(site).count++;                              \
	} while (0)
