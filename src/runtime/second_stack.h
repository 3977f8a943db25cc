/* Hands the unwinder the copy of a second stack, which comes just ahead of its sample. */
#pragma once

#include "runtime/interface/runtime.h"

extern const struct runtime second_stack_runtime;
