/*
 * A program that uses the installed liboffcpu. It runs the case that its argument names, and prints
 * nothing unless that fails. It has no test framework, since one would take over signals.
 */
#pragma once

#include <offcpu.h>
#include <stdio.h>
#include <stdlib.h>

#define MS 1000000ULL
#define NAP_NS (100 * MS)
/* What the sampling of short waits can add or take. */
#define THRESHOLD_NS MS

#define CHECK(condition)                                                                \
	do {                                                                            \
		if (!(condition)) {                                                     \
			fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
			exit(1);                                                        \
		}                                                                       \
	} while (0)

struct test_case {
	const char *name;
	void (*run)(void);
};

/* Each ends with an empty entry. */
extern const struct test_case recording_cases[], manners_cases[], tool_cases[];

void succeeds(struct offcpu_error *error);
/* Frees the error, and returns its errno. */
int fails(struct offcpu_error *error, const char *part_of_message);

/* Sleeps NAP_NS, and returns how long that really took. */
uint64_t nap(void);
/* The largest wait with this function on its stack, or NULL. */
const struct offcpu_wait *wait_in(const struct offcpu_waits *waits, const char *function);
/* What this many naps asked for is at most what was recorded, and that at most ns. Frees waits. */
void check_napped(struct offcpu_waits *waits, unsigned naps, uint64_t ns);
/* Records one nap with these options, and checks the result. Returns the nap's length. */
uint64_t record_nap(const struct offcpu_record_options *options);
