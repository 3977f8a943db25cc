/* How much a figure may outgrow its baselines. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define BASELINES_MAX 20

/* A figure may grow by this share of what it was, and this much more. */
struct noise {
	uint64_t percent, slack_ns;
};

/* "20%+100ms", or either part alone. */
struct error *noise_parse(const char *text, struct noise *out);
/* Enough baselines show the noise themselves, and need less allowed on top. */
struct noise noise_by_default(size_t baseline_count, uint64_t wall_ns);

/* One figure over the baselines. */
struct spread {
	uint64_t lowest, median, highest;
};

/* Sorts the values, of which there is at least one. */
struct spread spread_of(uint64_t *values, size_t count);
/* The most that is not yet a change. */
uint64_t noise_limit(struct noise noise, struct spread spread);
