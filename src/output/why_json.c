#include "output/json.h"
#include "output/why.h"
#include "output/why_phrase.h"

static const char *const finding_names[] = {
	[FINDING_CPUS_TAKEN] = "cpus taken",
	[FINDING_ONE_CPU] = "one cpu",
	[FINDING_MORE_JOBS_HELP] = "too few jobs",
	[FINDING_CPUS_FULL] = "cpus full",
	[FINDING_CHAIN] = "chain",
	[FINDING_ONE_JOB] = "one job",
	[FINDING_BESIDE] = "long job",
	[FINDING_REPEATS] = "repeats",
	[FINDING_BUSY_LOCK] = "busy lock",
	[FINDING_POLLING] = "polling",
	[FINDING_FIXED_SLEEP] = "fixed sleep",
};

static void write_activity(struct json *json, const struct activity *what,
			   const struct profile_stack *stack)
{
	json_string(json, "comm", what->comm);
	json_number(json, "pid", what->thread->pid);
	json_string(json, "reason", reason_name(what->reason));
	json_site(json, stack);
	json_known(json, "command", what->command ? what->command->label : NULL);
	json_known(json, "object", what->object ? what->object->name : NULL);
	json_known(json, "source", stack ? stack->source : NULL);
	json_known(json, "call", what->call);
	json_known(json, "test", what->test);
	json_known(json, "phase", what->phase);
	json_stack(json, "stack", stack);
}

static void write_wait(struct json *json, const char *key, const struct profile_span *span)
{
	struct activity what = activity_blocked(span);

	json_object(json, key);
	write_activity(json, &what, what.stack);
	json_object_end(json);
}

static void write_doubts(struct json *json, const struct cause *cause)
{
	if (cause->estimated_ns) {
		json_number(json, "estimated_ns", cause->estimated_ns);
		json_number(json, "error_ns", path_error_ns(cause->variance));
	}
	if (cause->step->guessed)
		json_bool(json, "guessed", true);
	if (cause->saves.known) {
		json_number(json, "saves_ns", cause->saves.ns);
		json_number(json, "saves_low_ns", cause->saves.low_ns);
		json_number(json, "saves_high_ns", cause->saves.high_ns);
	}
	if (cause->saves.then.thread) {
		json_object(json, "then");
		write_activity(json, &cause->saves.then, cause->saves.then.stack);
		json_object_end(json);
	}
}

static void write_step(struct json *json, const struct explanation *why, const struct cause *cause)
{
	const struct path_step *step = cause->step;
	bool in_order = why->question.in_order;
	const struct profile_span *kept =
		cause->ns >= step->longest_ns ? step_kept_waiting(why->path, step) : NULL;

	json_object(json, NULL);
	if (in_order)
		json_number(json, "at_ns", cause->at_ns);
	json_number(json, "ns", cause->ns);
	json_number(json, "longest_ns", in_order ? cause->ns : step->longest_ns);
	json_number(json, "longest_at_ns", in_order ? cause->at_ns : step->longest_at_ns);
	write_activity(json, &step->what, cause_stack(cause));
	json_known(json, "directory", step->what.thread->process->directory);
	if (cause->threads > 1)
		json_number(json, "threads", cause->threads);
	if (step->what.stack && step->span)
		json_known(json, "woken_by", step->span->detail->waker_comm);
	if (kept)
		write_wait(json, "held_up", kept);
	if (step->via_count) {
		json_array(json, "via");
		for (size_t i = 0; i < step->via_count; i++)
			write_wait(json, NULL, step->via[i]);
		json_array_end(json);
	}
	write_doubts(json, cause);
	json_object_end(json);
}

static void write_cpus(struct json *json, const struct explanation *why)
{
	const struct cpu_use *use = &why->cpu_use;

	json_real(json, "parallelism", use->parallelism, 3);
	if (use->allowed)
		json_number(json, "cpus", use->allowed);
	if (use->cpus < use->allowed) {
		json_real(json, "quota_cpus", use->cpus, 3);
		json_known(json, "quota_cgroup", why->path->root->source->cpus.quota_cgroup);
	}
	json_array(json, "cpu_taken_by");
	ARRAY_FOR_EACH(taker, why->path->cpu_takers) {
		json_object(json, NULL);
		json_string(json, "comm", taker->comm);
		json_bool(json, "of_command", taker->of_command);
		json_number(json, "ns", taker->ns);
		json_object_end(json);
	}
	json_array_end(json);
}

static void write_threads(struct json *json, const char *key, const struct stuck_thread *threads,
			  size_t count)
{
	if (!count)
		return;
	json_array(json, key);
	for (const struct stuck_thread *stuck = threads; stuck < threads + count; stuck++) {
		json_object(json, NULL);
		json_number(json, "tid", stuck->what.thread->tid);
		json_number(json, "threads", stuck->alike);
		json_number(json, "ns", stuck->ns);
		if (stuck->awaited)
			json_number(json, "waits_for_tid", stuck->awaited->tid);
		write_activity(json, &stuck->what, stuck->what.stack);
		json_object_end(json);
	}
	json_array_end(json);
}

static void write_hang(struct json *json, const struct hang *hang)
{
	const struct profile_process *parked = hang_parked_process(hang);

	if (hang->victim) {
		json_object(json, "killed");
		json_string(json, "command", profile_process_label(hang->victim));
		json_number(json, "pid", hang->victim->pid);
		json_number(json, "at_ns", hang->killed_at_ns);
		json_known(json, "by", hang->killer);
		json_object_end(json);
	}
	write_threads(json, "threads_at_end", hang->threads.items, hang->threads.count);
	write_threads(json, "deadlock", hang->cycle.items, hang->cycle.count);
	write_threads(json, "possible_deadlock", hang->suspects.items, hang->suspects.count);
	if (parked)
		json_parked(json, "goroutines_at_end", parked);
}

static void write_estimate(struct json *json, const struct estimate *estimate)
{
	if (*estimate->refusal) {
		json_string(json, "no_estimate", estimate->refusal);
		return;
	}
	json_object(json, "estimate");
	json_number(json, "wall_ns", estimate->wall_ns);
	json_number(json, "low_ns", estimate->low_ns);
	json_number(json, "high_ns", estimate->high_ns);
	json_object_end(json);
}

static void write_division(struct json *json, const struct explanation *why)
{
	json_array(json, "by");
	ARRAY_FOR_EACH(portion, why->division.list) {
		json_object(json, NULL);
		json_known(json, divider_names[why->question.by], portion->name);
		json_number(json, "ns", portion->ns);
		json_number(json, "running_ns", portion->running_ns);
		json_number(json, "runqueue_ns", portion->runqueue_ns);
		json_object_end(json);
	}
	json_array_end(json);
}

static void write_findings(struct json *json, const struct explanation *why, struct buffer *words)
{
	json_array(json, "findings");
	ARRAY_FOR_EACH(finding, why->findings.list) {
		words->size = 0;
		phrase_finding(words, why, finding);
		json_object(json, NULL);
		json_string(json, "kind", finding_names[finding->kind]);
		json_string(json, "text", buffer_string(words));
		json_object_end(json);
	}
	json_array_end(json);
}

struct error *why_write_json(const struct explanation *why, FILE *out)
{
	const struct critical_path *path = why->path;
	AUTO_BUFFER struct buffer words = { 0 };
	AUTO_JSON struct json json = { 0 };

	TRY(why_sentence(path, &words));
	TRY(json_start(&json, out, true));
	json_object(&json, NULL);
	json_number(&json, "version", 1);
	json_string(&json, "comm", profile_thread_name(path->root, path->begin_ns, NULL));
	json_number(&json, "pid", path->root->pid);
	json_bool(&json, "finished", path->finished);
	json_number(&json, "wall_ns", path->wall_ns);
	json_number(&json, "unexplained_ns", path_time_in(path, REASON_UNEXPLAINED));
	json_string(&json, "sentence", buffer_string(&words));
	json_loss(&json, &path->profile->lost);
	if (question_has_change(&why->question))
		write_estimate(&json, &why->estimate);
	write_cpus(&json, why);
	write_findings(&json, why, &words);
	write_hang(&json, &why->hang);
	if (why->question.divided)
		write_division(&json, why);
	json_array(&json, "path");
	ARRAY_FOR_EACH(cause, why->steps.list)
		write_step(&json, why, *cause);
	json_array_end(&json);
	json_object_end(&json);
	return error_first(json_finish(&json), buffer_check(&words));
}
