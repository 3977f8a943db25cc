#include "profile/build/ticks.h"

#include "base/units.h"
#include "perfdata/feature.h"
#include "perfdata/sideband.h"

#define CPU_KEY (UINT64_C(1) << 32)

static void see_time(struct ticks *ticks, uint64_t time)
{
	ticks->first_ns = ticks->first_ns ?: time;
	ticks->last_ns = MAX(ticks->last_ns, time);
}

/* Cuts *ns down to the time since the last call with that key. */
static struct error *limit(struct ticks *ticks, uint64_t key, uint64_t time, uint64_t *ns)
{
	uint64_t *last = table_intern(&ticks->last_times, &key, sizeof(key), sizeof(*last), NULL);

	if (!last)
		return error_no_memory();

	/* A thread that moved between CPUs may be seen out of order. */
	uint64_t since = *last ?: ticks->first_ns;
	*ns = MIN(*ns, MAX(time, since) - MIN(time, since));
	*last = time;
	return NULL;
}

struct error *ticks_update(struct ticks *ticks, const struct record *rec)
{
	struct task_fields fork;
	uint64_t unused = 0;

	if (rec->type == RECORD_FEATURE && feature_number(rec) == FEATURE_NRCPUS) {
		struct cursor section = cursor_over(rec->payload, rec->payload_size, rec->swap);

		ticks->cpus = cursor_u32(&section);
	}
	if (rec->type == PERF_RECORD_COMM || rec->type == PERF_RECORD_FORK ||
	    rec->type == PERF_RECORD_EXIT)
		see_time(ticks, rec->time);
	if (rec->type != PERF_RECORD_FORK || !rec->time)
		return NULL;
	TRY(task_parse(rec, &fork));
	return limit(ticks, fork.tid, rec->time, &unused);
}

struct error *ticks_measure(struct ticks *ticks, uint64_t frequency, const struct sample_id *who,
			    uint64_t *ns)
{
	*ns = NS_PER_S / frequency;
	if (!who->time)
		return NULL;
	see_time(ticks, who->time);
	if (who->tid && who->tid != UINT32_MAX) /* every CPU's idle task has 0 */
		TRY(limit(ticks, who->tid, who->time, ns));
	if (who->cpu != UINT32_MAX)
		TRY(limit(ticks, CPU_KEY | who->cpu, who->time, ns));

	uint64_t elapsed_ns = ticks->last_ns - ticks->first_ns, had_ns = elapsed_ns * ticks->cpus;
	*ns = MIN(*ns, elapsed_ns);
	if (ticks->cpus)
		*ns = MIN(*ns, had_ns - MIN(had_ns, ticks->spent_ns));
	ticks->spent_ns += *ns;
	return NULL;
}
