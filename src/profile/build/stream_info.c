#include "profile/build/stream_info.h"

#include "perfdata/feature.h"
#include "profile/store.h"

static void on_note(struct stream_info *info, const struct note *note)
{
	struct profile_source *source = info->source;
	struct profile_loss *lost = &info->profile->lost;

	if (note->kind == NOTE_BEGIN) {
		info->first_ns = info->last_ns = note->time;
		source->ours = source->cut_short = true;
		source->command_pid = note->begin.command_pid;
		source->states = note->begin.states;
		source->threshold_ns = note->begin.threshold_ns;
	} else if (note->kind == NOTE_END) {
		stream_info_see_time(info, note->time);
		source->cut_short = false;
	} else if (note->kind == NOTE_ALIVE) {
		stream_info_see_time(info, note->time);
		info->alive_ns = note->time;
	} else if (note->kind == NOTE_LOSS) {
		lost->samples += note->loss.samples;
		lost->ns += note->loss.ns;
		lost->sideband_records += note->loss.sideband_records;
		lost->threads += note->loss.threads;
	}
}

static void read_clock_offset(struct stream_info *info, const struct record *rec)
{
	struct cursor section = cursor_over(rec->payload, rec->payload_size, rec->swap);

	cursor_u64(&section); /* the version and the clock's id */

	uint64_t wall_ns = cursor_u64(&section), stream_ns = cursor_u64(&section);
	info->clock_offset_ns = section.overrun ? 0 : wall_ns - stream_ns;
}

static struct error *keep_text(struct stream_info *info, const char *text, const char **field)
{
	if (*text)
		*field = store_string(info->profile, text);
	return *field ? NULL : error_no_memory();
}

static struct error *on_feature(struct stream_info *info, const struct record *rec)
{
	AUTO_BUFFER struct buffer line = { 0 };

	switch (feature_number(rec)) {
	case FEATURE_CLOCK_DATA:
		read_clock_offset(info, rec);
		return NULL;
	case FEATURE_HOSTNAME:
		return keep_text(info, feature_string(rec), &info->source->host);
	case FEATURE_CMDLINE:
		feature_command_line(rec, &line);
		TRY(keep_text(info, buffer_string(&line), &info->source->command));
		return buffer_check(&line);
	default:
		return NULL;
	}
}

struct error *stream_info_update(struct stream_info *info, const struct record *rec)
{
	struct cursor body = record_body(rec);
	struct note note;

	switch (rec->type) {
	case RECORD_FEATURE:
		return on_feature(info, rec);
	case PERF_RECORD_LOST:
		cursor_u64(&body); /* the event's id */
		info->lost_in_rings += cursor_u64(&body);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		info->lost_by_events += cursor_u64(&body);
		break;
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		stream_info_see_time(info, rec->time);
		break;
	default:
		break;
	}
	if (note_parse(rec, &note))
		on_note(info, &note);
	return NULL;
}

void stream_info_finish(struct stream_info *info)
{
	struct profile_source *source = info->source;

	source->duration_ns = stream_info_elapsed(info, info->last_ns);
	if (info->clock_offset_ns)
		source->wall_clock_ns = info->first_ns + info->clock_offset_ns;
	info->profile->cut_short |= source->cut_short;
	/* Our notes count what we lost. perf tells of each loss in both of its ways. */
	if (!source->ours)
		info->profile->lost.samples += MAX(info->lost_in_rings, info->lost_by_events);
}
