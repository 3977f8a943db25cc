#include "analysis/cpu_use.h"

#include "analysis/apportion.h"

#define MAX_SLICES 32768
/* A slice is long enough to hold several samples, where those are much of the queueing. */
#define SAMPLES_IN_SLICE 8

bool path_owns_thread(const struct critical_path *path, const struct profile_thread *thread)
{
	return node_of(&path->graph, thread->process)->of_root &&
	       (lane_of(&path->graph, thread)->first || thread->exact.known || thread->exited);
}

static double place_of(const struct cpu_use *use, uint64_t at_ns)
{
	return MIN((double)(at_ns - MIN(at_ns, use->from_ns)) / use->slice_ns, (double)use->count);
}

/* Until they are summed up, slices hold how the numbers change. */
static void change_at(struct cpu_use *use, uint64_t at_ns, double running, double queued)
{
	double place = place_of(use, at_ns), late = place - floor(place);
	struct cpu_slice *slice = &use->slices[(size_t)place];

	slice[0].running += running * (1 - late);
	slice[1].running += running * late;
	slice[0].queued += queued * (1 - late);
	slice[1].queued += queued * late;
}

static void add_span(struct cpu_use *use, const struct profile_span *span)
{
	uint64_t queued_ns =
		span->wait->reason == REASON_THROTTLED ? 0 : span_runnable_weight(span);

	change_at(use, span->end_ns - MIN(span->end_ns, span->weight_ns), -1, 0);
	change_at(use, span->end_ns - MIN(span->end_ns, queued_ns), 0, 1);
	change_at(use, span->end_ns, 1, -1);
}

static size_t count_slices(const struct critical_path *path)
{
	double queued_ns = 0, sampled_ns = 0, squares = 0;

	ARRAY_FOR_EACH(span, path->profile->spans) {
		if (span_is_running(span) || !node_of(&path->graph, span->thread->process)->of_root)
			continue;

		double ns = (double)span_runnable_weight(span);
		queued_ns += ns;
		sampled_ns += span_is_sampled(span) ? ns : 0;
		squares += span_is_sampled(span) ? ns * (double)span->weight_ns : 0;
	}
	if (sampled_ns <= queued_ns / 4)
		return MAX_SLICES;
	return (size_t)MIN(MAX_SLICES,
			   1 + (double)path->wall_ns * sampled_ns / squares / SAMPLES_IN_SLICE);
}

static double outside_share(const struct cpu_use *use, const struct cpu_slice *slice)
{
	double free_cpus = (use->allowed ?: INFINITY) - slice->running;

	return slice->queued <= free_cpus ? 1 : MAX(free_cpus, 0) / MAX(slice->queued, 1e-9);
}

static void sum_up(struct cpu_use *use)
{
	double running = 0, queued = 0, owed = 0;

	for (size_t i = 0; i <= use->count; i++) {
		struct cpu_slice *slice = &use->slices[i];

		running += slice->running;
		queued += slice->queued;
		*slice = (struct cpu_slice){ running, queued, owed };
		owed += outside_share(use, slice);
		use->demand += i < use->count ? (running + queued) / (double)use->count : 0;
		use->parallelism += i < use->count ? running / (double)use->count : 0;
	}
	use->parallelism = MAX(use->parallelism, 0);
}

struct error *cpu_use_measure(const struct critical_path *path, struct cpu_use *out)
{
	const struct profile_cpus *cpus = &path->root->source->cpus;

	*out = (struct cpu_use){ .from_ns = path->from_ns,
				 .count = count_slices(path),
				 .allowed = cpus->allowed ?: cpus->online };
	out->slice_ns = (double)MAX(path->wall_ns, 1) / (double)out->count;
	out->cpus = out->allowed ?: INFINITY;
	if (cpus->quota)
		out->cpus = MIN(out->cpus, cpus->quota);
	out->slices = calloc(out->count + 2, sizeof(*out->slices));
	if (!out->slices)
		return error_no_memory();
	ARRAY_FOR_EACH(thread, path->profile->threads) {
		const struct lane *lane = lane_of(&path->graph, *thread);

		if (!path_owns_thread(path, *thread))
			continue;
		change_at(out, (*thread)->begin_ns, 1, 0);
		change_at(out, (*thread)->end_ns, -1, 0);
		for (const struct profile_span *span = lane->first; span < lane->end; span++)
			if (!span_is_running(span) && span->begin_ns < (*thread)->end_ns &&
			    span->end_ns > (*thread)->begin_ns)
				add_span(out, span);
	}
	sum_up(out);
	return NULL;
}

void cpu_use_release(struct cpu_use *use)
{
	free(TAKE(use->slices));
}

static double owed_until(const struct cpu_use *use, double place)
{
	const struct cpu_slice *slice = &use->slices[(size_t)place];

	return slice->owed_before + (place - floor(place)) * outside_share(use, slice);
}

double cpu_use_outside_share(const struct cpu_use *use, uint64_t from_ns, uint64_t to_ns)
{
	double from = place_of(use, from_ns), to = place_of(use, to_ns);

	if (to - from < 1e-6)
		return outside_share(use, &use->slices[(size_t)from]);
	return MIN(MAX((owed_until(use, to) - owed_until(use, from)) / (to - from), 0), 1);
}
