/* The timer that will end a Go process's sleep. */
#pragma once

#include "runtime/go/goroutines.h"

struct next_timer {
	uint64_t when_ns;   /* 0 where there is none */
	uint64_t goroutine; /* that it will wake; 0 where that is not plain */
};

struct next_timer timers_find_next(struct go_process *process, const struct goroutines *goroutines);
