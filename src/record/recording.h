/* A whole recording: the recorder, the standard chain, and the files that it ends in. */
#pragma once

#include "record/recorder.h"
#include "tool/buildid.h"

struct rotation_options {
	bool enabled;		    /* by request at least */
	uint64_t interval_ns, size; /* 0: not by these */
};

struct recording_options {
	struct recorder_options recorder;
	struct locator_options locator;
	struct buildid_options build_ids;

	const char *path; /* NULL: no file */
	int zstd_level;
	struct rotation_options rotation;
	size_t max_pieces;
	uint64_t flight_ns, trigger_ns;

	/* Pushes tools of the caller's, which see what the file gets. May be NULL. */
	struct error *(*push_tools)(void *context, struct tool **chain, struct machine *machine,
				    struct locator *locator);
	void *push_context;
};

struct recording;

/* Borrows what the options point to. An earlier file keeps its name until recording_commit. */
struct error *recording_start(const struct recording_options *options, struct recording **out);
struct error *recording_commit(struct recording *recording);

/* On the clock of monotonic_ns. */
uint64_t recording_began_ns(const struct recording *recording);
/* Becomes readable when it has failed. recording_stop says why. */
int recording_failure_fd(const struct recording *recording);
/* For one that rotates or keeps a flight: does what is due, and gives the time of the next call. */
uint64_t recording_tend(struct recording *recording, uint64_t now_ns);
/* For the same: cuts or writes a piece. */
void recording_request_piece(struct recording *recording);

struct error *recording_stop(struct recording *recording);
/* After the stop: the file that was written last. */
const char *recording_last_path(const struct recording *recording);
uint64_t recording_last_size(const struct recording *recording);
/* After the stop: the time of the samples that the tools saw, but a full disk did not take. */
uint64_t recording_unwritten_ns(const struct recording *recording);
void recording_free(struct recording *recording);

DEFINE_CLEANUP(struct recording *, recording_free)
