/* Durations, sizes and counts, as people type and read them. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/error.h"

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)
#define MIB (UINT64_C(1) << 20)

/* "500us", "1.5ms", "2 s", "1m". A bare number counts bare_unit_ns; 0 there allows only "0". */
struct error *duration_parse(const char *text, uint64_t bare_unit_ns, uint64_t *ns);
/* "4096", "64K", "1.5GiB", "10 MB": all powers of 1024, as perf's are. */
struct error *size_parse(const char *text, uint64_t *bytes);
/* A whole decimal number from min to max. */
struct error *number_parse(const char *text, uint64_t min, uint64_t max, uint64_t *value);

/* Returned by value, so that `duration_text(ns).text` can stand in a printf call. */
struct short_text {
	char text[32];
};

struct short_text duration_text(uint64_t ns); /* "712 ms", "12.4 s" */
struct short_text size_text(uint64_t bytes);  /* "3.20 MiB" */

/* 0 for a time before the epoch. */
uint64_t timespec_ns(struct timespec time);
uint64_t clock_now_ns(clockid_t clock);
uint64_t monotonic_ns(void);
