#include "profile/build/ledger.h"

#include "perfdata/feature.h"
#include "profile/store.h"

static void on_note(struct ledger *ledger, const struct note *note)
{
	struct profile_source *source = ledger->source;
	struct profile_loss *lost = &ledger->profile->lost;

	if (note->kind == NOTE_BEGIN) {
		ledger->first_ns = ledger->last_ns = note->time;
		source->ours = source->cut_short = true;
		source->command_pid = note->begin.command_pid;
		source->states = note->begin.states;
	} else if (note->kind == NOTE_END) {
		ledger_see_time(ledger, note->time);
		source->cut_short = false;
	} else if (note->kind == NOTE_LOSS) {
		lost->samples += note->loss.samples;
		lost->ns += note->loss.ns;
		lost->sideband_records += note->loss.sideband_records;
		lost->threads += note->loss.threads;
	}
}

static void read_clock_offset(struct ledger *ledger, const struct record *rec)
{
	struct cursor section = cursor_over(rec->payload, rec->payload_size, rec->swap);

	cursor_u64(&section); /* the version and the clock's id */

	uint64_t wall_ns = cursor_u64(&section), stream_ns = cursor_u64(&section);
	ledger->clock_offset_ns = section.overrun ? 0 : wall_ns - stream_ns;
}

static struct error *keep_text(struct ledger *ledger, const char *text, const char **field)
{
	if (*text)
		*field = store_string(ledger->profile, text);
	return *field ? NULL : error_no_memory();
}

static struct error *on_feature(struct ledger *ledger, const struct record *rec)
{
	AUTO_BUFFER struct buffer line = { 0 };

	switch (feature_number(rec)) {
	case FEATURE_CLOCK_DATA:
		read_clock_offset(ledger, rec);
		return NULL;
	case FEATURE_HOSTNAME:
		return keep_text(ledger, feature_string(rec), &ledger->source->host);
	case FEATURE_CMDLINE:
		feature_command_line(rec, &line);
		TRY(keep_text(ledger, buffer_string(&line), &ledger->source->command));
		return buffer_check(&line);
	default:
		return NULL;
	}
}

struct error *ledger_update(struct ledger *ledger, const struct record *rec)
{
	struct cursor body = record_body(rec);
	struct note note;

	switch (rec->type) {
	case RECORD_FEATURE:
		return on_feature(ledger, rec);
	case PERF_RECORD_LOST:
		cursor_u64(&body); /* the event's id */
		ledger->lost_in_rings += cursor_u64(&body);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		ledger->lost_by_events += cursor_u64(&body);
		break;
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		ledger_see_time(ledger, rec->time);
		break;
	default:
		break;
	}
	if (note_parse(rec, &note))
		on_note(ledger, &note);
	return NULL;
}

void ledger_finish(struct ledger *ledger)
{
	struct profile_source *source = ledger->source;

	source->duration_ns = ledger_elapsed(ledger, ledger->last_ns);
	if (ledger->clock_offset_ns)
		source->wall_clock_ns = ledger->first_ns + ledger->clock_offset_ns;
	ledger->profile->cut_short |= source->cut_short;
	/* Our notes count what we lost. perf tells of each loss in both of its ways. */
	if (!source->ours)
		ledger->profile->lost.samples += MAX(ledger->lost_in_rings, ledger->lost_by_events);
}
