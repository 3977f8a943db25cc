/* Adds the records of one stream to a profile. */
#pragma once

#include "profile/build/cut_waits.h"
#include "profile/build/late_names.h"
#include "profile/build/late_phases.h"
#include "profile/filter.h"

struct collector_setup {
	struct profile *profile;
	const char *path;
	const struct profile_options *options;
	struct filter *filter;
	struct machine *machine; /* which a track tool keeps up to date */
	struct locator *locator;
	struct late_names *late_names;	 /* may be NULL */
	struct late_phases *late_phases; /* may be NULL */
	struct cut_waits *cut_waits;	 /* NULL unless other streams may go on from this one */
};

struct collector;

/* Borrows all that the setup points to. */
struct error *collector_new(const struct collector_setup *setup, struct collector **out);
void collector_free(struct collector *collector);
struct error *collector_record(struct collector *collector, const struct record *rec);
/* Settles the source's duration and its threads' times. */
struct error *collector_finish(struct collector *collector);

/* For how long a thread had been held up, before and after the last record. */
struct stall_length {
	uint64_t before_ns, after_ns;
};

/* Zero unless the last record was a wait. A wait in several parts goes on counting. */
struct stall_length collector_stall(const struct collector *collector);

DEFINE_CLEANUP(struct collector *, collector_free)
