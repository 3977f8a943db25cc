/* What a stream says of itself: where and when it was recorded, for how long, and what it lost. */
#pragma once

#include "profile/profile.h"

/* Borrows both. The rest starts zeroed. */
struct ledger {
	struct profile *profile;
	struct profile_source *source;
	uint64_t first_ns, last_ns; /* in the stream's clock */
	uint64_t clock_offset_ns;   /* from that to Unix time; 0 if unknown */
	uint64_t lost_in_rings, lost_by_events;
};

/* Takes in every record that is no sample. */
struct error *ledger_update(struct ledger *ledger, const struct record *rec);
/* Fills in the source, and adds to the profile's losses. */
void ledger_finish(struct ledger *ledger);

static inline void ledger_see_time(struct ledger *ledger, uint64_t time)
{
	ledger->first_ns = ledger->first_ns ?: time;
	ledger->last_ns = MAX(ledger->last_ns, time);
}

/* From the stream's clock to a profile's. */
static inline uint64_t ledger_elapsed(const struct ledger *ledger, uint64_t time)
{
	return time - MIN(time, ledger->first_ns);
}
