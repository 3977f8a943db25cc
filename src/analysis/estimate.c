#include "analysis/estimate.h"

#include "analysis/cpu_use.h"
#include "analysis/hang.h"
#include "analysis/pools.h"
#include "analysis/speedup.h"
#include "base/units.h"

/* Past this share of the wall time, a replay's error or unknown time leaves no estimate. */
#define MAX_ERROR 0.05
/* So does this share in sampled waits for other threads, if the CPUs are to change. */
#define MAX_SAMPLED_EDGES 0.15
#define MAX_SPANS_UNASKED 300000
/* A cause gets a saving from this share of the wall time on. */
#define LARGE_STEP 0.02
#define MAX_SAVINGS 16

static const enum reading readings[] = { READ_AS_RECORDED, READ_SURE_SLOTS, READ_LOOSELY };

#define REFUSE(holder, ...) \
	(snprintf((holder)->refusal, sizeof((holder)->refusal), __VA_ARGS__), NULL)

static double percent_of_wall(const struct critical_path *path, double ns)
{
	return 100 * ns / (double)MAX(path->wall_ns, 1);
}

static void reset_factors(struct estimator *estimator)
{
	for (size_t i = 0; i < estimator->script.activities.count; i++)
		estimator->factors[i] = 1;
}

/* Readings that cannot differ from the one before are not run. */
static struct error *replay_all(const struct estimator *estimator, double cpus, double *wall_ns,
				struct replay_result *likeliest)
{
	const struct replay_script *script = &estimator->script;
	struct replay_result outcome = { 0 };

	for (size_t i = 0; i < COUNT_OF(readings); i++) {
		if (!i || script->has_doubts)
			TRY(replay_run(script,
				       (struct replay){ estimator->factors, cpus, readings[i],
							estimator->beside },
				       &outcome));
		wall_ns[i] = outcome.wall_ns;
		if (likeliest && readings[i] == READ_SURE_SLOTS)
			*likeliest = outcome;
	}
	return NULL;
}

static double error_of(const struct estimator *estimator, size_t reading)
{
	double ns = estimator->unchanged_ns[reading];

	return ns < 0 ? INFINITY : fabs(ns - (double)estimator->path->wall_ns);
}

static bool is_faithful(const struct estimator *estimator, size_t reading)
{
	return error_of(estimator, reading) <= MAX_ERROR * (double)estimator->path->wall_ns;
}

struct error *estimator_start(const struct critical_path *path, bool asked, struct estimator *out)
{
	double unknown_ns = (double)path_time_in(path, REASON_UNEXPLAINED);
	const struct profile_process *victim;

	*out = (struct estimator){ .path = path };
	if (!path->whole)
		return REFUSE(out, "--time chose only a part of the run");
	if (!path->finished)
		return REFUSE(out, "the process had not ended when the recording did");
	TRY(hang_victim(path, &victim));
	if (victim || node_of(&path->graph, path->root->process)->killed)
		return REFUSE(
			out, "the job was cut off by a kill, so what it had left to do is unknown");
	if (percent_of_wall(path, unknown_ns) > 100 * MAX_ERROR)
		return REFUSE(out, "%.0f%% of the path is unexplained",
			      percent_of_wall(path, unknown_ns));
	if ((double)path->profile->lost.ns >
	    MAX_ERROR * (double)path->profile->unfiltered.off_cpu_ns)
		return REFUSE(out, "too many waits were lost; record with a larger -m");
	if (!asked && path->profile->spans.count > MAX_SPANS_UNASKED)
		return REFUSE(out,
			      "with so many waits, estimates are made only for --faster or --cpus");

	TRY(replay_script_write(path, &out->script));
	out->factors = calloc(out->script.activities.count + 1, sizeof(*out->factors));
	out->beside = calloc(out->script.activities.count + 1, sizeof(*out->beside));
	if (!out->factors || !out->beside)
		return error_no_memory();
	reset_factors(out);
	TRY(replay_all(out, out->script.cpus, out->unchanged_ns, NULL));
	if (out->unchanged_ns[0] < 0)
		return REFUSE(out, "the recorded wakes contradict each other");
	if (!is_faithful(out, 0) && !is_faithful(out, 1))
		return REFUSE(out, "a replay of the unchanged run is %.0f%% off",
			      percent_of_wall(path, error_of(out, 0)));
	return NULL;
}

void estimator_release(struct estimator *estimator)
{
	replay_script_release(&estimator->script);
	free(TAKE(estimator->factors));
	free(TAKE(estimator->beside));
}

/* No run is shorter than its work divided by its CPUs. */
static double least_wall_ns(const struct estimator *estimator, double cpus)
{
	const struct replay_script *script = &estimator->script;
	double work_ns = 0;

	ARRAY_FOR_EACH(task, script->tasks) {
		/* What nothing waited for need not have been done by the end. */
		if (!task->awaited)
			continue;
		for (size_t i = task->first; i < task->end; i++) {
			const struct op *op = &script->ops.items[i];

			if (op->kind == OP_RUN &&
			    script->activities.items[op->subject].reason == REASON_CPU)
				work_ns += (double)op->amount * estimator->factors[op->subject];
		}
	}
	return work_ns / cpus;
}

static double taken_by_others(const struct critical_path *path)
{
	double ns = 0;

	ARRAY_FOR_EACH(taker, path->cpu_takers)
		ns += taker->of_command ? 0 : (double)taker->ns;
	return ns;
}

/* The difference between two replays is truer than either, so it is taken from the real time. */
static struct error *predict(const struct estimator *estimator, double cpus, struct estimate *out)
{
	double wall_ns = (double)estimator->path->wall_ns, changed_ns[COUNT_OF(readings)];
	size_t best = is_faithful(estimator, 1) ? 1 : 0;
	double low_ns = INFINITY, high_ns = 0;
	struct replay_result outcome = { 0 };

	TRY(replay_all(estimator, cpus, changed_ns, &outcome));
	out->then = outcome.lead_ns > wall_ns / 20
			    ? &estimator->script.activities.items[outcome.leader]
			    : NULL;
	for (size_t i = 0; i < COUNT_OF(readings); i++) {
		if (estimator->unchanged_ns[i] < 0 || changed_ns[i] < 0)
			continue;
		changed_ns[i] += wall_ns - estimator->unchanged_ns[i];
		low_ns = MIN(low_ns, changed_ns[i]);
		high_ns = MAX(high_ns, changed_ns[i]);
	}

	struct rebalanced pool =
		pool_rebalanced(estimator->path, &estimator->script, estimator->factors);
	double best_ns = pool.sure ? wall_ns - pool.saves_ns : changed_ns[best];
	if (pool.found) {
		low_ns = MIN(low_ns, wall_ns - pool.saves_ns);
		high_ns = MAX(high_ns, wall_ns - pool.saves_ns);
	}

	/* Those that took the job's CPUs might take any others too. */
	if (cpus > estimator->script.cpus && isfinite(cpus) &&
	    taken_by_others(estimator->path) > wall_ns / 20)
		high_ns = MAX(high_ns, wall_ns);

	/* Threads that run side by side slow each other in ways that no wait shows. */
	double doubt = cpus != estimator->script.cpus ? 0.15 : 0.03;
	double margin_ns =
		error_of(estimator, best) + doubt * fabs(wall_ns - best_ns) + wall_ns / 100;
	double least_ns =
		MIN(least_wall_ns(estimator, cpus), cpus < estimator->script.cpus ? 1e18 : wall_ns);

	out->wall_ns = (uint64_t)MIN(MAX(best_ns, least_ns), 1e18);
	out->low_ns = (uint64_t)MIN(MAX(low_ns - margin_ns, least_ns), 1e18);
	out->high_ns = (uint64_t)MIN(MAX(high_ns, least_ns) + margin_ns, 1e18);
	return NULL;
}

static struct error *speed_up(struct estimator *estimator, const struct speedup *speedup,
			      struct estimate *out)
{
	size_t count = estimator->script.activities.count;
	AUTO_FREE bool *chosen = calloc(count + 1, sizeof(*chosen));
	bool found = false;

	if (!chosen)
		return error_no_memory();
	TRY(speedup_choose(estimator->path, &estimator->script, speedup->pattern, chosen));
	for (size_t i = 0; i < count; i++) {
		if (chosen[i])
			estimator->factors[i] =
				MIN(estimator->factors[i], 1 - speedup->percent / 100);
		found |= chosen[i];
	}
	return found ? NULL : REFUSE(out, "a pattern of --faster matches nothing that took time");
}

static double sampled_edges_ns(const struct critical_path *path)
{
	double ns = 0;

	TABLE_FOR_EACH(struct path_step, step, &path->steps)
		if (step->via_count && span_is_sampled(step->via[step->via_count - 1]))
			ns += (double)step->estimated_ns;
	return ns;
}

struct error *estimate_change(struct estimator *estimator, const struct what_if *change,
			      struct estimate *out)
{
	const struct critical_path *path = estimator->path;
	double sampled = percent_of_wall(path, sampled_edges_ns(path));

	*out = (struct estimate){ 0 };
	if (*estimator->refusal)
		return REFUSE(out, "%s", estimator->refusal);
	if (change->cpus && !isfinite(estimator->script.cpus))
		return REFUSE(out, "the recording does not say how many CPUs the job had");
	if (change->cpus && change->cpus != estimator->script.cpus &&
	    sampled > 100 * MAX_SAMPLED_EDGES)
		return REFUSE(out,
			      "%.0f%% of the path is sampled waits between threads; record with "
			      "--off-cpu-thresh 0",
			      sampled);
	reset_factors(estimator);
	ARRAY_FOR_EACH(speedup, change->speedups)
		TRY(speed_up(estimator, speedup, out));
	return *out->refusal ? NULL
			     : predict(estimator, change->cpus ?: estimator->script.cpus, out);
}

/* A thread that does not run does not queue for a CPU either, and is not throttled. */
static bool is_part_of(struct causes *causes, const struct cause *cause, struct activity what)
{
	if (!reason_has_place(what.reason) && !what.after_wake &&
	    cause->step->what.reason == REASON_CPU) {
		what.reason = REASON_CPU;
		what.object = NULL;
	}

	const struct cause *found = causes_find(causes, &what);
	return found && (found == cause || found->family == cause);
}

static struct error *estimate_saving(struct estimator *estimator, struct causes *causes,
				     struct cause *cause)
{
	const struct critical_path *path = estimator->path;
	const struct replay_script *script = &estimator->script;
	enum reason reason = cause->step->what.reason;
	uint64_t queued_ns =
		path_time_in(path, REASON_RUN_QUEUE) + path_time_in(path, REASON_THROTTLED);
	uint64_t most_ns = MIN(cause->ns + (reason == REASON_CPU ? queued_ns : 0), path->wall_ns);
	double cpus = reason == REASON_RUN_QUEUE ? INFINITY : script->cpus;
	struct estimate estimate;

	for (size_t i = 0; i < script->activities.count; i++)
		estimator->factors[i] = !is_part_of(causes, cause, script->activities.items[i]);
	TRY(predict(estimator, cpus, &estimate));

	uint64_t error_ns = path_error_ns(cause->variance);
	uint64_t low_ns = path->wall_ns - MIN(estimate.high_ns, path->wall_ns);
	cause->saves = (struct saving){
		.known = true,
		.ns = MIN(path->wall_ns - MIN(estimate.wall_ns, path->wall_ns), most_ns),
		.low_ns = MIN(low_ns - MIN(low_ns, error_ns), most_ns),
		.high_ns = MIN(path->wall_ns - MIN(estimate.low_ns, path->wall_ns), most_ns) +
			   error_ns,
	};
	if (estimate.then)
		cause->saves.then = *estimate.then;
	return NULL;
}

struct error *estimate_savings(struct estimator *estimator, struct causes *causes)
{
	if (*estimator->refusal || causes->grain == CAUSES_IN_ORDER)
		return NULL;
	for (size_t i = 0; i < estimator->script.activities.count; i++) {
		const struct activity *what = &estimator->script.activities.items[i];
		const struct cause *cause = causes_find(causes, what);

		estimator->beside[i] = !reason_is_shared(what->reason) &&
				       (!cause || cause->ns < estimator->path->wall_ns / 100);
	}
	for (size_t i = 0; i < MIN(causes->list.count, MAX_SAVINGS); i++) {
		struct cause *cause = causes->list.items[i];
		enum reason reason = cause->step->what.reason;

		if ((double)cause->ns < LARGE_STEP * (double)estimator->path->wall_ns)
			break;
		/* One process cannot be spared the queue that all of them stand in. */
		if (reason != REASON_UNEXPLAINED &&
		    (causes->grain == CAUSES_BY_SITE || !reason_is_shared(reason) ||
		     cause->ns > path_time_in(estimator->path, reason) / 10 * 9))
			TRY(estimate_saving(estimator, causes, cause));
	}
	return NULL;
}
