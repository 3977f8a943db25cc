#include "output/why_view.h"

#include <inttypes.h>

#include "analysis/dependencies.h"
#include "analysis/lineage.h"
#include "output/why.h"
#include "output/why_phrase.h"

#define DEFAULT_CAUSES 6
#define DEFAULT_PORTIONS 12
#define MAX_MEMBERS 3
#define MAX_NAMES_IN_NOTE 5
#define MAX_ANCESTORS 5
#define MAX_STUCK_THREADS 12
#define CALLERS 3
#define WIDEST_DETAIL 160

struct teller {
	const struct explanation *why;
	const struct critical_path *path;
	struct view *view;
	struct buffer line;
	const struct profile_thread *runner; /* of jobs, such as make; or NULL */
};

/* Passes on the line at hand, if there is one. */
static void end_line(struct teller *t, enum view_line_kind kind)
{
	if (t->line.size)
		t->view->write(t->view,
			       &(struct view_line){ kind, .text = buffer_string(&t->line) });
	t->line.size = 0;
}

static void end_row(struct teller *t, const char *at, struct short_text duration, uint64_t ns)
{
	t->view->write(t->view,
		       &(struct view_line){ VIEW_ROW, buffer_string(&t->line), at, duration.text,
					    share_text(ns, t->path->wall_ns).text });
	t->line.size = 0;
}

static bool fits(struct teller *t)
{
	return text_width(buffer_string(&t->line)) <= (t->view->detail_width ?: WIDEST_DETAIL);
}

static void tell_calls(struct teller *t, const struct cause *cause)
{
	bool running = cause->step->what.reason == REASON_CPU;
	const struct profile_stack *stack = cause_stack(cause);

	if (!stack || (running && cause->mostly_ns < cause->mostly_of_ns / 10))
		return;
	for (size_t callers = CALLERS + 1; callers > 0; callers--) {
		t->line.size = 0;
		if (running)
			buffer_printf(&t->line, "%s in ",
				      share_text(cause->mostly_ns, cause->mostly_of_ns).text);
		phrase_place(&t->line, stack, callers - 1);
		if (fits(t))
			break;
	}
	end_line(t, VIEW_DETAIL);
}

/* "; sh > make > cc", without the middle of a long one. Nothing for the root itself. */
static void phrase_lineage(struct buffer *out, const struct critical_path *path,
			   const struct path_step *step)
{
	struct lineage lineage = lineage_of(path, step);

	for (size_t i = 0; lineage.count > 1 && i < lineage.count; i++) {
		if (i == 2 && lineage.count > MAX_ANCESTORS) {
			buffer_printf(out, " > ...");
			i = lineage.count - 2;
		}
		buffer_printf(out, "%s%s", i ? " > " : "; ", lineage.names[i]);
	}
}

static void tell_occurrence(struct teller *t, const struct cause *cause)
{
	const struct path_step *step = cause->step;
	const char *waker = step->span ? step->span->detail->waker_comm : NULL;
	const char *directory = path_step_directory(t->path, step);
	bool running = step->what.reason == REASON_CPU;

	if (cause->processes > 1)
		buffer_printf(&t->line, "%zu processes", cause->processes);
	else
		buffer_printf(&t->line, "pid %" PRIu32, step->what.thread->pid);
	if (cause->threads > cause->processes)
		buffer_printf(&t->line, ", %zu threads", cause->threads);
	if (!running && step->longest_ns < cause->ns - cause->ns / 20)
		buffer_printf(&t->line, ", longest %s", duration_text(step->longest_ns).text);
	if (!running || cause->count == 1)
		buffer_printf(&t->line, " at %.2f s", (double)step->longest_at_ns / NS_PER_S);
	if (waker && step->what.reason != REASON_SLEEP &&
	    !wait_graph_inferred(&t->path->graph, step->span))
		buffer_printf(&t->line, ", woken by %s", waker);
	phrase_lineage(&t->line, t->path, step);
	if (cause->processes == 1 && directory)
		buffer_printf(&t->line, ", in %s", directory);
	end_line(t, VIEW_DETAIL);
}

static void tell_shared(struct teller *t, const struct cause *cause)
{
	const struct critical_path *path = t->path;

	if (cause->mostly)
		buffer_printf(&t->line, "%s of it in %s",
			      share_text(cause->mostly_ns, cause->mostly_of_ns).text,
			      activity_label(&cause->mostly->what));
	end_line(t, VIEW_DETAIL);
	if (cause->step->what.reason != REASON_RUN_QUEUE)
		return;
	for (size_t i = 0; i < MIN(path->cpu_takers.count, MAX_MEMBERS); i++) {
		const struct cpu_taker *taker = &path->cpu_takers.items[i];

		if (taker->ns >= cause->ns / 20)
			buffer_printf(&t->line, "%s%s%s %s", i ? ", " : "had by ",
				      taker->of_command ? "its own " : "", taker->comm,
				      duration_text(taker->ns).text);
	}
	end_line(t, VIEW_DETAIL);
}

static void tell_link(struct teller *t, const struct profile_span *link)
{
	for (size_t callers = CALLERS + 1; callers > 0; callers--) {
		t->line.size = 0;
		buffer_printf(&t->line, "kept ");
		phrase_link(&t->line, link, callers - 1);
		if (fits(t))
			break;
	}
	end_line(t, VIEW_DETAIL);
}

/* The ancestors already tell of waits for a child, and of reading its output. */
static bool is_plain_link(const struct profile_span *link, const struct path_step *step)
{
	const struct profile_object *object = link->detail->object;
	const struct profile_frame *site = link->wait->stack->site;

	if (link->wait->test && link->wait->stack->source)
		return false;
	return span_awaits_exit(link) ||
	       (link->wait->reason == REASON_FUTEX && !span_is_lock_wait(link) &&
		(span_ended_by_exit(link) || !site || !site->named || site->runtime)) ||
	       (profile_process_is_below(step->what.thread->process, link->thread->process) &&
		!span_is_lock_wait(link) && !(object && object->outgoing));
}

static void tell_links(struct teller *t, const struct path_step *step)
{
	const struct profile_span *kept = step_kept_waiting(t->path, step);

	for (size_t i = 0; i < step->via_count; i++) {
		if (!is_plain_link(step->via[i], step))
			tell_link(t, step->via[i]);
		kept = kept && kept->wait->stack == step->via[i]->wait->stack ? NULL : kept;
	}
	if (kept && !is_plain_link(kept, step))
		tell_link(t, kept);
	if (step->guessed)
		buffer_printf(&t->line,
			      "a guess: no wake shows whom the wait that leads here was for");
	end_line(t, VIEW_DETAIL);
}

/* Under a job runner, the command that did not start before the step's own had ended. */
static void tell_successor(struct teller *t, const struct path_step *step)
{
	const struct profile_process *process = step->what.thread->process;
	const struct path_step *best = NULL;

	if (!t->runner || !profile_process_is_below(process, t->runner->process))
		return;
	ARRAY_FOR_EACH(segment, t->path->segments) {
		const struct activity *what = &segment->step->what;

		if (!process->exited || what->thread->process->begin_ns < process->end_ns)
			continue;
		if (what->command && !reason_is_shared(what->reason) &&
		    (!best || segment->step->ns > best->ns))
			best = segment->step;
		if (best && best->ns > t->path->wall_ns / 100)
			break;
	}
	if (best && step->via_count && best->ns > t->path->wall_ns / 100)
		buffer_printf(&t->line, "%s waited for it to end", activity_label(&best->what));
	end_line(t, VIEW_DETAIL);
}

static void tell_cause(struct teller *t, const struct cause *cause)
{
	phrase_cause(&t->line, t->path, cause);
	end_row(t, NULL, cause_duration_text(cause), cause->ns);
	for (size_t i = 0; i < MIN(cause->members.count, MAX_MEMBERS); i++) {
		buffer_printf(&t->line, "%s ", cause_duration_text(cause->members.items[i]).text);
		phrase_member(&t->line, cause->members.items[i]);
		end_line(t, VIEW_DETAIL);
	}
	if (reason_is_shared(cause->step->what.reason)) {
		tell_shared(t, cause);
	} else {
		tell_calls(t, cause);
		tell_occurrence(t, cause);
		tell_links(t, cause->step);
		if (cause->processes == 1 && cause->ns >= t->path->wall_ns / 10)
			tell_successor(t, cause->step);
	}
	if (cause->saves.known) {
		buffer_printf(&t->line, "without it: ");
		phrase_saving(&t->line, t->path, &cause->saves);
		if (cause->saves.then.thread) {
			buffer_printf(&t->line, "; then on the path: ");
			phrase_activity(&t->line, &cause->saves.then);
		}
		end_line(t, VIEW_DETAIL);
	}
}

static bool is_worth_a_row(const struct teller *t, size_t shown, size_t by_default, uint64_t ns)
{
	if (t->view->rows)
		return shown < t->view->rows;
	return !shown || (shown < by_default && ns >= t->path->wall_ns / 100);
}

static void tell_rest(struct teller *t, size_t count, uint64_t ns)
{
	if (!ns)
		return;
	buffer_printf(&t->line, "in %zu more", count);
	end_row(t, NULL, duration_text(ns), ns);
}

static void tell_causes(struct teller *t)
{
	uint64_t rest_ns = t->path->wall_ns;
	size_t shown = 0;

	ARRAY_FOR_EACH(cause, t->why->causes.list) {
		if (!is_worth_a_row(t, shown, DEFAULT_CAUSES, (*cause)->ns))
			break;
		tell_cause(t, *cause);
		rest_ns -= (*cause)->ns;
		shown++;
	}
	tell_rest(t, t->why->causes.list.count - shown, rest_ns);
}

static void tell_division(struct teller *t)
{
	uint64_t rest_ns = t->path->wall_ns;
	size_t shown = 0;

	ARRAY_FOR_EACH(portion, t->why->division.list) {
		if (!is_worth_a_row(t, shown, DEFAULT_PORTIONS, portion->ns))
			break;
		if (portion->name)
			buffer_printf(&t->line, "%s", portion->name);
		else
			buffer_printf(&t->line, "(no %s)", divider_names[t->why->question.by]);
		end_row(t, NULL, duration_text(portion->ns), portion->ns);
		phrase_portion(&t->line, portion);
		end_line(t, VIEW_DETAIL);
		rest_ns -= portion->ns;
		shown++;
	}
	tell_rest(t, t->why->division.list.count - shown, rest_ns);
}

static void tell_episodes(struct teller *t)
{
	ARRAY_FOR_EACH(episode, t->why->episodes.list) {
		char at[32];

		snprintf(at, sizeof(at), "%.*f s", t->path->wall_ns < NS_PER_S ? 3 : 2,
			 (double)episode->at_ns / NS_PER_S);
		phrase_episode(&t->line, t->path, episode);
		end_row(t, at, duration_text(episode->ns), episode->ns);
	}
}

static void tell_hang(struct teller *t)
{
	const struct hang *hang = &t->why->hang;

	if (hang->cycle.count)
		buffer_printf(
			&t->line, "Deadlock: %s",
			hang->cycle.items[0].awaited
				? "each of these waits for the next, in a cycle."
				: "these wait for each other, since no thread is left to wake them.");
	end_line(t, VIEW_NOTE);
	ARRAY_FOR_EACH(stuck, hang->cycle) {
		phrase_stuck_thread(&t->line, stuck);
		end_line(t, VIEW_ITEM);
	}
	if (hang->suspects.count)
		buffer_printf(&t->line, "Perhaps a deadlock: these wait for different locks, whose "
					"holders are unknown.");
	end_line(t, VIEW_NOTE);
	ARRAY_FOR_EACH(stuck, hang->suspects) {
		phrase_stuck_thread(&t->line, stuck);
		end_line(t, VIEW_ITEM);
	}
	if (!hang->threads.count && t->path->finished)
		return;
	phrase_hang(&t->line, t->path, hang);
	if (hang->threads.count)
		buffer_printf(&t->line, " The threads were then:");
	end_line(t, VIEW_NOTE);

	size_t shown = MIN(hang->threads.count, MAX(t->view->rows, MAX_STUCK_THREADS));
	for (size_t i = 0; i < shown; i++) {
		phrase_stuck_thread(&t->line, &hang->threads.items[i]);
		end_line(t, VIEW_ITEM);
	}
	if (shown < hang->threads.count)
		buffer_printf(&t->line, "%zu more", hang->threads.count - shown);
	end_line(t, VIEW_ITEM);
}

static void tell_goroutines(struct teller *t)
{
	const struct profile_process *process = hang_parked_process(&t->why->hang);

	if (!process)
		return;
	buffer_printf(&t->line,
		      "The goroutines of %s were parked in:", profile_process_label(process));
	end_line(t, VIEW_NOTE);
	for (size_t i = 0; i < MIN(process->parked.count, MAX(t->view->rows, MAX_STUCK_THREADS));
	     i++) {
		const struct parked_goroutines *parked = &process->parked.items[i];

		buffer_printf(&t->line, "%" PRIu32 " in %s", parked->count,
			      parked->call ?: "the runtime");
		if (parked->function)
			buffer_printf(&t->line, " from %s", parked->function);
		if (parked->source)
			buffer_printf(&t->line, " at %s", parked->source);
		end_line(t, VIEW_ITEM);
	}
}

/* Which of a script's commands the time went under, where that is news. */
static struct error *tell_branches(struct teller *t)
{
	struct branches branches;
	struct error *err = branches_find(t->path, t->path->wall_ns / 50, &branches);
	size_t count = err ? 0 : MIN(branches.list.count, MAX_NAMES_IN_NOTE);

	for (size_t i = 0; i < count; i++) {
		const struct branch *branch = &branches.list.items[i];

		buffer_printf(&t->line, "%s%s%s %s%s", i ? ", " : "By command: ", branch->name,
			      branch->itself ? " itself" : "", duration_text(branch->ns).text,
			      i + 1 == count ? "." : "");
	}
	end_line(t, VIEW_NOTE);
	free(branches.list.items);
	return err;
}

static struct error *tell_largest(struct teller *t, enum divider by)
{
	struct division division;
	struct error *err = division_make(t->path, by, &division);
	size_t shown = 0;

	for (size_t i = 0; !err && i < division.list.count && shown < MAX_NAMES_IN_NOTE; i++) {
		const struct portion *portion = &division.list.items[i];

		if (!portion->name || portion->ns < t->path->wall_ns / 200)
			continue;
		if (!shown++)
			buffer_printf(&t->line, "By %s: ", divider_names[by]);
		buffer_printf(&t->line, "%s%s %s", shown > 1 ? ", " : "", portion->name,
			      duration_text(portion->ns).text);
	}
	if (shown)
		buffer_printf(&t->line, ".");
	end_line(t, VIEW_NOTE);
	free(division.list.items);
	return err;
}

static void tell_cpus(struct teller *t)
{
	const struct cpu_use *use = &t->why->cpu_use;
	const char *cgroup = t->path->root->source->cpus.quota_cgroup;

	buffer_printf(&t->line, "Average parallelism %.2f", use->parallelism);
	if (use->allowed)
		buffer_printf(&t->line, ", with %u CPU%s allowed", use->allowed,
			      use->allowed > 1 ? "s" : "");
	if (use->cpus < use->allowed)
		buffer_printf(&t->line, " and a quota of %.3g%s%s", use->cpus,
			      cgroup ? " in cgroup " : "", cgroup ?: "");
	buffer_printf(&t->line, ".");
	end_line(t, VIEW_NOTE);
}

static void tell_limits(struct teller *t)
{
	const struct critical_path *path = t->path;
	const struct explanation *why = t->why;
	uint64_t unexplained_ns = path_time_in(path, REASON_UNEXPLAINED), estimated_ns = 0;
	bool much = unexplained_ns && unexplained_ns >= path->wall_ns / 20;

	ARRAY_FOR_EACH(cause, why->causes.list)
		estimated_ns += (*cause)->estimated_ns;
	buffer_printf(&t->line, "Unexplained: %s.", share_text(unexplained_ns, path->wall_ns).text);
	if (much && path->profile->cut_short)
		buffer_printf(&t->line, " The recording was cut short.");
	else if (much && path->profile->lost.samples)
		buffer_printf(&t->line, " Samples were lost: record with a larger -m.");
	if (estimated_ns >= path->wall_ns / 20 && estimated_ns)
		buffer_printf(
			&t->line,
			" Estimated from sampled waits (~): %s; --off-cpu-thresh 0 keeps them all.",
			share_text(estimated_ns, path->wall_ns).text);
	end_line(t, VIEW_NOTE);
	if (*why->estimate.refusal && !question_has_change(&why->question) && path->whole &&
	    !why->hang.threads.count && !why->question.in_order && !why->question.divided)
		buffer_printf(&t->line, "No estimate of what a fix would save: %s.",
			      why->estimate.refusal);
	end_line(t, VIEW_NOTE);
	if (path_time_in(path, REASON_CPU) > path->wall_ns / 2 && !path->root->source->has_running)
		buffer_printf(&t->line,
			      "Most of it is running time: record with --on-cpu to see where.");
	end_line(t, VIEW_NOTE);
}

static struct error *tell(struct teller *t)
{
	const struct question *question = &t->why->question;
	struct job_slots slots;

	TRY(job_slots_find(t->path, &t->runner, &slots));
	TRY(why_sentence(t->path, &t->line));
	end_line(t, VIEW_HEADLINE);
	if (question_has_change(question))
		phrase_estimate(&t->line, t->why);
	end_line(t, VIEW_HEADLINE);
	if (question->in_order)
		tell_episodes(t);
	else if (question->divided)
		tell_division(t);
	else
		tell_causes(t);
	tell_hang(t);
	tell_goroutines(t);
	if (!question->divided) {
		TRY(tell_branches(t));
		TRY(tell_largest(t, BY_TEST));
		TRY(tell_largest(t, BY_PHASE));
	}
	ARRAY_FOR_EACH(finding, t->why->findings.list) {
		phrase_finding(&t->line, t->why, finding);
		end_line(t, VIEW_NOTE);
	}
	tell_cpus(t);
	tell_limits(t);
	return buffer_check(&t->line);
}

struct error *why_view_tell(const struct explanation *why, struct view *view)
{
	struct teller teller = { .why = why, .path = why->path, .view = view };
	struct error *err = tell(&teller);

	buffer_release(&teller.line);
	return err;
}
