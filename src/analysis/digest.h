/* A profile in few rows, for people: waits that differ only deep in their stacks are one. */
#pragma once

#include "profile/profile.h"

/* In the order of what matters. */
enum section {
	SECTION_WAITS,
	SECTION_SLEEPS, /* where they would hide a wait that the program did not choose */
	SECTION_RUNNING,
	SECTION_BYSTANDERS, /* waits of processes that are no part of the command */
	SECTION_IDLE,
	SECTION_COUNT,
};

/* The largest of the names among which a row's time is divided. */
struct row_part {
	const char *name; /* NULL where there is none */
	uint64_t ns;
	size_t among;
};

/* The waits of one host, test, reason and line. Like commands, and a pool's threads, share one. */
struct row {
	const struct profile_wait *wait; /* the largest of them */
	uint64_t ns, runqueue_ns, count, longest_ns;
	struct row_part label, call;
	ARRAY(struct object_share) objects; /* largest first; only their time is summed */
	bool several_comms;		    /* which differ in their numbers */
	/* Of the name and call site that ended the most of their time; or NULL. */
	const struct profile_waker *waker;
	uint64_t waker_ns;
	size_t index; /* in the digest's table */
};

struct digest_section {
	ARRAY(struct row *) rows; /* largest first */
	uint64_t ns, runqueue_ns;
	size_t shown; /* set by digest_allot */
};

struct digest {
	struct digest_section sections[SECTION_COUNT];
	struct row **row_of; /* by wait */
	bool several_hosts, has_labels;
	struct table rows;
};

/* Release it after a failure too. */
struct error *digest_make(const struct profile *profile, struct digest *out);
/* Shares out `rows` rows: each section gets a few, and the first that has more gets the rest. */
void digest_allot(struct digest *digest, size_t rows);
/* The first row, and then the largest of the command's. Idle rows only if there is no other. */
void digest_allot_summary(struct digest *digest, size_t rows);
/* Lets each section show that many. */
void digest_allot_each(struct digest *digest, size_t rows);
void digest_release(struct digest *digest);
#define AUTO_DIGEST __attribute__((cleanup(digest_release)))

const char *section_title(enum section section);
