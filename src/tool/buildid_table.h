/* Settles each file's build id once, and keeps the account of which got none and why. */
#pragma once

#include "base/array.h"
#include "locate/locator.h"
#include "tool/known_ids.h"

struct missing_id {
	const char *path;
	struct error *cause;
};

/* Set locator and log, and zero the rest. */
struct buildid_ledger {
	struct locator *locator;
	const struct log *log;
	struct known_ids known;
	size_t given, kept, missed;
	ARRAY(struct missing_id) missing; /* the first few */
};

/* Takes the argument of --known-build-ids. */
struct error *buildid_ledger_know(struct buildid_ledger *ledger, const char *argument);
/* Sets file->id: the input's, else the user's, else the disk's, else none. process may be NULL. */
struct error *buildid_ledger_settle(struct buildid_ledger *ledger, const struct process *process,
				    struct file *file);
void buildid_ledger_report(const struct buildid_ledger *ledger);
void buildid_ledger_release(struct buildid_ledger *ledger);
