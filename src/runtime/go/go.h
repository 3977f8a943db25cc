/*
 * Go parks goroutines, not threads. While all are parked, one thread waits in the runtime's poller.
 * That wait's stack is led on into the goroutine that it ended for.
 */
#pragma once

#include "runtime/interface/runtime.h"

extern const struct runtime go_runtime;
