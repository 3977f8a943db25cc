/* What a recording may ask of us. Each is above what perf writes; docs/format.md lists them. */
#pragma once

#include <stdint.h>

#include "base/units.h"

#define LIMIT_EVENTS 16384
#define LIMIT_EVENT_IDS (1 << 20) /* of all events */
#define LIMIT_EVENT_NAME 4096
#define LIMIT_FEATURE_BYTES (256 * MIB) /* of all sections */
#define LIMIT_BUILD_ID_BYTES (64 * MIB)
#define LIMIT_PAYLOAD_BYTES (512 * MIB) /* after one record */
#define LIMIT_AUX_RECORDS (1 << 22)

/* Compressed records may grow to the allowance, and beyond it by the ratio. */
#define LIMIT_ZSTD_ALLOWANCE (256 * MIB)
#define LIMIT_ZSTD_RATIO 8192
#define LIMIT_ZSTD_WINDOW_LOG 27

/* Past these, ordering lets its oldest records go. A stream with rounds gets the larger. */
#define LIMIT_ORDER_BYTES (16 * MIB)
#define LIMIT_ORDER_BYTES_IN_ROUNDS (128 * MIB)
