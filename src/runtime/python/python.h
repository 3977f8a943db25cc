/* CPython. */
#pragma once

#include "runtime/interface/runtime.h"

extern const struct runtime python_runtime;
