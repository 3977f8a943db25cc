/* The phases of a run. */
#include "perfdata/phase.h"
#include "profile/build/fact_reader.h"

static struct error *take_phase(const struct fact_context *context, const struct record *rec)
{
	struct profile_source *source = context->source;
	struct phase stored;

	if (!phase_parse(rec, &stored))
		return NULL;

	struct profile_phase phase = { store_string(context->profile, stored.name),
				       stream_info_elapsed(context->info, stored.begin_ns) };
	/* A line that was slow to end can have begun before one of the other stream. */
	if (source->phases.count)
		phase.begin_ns = MAX(phase.begin_ns,
				     source->phases.items[source->phases.count - 1].begin_ns);
	return phase.name && ARRAY_PUSH(source->phases, phase) ? NULL : error_no_memory();
}

static struct error *end_within_source(const struct fact_context *context)
{
	ARRAY_FOR_EACH(phase, context->source->phases)
		phase->begin_ns = MIN(phase->begin_ns, context->source->duration_ns);
	return NULL;
}

const struct fact_reader phase_reader = { .record = take_phase, .finish = end_within_source };
