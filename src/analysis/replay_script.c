/* Writes down each thread of a job as the things that a replay has it do. */
#include "analysis/apportion.h"
#include "analysis/cpu_use.h"
#include "analysis/dependencies.h"
#include "base/search.h"

/* A wait for a thread that is not replayed is divided into draws no longer than this share. */
#define DRAWS_IN_WALL_TIME 2048
#define MAX_DRAWS_A_WAIT 256

struct writer {
	const struct critical_path *path;
	struct replay_script *script;
	struct cpu_use use;
	struct dependencies dependencies;
	struct table activities; /* to their places in the script */
	struct drawer drawer;

	const struct profile_thread *thread;
	const struct dependency_point *point, *last_point; /* that it has yet to pass */
	const struct profile_span *last_interim;
	size_t first_op;
	uint64_t now;
};

static struct error *pass_points(struct writer *w, uint64_t until_ns)
{
	for (; w->point < w->last_point && w->point->at_ns <= until_ns; w->point++)
		if (!ARRAY_PUSH(w->script->ops, w->point->op))
			return error_no_memory();
	return NULL;
}

/* The path knows for which test, and behind which object, a thread was working. */
static struct activity with_purpose(const struct writer *w, struct activity what, uint64_t at_ns)
{
	size_t past = COUNT_UP_TO(w->path->segments, begin_ns, at_ns);
	const struct path_step *step = past ? w->path->segments.items[past - 1].step : NULL;

	/* The other threads of a pool work for the same test. */
	if (step && step->what.thread->process == what.thread->process)
		what.test = what.test ?: step->what.test;
	if (step && step->what.thread == what.thread && step->via_count)
		what.behind = what.behind ?: path_step_object(step);
	return what;
}

static struct error *add_timed(struct writer *w, enum op_kind kind, uint64_t ns,
			       struct activity what)
{
	struct replay_script *script = w->script;
	bool added;
	uint32_t *index = activity_intern(&w->activities, &what, sizeof(*index), &added);

	if (!index || (added && !ARRAY_PUSH(script->activities, what)))
		return error_no_memory();
	if (added)
		*index = (uint32_t)script->activities.count - 1;

	size_t last = script->ops.count - 1;
	if (script->ops.count > w->first_op && script->ops.items[last].kind == kind &&
	    script->ops.items[last].subject == *index)
		script->ops.items[last].amount += ns;
	else if (!ARRAY_PUSH(script->ops, (struct op){ ns, *index, kind, EVERY_READING }))
		return error_no_memory();
	return NULL;
}

/* Moves on to until_ns, of which the replay spends `share` on the activity. */
static struct error *spend(struct writer *w, uint64_t until_ns, enum op_kind kind, double share,
			   struct activity what)
{
	const struct profile_source *source = w->thread->source;

	while (w->now < until_ns) {
		const struct profile_phase *phase = profile_phase_at(source, w->now);
		const struct profile_phase *next = phase ? phase + 1 : source->phases.items;
		uint64_t end_ns = until_ns;

		TRY(pass_points(w, w->now));
		if (w->point < w->last_point)
			end_ns = MIN(end_ns, w->point->at_ns);
		if (next && next < source->phases.items + source->phases.count &&
		    next->begin_ns > w->now)
			end_ns = MIN(end_ns, next->begin_ns);

		uint64_t ns = share_of(end_ns - w->now, (uint64_t)(share * 1e9), 1000000000);
		what.phase = phase ? phase->name : NULL;
		if (ns)
			TRY(add_timed(w, kind, ns,
				      with_purpose(w, what, w->now + (end_ns - w->now) / 2)));
		w->now = end_ns;
	}
	return NULL;
}

static struct error *run_until(struct writer *w, uint64_t until_ns, const struct profile_span *next)
{
	const struct profile_thread *thread = w->thread;
	size_t past = COUNT_UP_TO(thread->former_names, until_ns, w->now);

	for (; w->now < until_ns; past++) {
		struct activity what = activity_running(thread, w->now);
		uint64_t end_ns = past < thread->former_names.count
					  ? MIN(until_ns, thread->former_names.items[past].until_ns)
					  : until_ns;

		what.command = profile_command_at(thread->process, end_ns - !!end_ns);
		what.test = lane_test_before(lane_of(&w->path->graph, thread), next);
		TRY(spend(w, end_ns, OP_RUN, 1, what));
	}
	return NULL;
}

static struct error *block_until(struct writer *w, uint64_t until_ns,
				 const struct profile_span *span)
{
	const struct wait_graph *graph = &w->path->graph;

	if (w->now >= until_ns || dependency_of(w->path, span).kind ||
	    is_interim_wait(w->path, span, &w->last_interim))
		return spend(w, until_ns, OP_DELAY, 0, activity_blocked(span));

	struct edge edge = wait_graph_edge(graph, span, span->woken_ns);
	if (!edge.kind)
		return spend(w, until_ns, OP_DELAY, 1, activity_blocked(span));

	bool sampled_edge = span_is_sampled(span) && path_owns_thread(w->path, edge.to);
	uint64_t finest = w->path->wall_ns / DRAWS_IN_WALL_TIME + 1;
	struct draw draw;

	w->script->has_doubts |= sampled_edge;
	for (uint64_t draws = MIN((until_ns - w->now) / finest + 1, MAX_DRAWS_A_WAIT); draws;
	     draws--) {
		apportion_draw(graph, &w->drawer, span, &draw);
		draw.what.behind = span->detail->object ? span->detail->object->name : NULL;
		TRY(spend(w, w->now + (until_ns - w->now) / draws,
			  sampled_edge ? OP_SAMPLED_DELAY : OP_DELAY, 1, draw.what));
	}
	return NULL;
}

/* The replay queues for CPUs by itself. Only what was not the job's own doing is kept. */
static struct error *queue_until(struct writer *w, uint64_t until_ns,
				 const struct profile_span *span)
{
	struct activity what = activity_runnable(&w->path->graph, span);

	what.after_wake = span_is_blocked(span);
	/* A quota lets bursts through, so it is not the same as a fraction of a CPU. */
	if (what.reason == REASON_THROTTLED)
		return spend(w, until_ns, OP_DELAY, 1, what);
	return spend(w, until_ns, OP_RUN, cpu_use_outside_share(&w->use, w->now, until_ns), what);
}

static uint64_t next_exact_wait_ns(const struct lane *lane, const struct profile_span *span,
				   uint64_t end_ns)
{
	while (span < lane->end && !span_is_exact_wait(span))
		span++;
	return span < lane->end ? MIN(span->begin_ns, end_ns) : end_ns;
}

static struct error *write_spans(struct writer *w, uint64_t end_ns)
{
	const struct lane *lane = lane_of(&w->path->graph, w->thread);
	uint64_t gap_end_ns = next_exact_wait_ns(lane, lane->first, end_ns), owed_ns = 0;

	for (const struct profile_span *span = lane->first; span < lane->end; span++) {
		TRY(run_until(w, MIN(span->begin_ns, gap_end_ns), span));
		if (span_is_exact_wait(span)) {
			TRY(block_until(w, MIN(span->woken_ns, end_ns), span));
			TRY(queue_until(w, MIN(span->end_ns, end_ns), span));
			gap_end_ns = next_exact_wait_ns(lane, span + 1, end_ns);
		} else if (!span_is_running(span)) {
			owed_ns = MIN(owed_ns, span->weight_ns) + span->weight_ns;

			uint64_t ns = MIN(owed_ns, gap_end_ns - MIN(gap_end_ns, w->now));
			uint64_t until_ns = w->now + ns;

			owed_ns -= ns;
			TRY(block_until(w,
					until_ns - share_of(ns, span_runnable_weight(span),
							    span->weight_ns),
					span));
			TRY(queue_until(w, until_ns, span));
		}
	}
	return run_until(w, end_ns, lane->end);
}

static struct error *write_task(struct writer *w, const struct profile_thread *thread)
{
	const struct dependency_point *points = w->dependencies.points.items;
	const struct profile_thread *ender =
		node_of(&w->path->graph, w->path->root->process)->ender;
	uint64_t end_ns = MIN(thread->end_ns, ender->end_ns);
	bool awaited = thread->exited && thread->end_ns <= ender->end_ns &&
		       !node_of(&w->path->graph, thread->process)->killed &&
		       !thread_was_taken_along(&w->path->graph, thread);

	w->thread = thread;
	w->last_interim = NULL;
	w->now = MAX(thread->begin_ns, w->path->begin_ns);
	w->first_op = w->script->ops.count;
	/* A thread still runs after the record of its exit, and that is when it wakes its parent.
	 */
	for (w->last_point = w->point;
	     w->last_point && w->last_point < points + w->dependencies.points.count &&
	     w->last_point->thread == thread;
	     w->last_point++)
		if (w->last_point->at_ns <= ender->end_ns)
			end_ns = MAX(end_ns, w->last_point->at_ns);
	TRY(write_spans(w, end_ns));
	TRY(pass_points(w, thread == ender ? end_ns : UINT64_MAX));
	w->point = w->last_point;
	if (thread == ender)
		w->script->last_task = w->script->tasks.count;
	return ARRAY_PUSH(w->script->tasks, (struct replay_task){ thread, w->first_op,
								  w->script->ops.count, awaited })
		       ? NULL
		       : error_no_memory();
}

static void writer_release(struct writer *w)
{
	cpu_use_release(&w->use);
	free(w->dependencies.points.items);
	table_release(&w->activities);
}

struct error *replay_script_write(const struct critical_path *path, struct replay_script *out)
{
	__attribute__((cleanup(writer_release))) struct writer w = { .path = path, .script = out };

	*out = (struct replay_script){ 0 };
	TRY(cpu_use_measure(path, &w.use));
	TRY(dependencies_find(path, &w.dependencies));
	out->cpus = w.use.allowed ?: INFINITY;
	out->event_count = w.dependencies.event_count;
	out->has_doubts = w.dependencies.has_doubts;
	w.point = w.dependencies.points.items;
	ARRAY_FOR_EACH(thread, path->profile->threads)
		if (path_owns_thread(path, *thread))
			TRY(write_task(&w, *thread));
	return NULL;
}

void replay_script_release(struct replay_script *script)
{
	free(script->ops.items);
	free(script->tasks.items);
	free(script->activities.items);
	*script = (struct replay_script){ 0 };
}
