/* To be replaced by base/thread.h. */
#pragma once

#include "base/thread.h"
