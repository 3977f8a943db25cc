/* A stream of records held in memory: made up from a seed, or caught at the end of a chain. */
#pragma once

#include "base/array.h"
#include "perfdata/reader.h"
#include "perfdata/sideband.h"
#include "perfdata/writer.h"

/* Zeroed is empty. Its records point to its own copies of their bytes and events. */
struct tape {
	ARRAY(struct record) records; /* all but the attrs, features and build ids */
	ARRAY(struct record) features;
	ARRAY(struct record) build_ids;
	ARRAY(struct event *) events;
};

void tape_release(struct tape *tape);
#define AUTO_TAPE __attribute__((cleanup(tape_release)))

void tape_add(struct tape *tape, const struct record *rec);
/* A sink that adds to the tape. */
struct tool *tape_sink(struct tape *tape);
/* Gives the chain all but the finish. */
struct error *tape_play(const struct tape *tape, struct tool *chain);

/*
 * What perf record could write: several CPUs drained in rounds, several events of different
 * layouts, either byte order. Samples hit mappings of the test program itself.
 */
void tape_make_up(struct tape *tape, unsigned seed, size_t rounds);

/* A file in memory with the tape as perf.data. Of the options, fd is filled in. */
int tape_write(const struct tape *tape, struct writer_options options);
struct error *tape_read(struct tape *tape, int fd, struct reader_options options);

void assert_no_error(struct error *err);
/* Takes err. */
void assert_error_says(struct error *err, const char *part);
void assert_same_record(const struct record *a, const struct record *b);
