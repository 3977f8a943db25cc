#include "analysis/path_tally.h"

/* Each time that there are this many more segments, they become twice as coarse. */
#define SEGMENT_BATCH 32768
#define FINEST_SEGMENTS 8192

struct path_tally path_tally_begin(struct critical_path *path)
{
	bool many = path->profile->spans.count > SEGMENT_BATCH / 4;

	return (struct path_tally){ path, many ? path->wall_ns / FINEST_SEGMENTS : 0, { 0 } };
}

static struct path_step *step_for(struct path_tally *tally, const struct activity *what)
{
	bool added;
	struct path_step *step = activity_intern(&tally->path->steps, what, sizeof(*step), &added);

	if (step && added)
		step->what = *what;
	return step;
}

/* Of a chain too long to keep, both ends say most. A lock that is passed along is one link. */
static void keep_chain(struct path_step *step, const struct chain *chain)
{
	size_t count = chain->outer_count + chain->inner_count;

	step->via_count = 0;
	step->guessed = chain->guessed;
	for (size_t i = 0; i < count; i++) {
		if (step->via_count == PATH_MAX_VIA / 2 && count - i > PATH_MAX_VIA / 2)
			i = count - PATH_MAX_VIA / 2;

		const struct profile_span *link = i < chain->outer_count
							  ? chain->outer[i]
							  : chain->inner[i - chain->outer_count];
		const struct profile_span *last =
			step->via_count ? step->via[step->via_count - 1] : NULL;

		if (!last || span_awaits_exit(link) || last->wait->stack != link->wait->stack ||
		    last->thread->process != link->thread->process)
			step->via[step->via_count++] = link;
	}
}

static struct error *add_segment(struct path_tally *tally, struct path_step *step,
				 const struct stretch *stretch)
{
	struct critical_path *path = tally->path;
	size_t last = step->last_segment - 1;
	uint64_t begin_ns = stretch->end_ns - stretch->ns;

	/* Until the tally is finished, a segment's begin_ns is where its first stretch began. */
	if (step->last_segment &&
	    (step->last_segment == path->segments.count ||
	     path->segments.items[last].begin_ns - begin_ns < tally->resolution_ns)) {
		path->segments.items[last].ns += stretch->ns;
		return NULL;
	}
	if (!ARRAY_PUSH(path->segments, (struct path_segment){ step, begin_ns, stretch->ns }))
		return error_no_memory();
	step->last_segment = path->segments.count;
	if (path->segments.count % SEGMENT_BATCH == 0)
		tally->resolution_ns = MAX(MIN(2 * tally->resolution_ns, path->wall_ns),
					   path->wall_ns / FINEST_SEGMENTS);
	return NULL;
}

static struct error *add_taker(struct path_tally *tally, const struct stretch *stretch)
{
	const struct span_detail *detail = stretch->span ? stretch->span->detail : NULL;
	const struct profile_thread *thread = detail ? detail->cpu_taker : NULL;
	struct cpu_taker model = {
		.comm = detail ? detail->cpu_taker_comm : "[hypervisor]",
		.of_command = thread && node_of(&tally->path->graph, thread->process)->of_root,
	};
	const uintptr_t key[] = { (uintptr_t)model.comm, model.of_command };

	if (!model.comm)
		return NULL;

	struct cpu_taker *taker =
		table_intern(&tally->takers, key, sizeof(key), sizeof(model), NULL);
	if (!taker)
		return error_no_memory();
	model.ns = taker->ns + stretch->ns;
	*taker = model;
	return NULL;
}

static struct error *add_within_phase(struct path_tally *tally, const struct stretch *stretch,
				      const struct chain *chain)
{
	struct path_step *step = step_for(tally, &stretch->what);
	const struct profile_span *span = stretch->span;
	uint64_t longest_ns = stretch->ns;

	if (!step)
		return error_no_memory();
	step->ns += stretch->ns;
	step->count++;
	if (stretch->sample_ns) {
		step->estimated_ns += stretch->ns;
		step->variance += (double)stretch->ns * (double)stretch->sample_ns;
		if (span)
			longest_ns = MIN(longest_ns, span->end_ns - span->begin_ns);
	}
	if (longest_ns >= step->longest_ns) {
		step->longest_ns = longest_ns;
		step->longest_at_ns = stretch->end_ns - stretch->ns - tally->path->begin_ns;
		step->span = span;
	}
	/* Of stretches that are about as long, the one behind most waits tells most. */
	uint64_t score =
		longest_ns + longest_ns / 32 * MIN(chain->outer_count + chain->inner_count, 4);
	if (score >= step->via_score) {
		step->via_score = score;
		keep_chain(step, chain);
	}
	if (stretch->what.reason == REASON_RUN_QUEUE)
		TRY(add_taker(tally, stretch));
	return add_segment(tally, step, stretch);
}

struct error *path_tally_add(struct path_tally *tally, struct stretch stretch,
			     const struct chain *chain)
{
	const struct critical_path *path = tally->path;
	uint64_t begin_ns = MAX(stretch.end_ns - stretch.ns, path->from_ns);

	stretch.end_ns = MIN(stretch.end_ns, path->from_ns + path->wall_ns);
	for (; stretch.end_ns > begin_ns; stretch.end_ns -= stretch.ns) {
		const struct profile_phase *phase =
			profile_phase_at(path->root->source, stretch.end_ns - 1);

		stretch.what.phase = phase ? phase->name : NULL;
		stretch.ns = stretch.end_ns -
			     (phase ? MIN(MAX(phase->begin_ns, begin_ns), stretch.end_ns - 1)
				    : begin_ns);
		TRY(add_within_phase(tally, &stretch, chain));
	}
	return NULL;
}

struct error *path_tally_add_sample(struct path_tally *tally, const struct profile_span *span,
				    const char *test)
{
	const struct critical_path *path = tally->path;
	const struct profile_phase *phase = profile_phase_at(path->root->source, span->end_ns);
	struct activity what = activity_blocked(span);

	if (span->end_ns <= path->from_ns || span->end_ns > path->from_ns + path->wall_ns)
		return NULL;
	what.test = what.test ?: test;
	what.phase = phase ? phase->name : NULL;

	struct path_step *step = step_for(tally, &what);
	if (!step)
		return error_no_memory();
	step->sampled_ns += span->weight_ns;
	return NULL;
}

static int compare_takers(const void *left, const void *right)
{
	const struct cpu_taker *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: strcmp(a->comm, b->comm);
}

struct error *path_tally_finish(struct path_tally *tally)
{
	struct critical_path *path = tally->path;
	struct path_segment *segments = path->segments.items;
	uint64_t at_ns = path->from_ns;

	for (size_t i = 0, j = path->segments.count; i + 1 < j--; i++)
		segments[j] = TAKE_LEAVING(segments[i], segments[j]);
	ARRAY_FOR_EACH(segment, path->segments) {
		segment->begin_ns = at_ns;
		at_ns += segment->ns;
	}
	TABLE_FOR_EACH(struct cpu_taker, taker, &tally->takers)
		if (!ARRAY_PUSH(path->cpu_takers, *taker))
			return error_no_memory();
	ARRAY_SORT(path->cpu_takers, compare_takers);
	return NULL;
}

void path_tally_release(struct path_tally *tally)
{
	table_release(&tally->takers);
}
