/* What a stream says of itself: where and when it was recorded, for how long, and what it lost. */
#pragma once

#include "profile/profile.h"

/* Borrows both. The rest starts zeroed. */
struct stream_info {
	struct profile *profile;
	struct profile_source *source;
	uint64_t first_ns, last_ns; /* in the stream's clock */
	uint64_t alive_ns; /* until when the waits that are still open are known to have lasted */
	uint64_t clock_offset_ns; /* from that to Unix time; 0 if unknown */
	uint64_t lost_in_rings, lost_by_events;
};

/* Takes in every record that is no sample. */
struct error *stream_info_update(struct stream_info *info, const struct record *rec);
/* Fills in the source, and adds to the profile's losses. */
void stream_info_finish(struct stream_info *info);

static inline void stream_info_see_time(struct stream_info *info, uint64_t time)
{
	info->first_ns = info->first_ns ?: time;
	info->last_ns = MAX(info->last_ns, time);
}

/* From the stream's clock to a profile's. */
static inline uint64_t stream_info_elapsed(const struct stream_info *info, uint64_t time)
{
	return time - MIN(time, info->first_ns);
}
