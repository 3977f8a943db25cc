/* HotSpot, the virtual machine of OpenJDK and its distributions. */
#pragma once

#include "runtime/interface/runtime.h"

extern const struct runtime hotspot_runtime;
