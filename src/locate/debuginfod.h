/* Fetches files by build id from the servers in $DEBUGINFOD_URLS, if libdebuginfod is installed. */
#pragma once

#include "base/log.h"
#include "perfdata/build_id.h"

enum debuginfod_kind {
	DEBUGINFOD_EXECUTABLE,
	DEBUGINFOD_DEBUGINFO,
};

/* Set log and off, and zero the rest. The library is loaded at the first fetch. */
struct debuginfod {
	const struct log *log;
	bool off;
	struct debuginfod_session *session;
};

/* A file that has the id, or -1. A server that runs out of time is not asked again. */
int debuginfod_fetch(struct debuginfod *debuginfod, const struct build_id *id,
		     enum debuginfod_kind kind, const char *path /* for messages */);
void debuginfod_release(struct debuginfod *debuginfod);
