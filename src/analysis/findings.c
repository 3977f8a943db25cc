#include "analysis/findings.h"

#include "analysis/dependencies.h"
#include "base/units.h"

/* Nothing is found in less than a tenth of the wall time, or in less than this. */
#define LEAST_NS (50 * NS_PER_MS)
#define WINDOWS 64
#define MANY_RUNS 10
#define MANY_NAPS 5
#define LONG_QUEUE 4
#define MAX_SLEEP_FINDINGS 2

struct finder {
	const struct critical_path *path;
	const struct cpu_use *use;
	struct findings *out;
	uint64_t least_ns;
};

static struct error *add(struct finder *finder, struct finding finding)
{
	return ARRAY_PUSH(finder->out->list, finding) ? NULL : error_no_memory();
}

static struct error *find_cpus_taken(struct finder *finder)
{
	struct finding found = { .kind = FINDING_CPUS_TAKEN };

	ARRAY_FOR_EACH(taker, finder->path->cpu_takers) {
		if (taker->of_command)
			continue;
		found.name = found.name ?: taker->comm;
		found.ns += taker->ns;
		found.count++;
	}
	return found.ns < finder->least_ns ? NULL : add(finder, found);
}

static bool uses_one_cpu(const struct cpu_use *use, size_t window)
{
	size_t first = window * use->count / WINDOWS, end = (window + 1) * use->count / WINDOWS;
	double running = 0, queued = 0;

	for (size_t i = first; i < end; i++) {
		running += use->slices[i].running;
		queued += use->slices[i].queued;
	}
	return running > 0.6 * (double)(end - first) &&
	       running + queued < 1.2 * (double)(end - first);
}

/* The command that ran for most of that time on the path, if one did. */
static const char *runner_during(const struct critical_path *path, uint64_t from_ns, uint64_t ns)
{
	const char *leader = NULL;
	uint64_t lead_ns = 0, total_ns = 0;

	for (int pass = 0; pass < 2; pass++) {
		ARRAY_FOR_EACH(segment, path->segments) {
			const char *name = activity_label(&segment->step->what);
			uint64_t begin_ns = MAX(segment->begin_ns, from_ns);
			uint64_t end_ns = MIN(segment->begin_ns + segment->ns, from_ns + ns);
			uint64_t part_ns = end_ns - MIN(begin_ns, end_ns);

			/* Boyer and Moore's vote finds the only one that can have a majority. */
			if (pass) {
				total_ns += name == leader ? part_ns : 0;
			} else if (name == leader) {
				lead_ns += part_ns;
			} else if (part_ns > lead_ns) {
				leader = name;
				lead_ns = part_ns - lead_ns;
			} else {
				lead_ns -= part_ns;
			}
		}
	}
	return total_ns > ns / 2 ? leader : NULL;
}

static struct error *find_one_cpu(struct finder *finder)
{
	const struct critical_path *path = finder->path;
	size_t longest = 0, longest_end = 0;

	for (size_t window = 0, run = 0; window < WINDOWS; window++) {
		run = uses_one_cpu(finder->use, window) ? run + 1 : 0;
		if (run > longest) {
			longest = run;
			longest_end = window + 1;
		}
	}

	uint64_t from_ns = path->from_ns + share_of(path->wall_ns, longest_end - longest, WINDOWS);
	uint64_t ns = share_of(path->wall_ns, longest, WINDOWS);
	if (!finder->use->allowed || finder->use->cpus < 2 || ns < 2 * finder->least_ns)
		return NULL;
	return add(finder, (struct finding){ FINDING_ONE_CPU, runner_during(path, from_ns, ns),
					     NULL, ns, from_ns - path->begin_ns, 0 });
}

static struct error *find_jobs(struct finder *finder)
{
	const struct critical_path *path = finder->path;
	const struct profile_thread *runner = NULL;
	struct job_slots slots;

	TRY(job_slots_find(path, &runner, &slots));
	if (slots.jobs < 2 || !path->whole || !finder->use->allowed)
		return NULL;

	uint64_t life_ns = runner->end_ns - runner->begin_ns;
	struct finding found = { .name = profile_process_label(runner->process),
				 .ns = slots.full_ns,
				 .count = slots.slots };

	if (life_ns < MAX(path->wall_ns / 2, finder->least_ns))
		return NULL;
	if (finder->use->demand > 0.9 * finder->use->cpus) {
		found.kind = FINDING_CPUS_FULL;
	} else if (path_time_in(path, REASON_RUN_QUEUE) > path->wall_ns / 4) {
		return NULL;
	} else if (slots.slots == 1) {
		found.kind = FINDING_ONE_JOB;
		found.count = slots.jobs;
	} else if (slots.sure && slots.turns && slots.full_ns > life_ns / 2 &&
		   finder->use->demand < 0.75 * finder->use->cpus) {
		found.kind = FINDING_MORE_JOBS_HELP;
	} else if (slots.full_ns < life_ns / 3) {
		found.kind = FINDING_CHAIN;
		found.ns = life_ns - slots.full_ns;
	} else {
		return NULL;
	}
	return add(finder, found);
}

/* Its life, less the time that it waited for other processes. */
static uint64_t own_time(const struct critical_path *path, const struct profile_process *process)
{
	const struct lane *lane = lane_of(&path->graph, process->first_thread);
	uint64_t ns = process->end_ns - MIN(process->begin_ns, process->end_ns);

	for (const struct profile_span *span = lane->first; span < lane->end; span++)
		if (span_is_blocked(span) && span->waker && span->waker->process != process)
			ns -= MIN(ns, span->weight_ns);
	return ns;
}

struct error *finding_beside_path(const struct critical_path *path, struct finding *out)
{
	const struct profile_thread *runner = NULL;
	const struct profile_process *longest = NULL;
	uint64_t longest_ns = 0, second_ns = 0, on_path_ns = 0;
	struct job_slots slots;

	*out = (struct finding){ .kind = FINDING_BESIDE };
	TRY(job_slots_find(path, &runner, &slots));
	if (!slots.sure || !path->whole)
		return NULL;
	ARRAY_FOR_EACH(process, path->profile->processes) {
		if (!profile_process_is_below(*process, runner->process) ||
		    (*process)->end_ns > runner->end_ns)
			continue;

		uint64_t ns = own_time(path, *process);
		second_ns = MAX(second_ns, MIN(ns, longest_ns));
		longest = ns > longest_ns ? *process : longest;
		longest_ns = MAX(longest_ns, ns);
	}
	TABLE_FOR_EACH(struct path_step, step, &path->steps)
		on_path_ns += step->what.thread->process == longest ? step->ns : 0;
	if (longest_ns > MAX(path->wall_ns / 5, 2 * second_ns) && on_path_ns < longest_ns / 2) {
		out->name = profile_process_label(longest);
		out->ns = longest_ns;
	}
	return NULL;
}

/* A subshell has its parent's label. */
static bool is_own_command(const struct profile_process *process)
{
	return process->command && process->parent &&
	       profile_command_at(process->parent, process->begin_ns) != process->command;
}

static struct error *find_repeats(struct finder *finder)
{
	const struct critical_path *path = finder->path;
	struct finding best = { 0 };
	AUTO_TABLE struct table runs = { 0 };

	ARRAY_FOR_EACH(process, path->profile->processes) {
		const struct profile_command *command = (*process)->command;

		if (!is_own_command(*process) || !node_of(&path->graph, *process)->of_root)
			continue;

		struct finding *run =
			table_intern(&runs, &command, sizeof(command), sizeof(*run), NULL);
		if (!run)
			return error_no_memory();
		*run = (struct finding){ FINDING_REPEATS, command->label, .count = run->count + 1 };
	}
	TABLE_FOR_EACH(struct path_step, step, &path->steps) {
		struct finding *run =
			table_find(&runs, &step->what.command, sizeof(step->what.command));

		/* A sleep that is run many times is a loop that polls. */
		if (run && run->count >= MANY_RUNS && step->what.reason != REASON_SLEEP &&
		    (run->ns += step->ns) > best.ns)
			best = *run;
	}
	return best.ns < finder->least_ns ? NULL : add(finder, best);
}

/* From the latest hand-over back, so that time with several in the queue counts once. */
static struct finding measure_queue(const struct critical_path *path,
				    const struct profile_span *wait)
{
	const struct lock_index *locks = &path->graph.locks;
	struct finding found = { FINDING_BUSY_LOCK, .name = wait->detail->object->name };
	uint64_t until_ns = path->from_ns + path->wall_ns;
	double waited_ns = 0;

	for (size_t i = locks->handovers.count; i-- > 0;) {
		const struct profile_span *span = locks->handovers.items[i];
		uint64_t from_ns = MAX(span->begin_ns, path->from_ns);

		if (!spans_share_lock(span, wait))
			continue;
		until_ns = MIN(until_ns, span->woken_ns);
		found.ns += until_ns - MIN(until_ns, from_ns);
		until_ns = MIN(until_ns, from_ns);
		waited_ns += (double)span_blocked_ns(span);
	}
	found.count = (uint64_t)(waited_ns / (double)MAX(found.ns, 1) + 0.5);
	return found;
}

/* The path has the last thread's steps outside the lock too, though the lock sets the pace. */
static struct error *find_busy_lock(struct finder *finder)
{
	const struct critical_path *path = finder->path;
	const struct profile_span *wait = NULL;
	uint64_t most_ns = 0;

	TABLE_FOR_EACH(struct path_step, step, &path->steps) {
		const struct profile_span *last =
			step->via_count ? step->via[step->via_count - 1] : NULL;

		if (last && step->ns > most_ns && last->detail->object &&
		    lock_index_has(&path->graph.locks, last)) {
			wait = last;
			most_ns = step->ns;
		}
	}
	if (!wait || !path->whole)
		return NULL;

	struct finding found = measure_queue(path, wait);
	return found.count >= LONG_QUEUE && found.ns > MAX(path->wall_ns / 4 * 3, finder->least_ns)
		       ? add(finder, found)
		       : NULL;
}

/* The thread went from one such nap straight to the next. A script's are processes. */
static bool naps_in_a_row(const struct critical_path *path, const struct cause *cause)
{
	const struct profile_span *span = cause->step->span;
	const struct lane *lane = lane_of(&path->graph, span->thread);
	const struct profile_span *after = lane_sleep_after(lane, span);
	const struct profile_span *before = lane_sleep_before(lane, span);

	if (cause->threads > cause->processes)
		return false;
	for (size_t i = 0; i < cause->step->via_count; i++)
		if (span_is_lock_wait(cause->step->via[i]))
			return false;
	return cause->processes >= MANY_NAPS || (after && spans_share_place(after, span)) ||
	       (before && spans_share_place(before, span));
}

/* 0 if that is unknown. */
static uint64_t length_asked_for(const struct profile_span *sleep)
{
	if (sleep->detail->flags & WAIT_CLIPPED_BEGIN)
		return 0;
	return sleep->detail->object && sleep->detail->object->timer_ns
		       ? sleep->detail->object->timer_ns
		       : span_blocked_ns(sleep);
}

static struct error *find_sleeps(struct finder *finder, const struct causes *causes)
{
	size_t before = finder->out->list.count;

	ARRAY_FOR_EACH(entry, causes->list) {
		const struct cause *cause = *entry;
		const struct path_step *step = cause->step;
		enum reason reason = step->what.reason;

		if (cause->ns < finder->least_ns ||
		    finder->out->list.count - before == MAX_SLEEP_FINDINGS)
			break;
		if (!step->span || !span_timed_out(step->span) || cause->members.count ||
		    (reason != REASON_SLEEP && reason != REASON_POLL))
			continue;

		const struct profile_wait *wait = step->span->wait;
		uint64_t usual_ns = (wait->ns - wait->runqueue_ns) / MAX(wait->count, 1);
		uint64_t asked_ns = length_asked_for(step->span);
		bool sampled = cause->estimated_ns > cause->ns / 2;
		uint64_t naps = sampled ? cause->ns / MAX(usual_ns, 1) : cause->count;

		if (naps >= MANY_NAPS &&
		    (sampled || cause->ns / naps > span_blocked_ns(step->span) / 5 * 3) &&
		    naps_in_a_row(finder->path, cause))
			TRY(add(finder, (struct finding){ FINDING_POLLING, .cause = cause,
							  .ns = cause->ns, .count = naps }));
		else if (naps < MANY_NAPS && reason == REASON_SLEEP && asked_ns)
			TRY(add(finder, (struct finding){ FINDING_FIXED_SLEEP, .cause = cause,
							  .ns = asked_ns, .count = naps }));
	}
	return NULL;
}

struct error *findings_make(const struct critical_path *path, const struct causes *causes,
			    const struct cpu_use *use, struct findings *out)
{
	struct finder finder = { path, use, out, MAX(path->wall_ns / 10, LEAST_NS) };
	struct finding beside;

	*out = (struct findings){ 0 };
	TRY(finding_beside_path(path, &beside));
	if (beside.name)
		TRY(add(&finder, beside));
	TRY(find_cpus_taken(&finder));
	TRY(find_one_cpu(&finder));
	TRY(find_jobs(&finder));
	TRY(find_repeats(&finder));
	TRY(find_busy_lock(&finder));
	return find_sleeps(&finder, causes);
}
