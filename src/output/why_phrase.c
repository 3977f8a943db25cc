#include "output/why_phrase.h"

#include <inttypes.h>

#include "base/text.h"
#include "profile/object_folder.h"
#include "profile/stable_name.h"

/* How a wait reads alone, and before the name of its object. */
static const struct {
	const char *alone, *on;
} doings[REASON_COUNT] = {
	[REASON_OTHER] = { "waiting in the kernel", "waiting on" },
	[REASON_CPU] = { "running", NULL },
	[REASON_RUN_QUEUE] = { "waiting for a CPU", NULL },
	[REASON_THROTTLED] = { "throttled by its cgroup", "throttled by" },
	[REASON_STOPPED] = { "stopped", NULL },
	[REASON_FUTEX] = { "on a futex", "on" },
	[REASON_SLEEP] = { "asleep", NULL },
	[REASON_CHILD] = { "waiting for a child", NULL },
	[REASON_SIGNAL] = { "waiting for a signal", NULL },
	[REASON_POLL] = { NULL, "waiting for" },
	[REASON_PIPE] = { "on a pipe", "on the pipe" },
	[REASON_SOCKET] = { "on a socket", "waiting for" },
	[REASON_TERMINAL] = { "on the terminal", "on" },
	[REASON_EVENT] = { "waiting for an event", "waiting for" },
	[REASON_FILE_LOCK] = { "on a file lock", "on the file lock" },
	[REASON_DISK_READ] = { "reading from disk", "reading" },
	[REASON_DISK_WRITE] = { "writing to disk", "writing" },
	[REASON_DISK] = { "waiting for the disk", "waiting for the disk on" },
	[REASON_JOURNAL] = { "waiting for the journal", "waiting for the journal on" },
	[REASON_REMOTE_FILE] = { "on a remote file", "on the remote file" },
	[REASON_PAGE_FAULT] = { "in page faults", "in page faults on" },
	[REASON_MEMORY] = { "waiting for memory", NULL },
	[REASON_KERNEL_LOCK] = { "on a kernel lock", "on a kernel lock of" },
	[REASON_UNEXPLAINED] = { "unexplained", NULL },
};

static bool has_named_site(const struct profile_stack *stack)
{
	return stack && stack->site && stack->site->named && !stack->site->runtime;
}

/* All of a program's awaits come down to one call in its event loop's library. */
static bool is_event_loop(const struct activity *what)
{
	const struct profile_frame *site = activity_site(what);

	return what->reason == REASON_POLL && site && site->kind == FRAME_NATIVE && site->library &&
	       activity_object_name(what) && !activity_caller(what);
}

/* What a script's line called, such as "Queue.get", where the kernel saw only a futex; or NULL. */
static const char *script_callee(const struct activity *what)
{
	const struct profile_stack *stack = what->stack;

	if (what->reason != REASON_FUTEX || !has_named_site(stack))
		return NULL;
	for (size_t i = stack->user_depth; i-- > 1;)
		if (stack->frames[i - 1] == stack->site)
			return stack->frames[i]->kind == FRAME_SCRIPT ? stack->frames[i]->name
								      : NULL;
	return NULL;
}

static void phrase_call_site(struct buffer *out, const struct profile_stack *stack, size_t callers)
{
	if (callers) {
		phrase_place(out, stack, callers);
		return;
	}
	buffer_put(out, stack->site->name, stable_function_length(stack->site->name));
}

/* "in fsync on /srv/wal from save_index", "asleep in retry". object_length 0 is all of its name. */
static void phrase_doing(struct buffer *out, const struct activity *what, size_t object_length,
			 size_t callers)
{
	const struct profile_object *object = what->object;
	const char *alone = doings[what->reason].alone, *on = doings[what->reason].on;
	bool named = object && activity_object_name(what) && (on || !alone);

	if (named && (object->kind == OBJECT_CHILD || object->kind == OBJECT_TIMER))
		on = "waiting for";

	bool in = named ? !on || starts_with(on, "in ") : !alone || starts_with(alone, "in ");

	if (what->reason == REASON_POLL && object && object->kind == OBJECT_PIPE) {
		alone = doings[REASON_PIPE].alone;
		in = false;
	}
	if (named ? on : alone)
		buffer_printf(out, "%s", named ? on : alone);
	else
		buffer_printf(out, "in %s%s", reason_name(what->reason), named ? " on" : "");
	if (named && object->kind == OBJECT_TIMER && object->timer_ns)
		buffer_printf(out, " a timer of %s", duration_text(object->timer_ns).text);
	else if (named)
		buffer_printf(out, " %.*s", (int)(object_length ?: strlen(object->name)),
			      object->name);
	if (named && object->holder)
		buffer_printf(out, " held by %s", object->holder);
	if (what->call && strcmp(what->call, reason_name(what->reason)) != 0 &&
	    (what->reason == REASON_POLL || what->reason == REASON_SOCKET) &&
	    starts_with(what->call, "get")) {
		buffer_printf(out, " in %s", what->call);
		in = true;
	}
	if (!named && script_callee(what)) {
		buffer_printf(out, " in %s", script_callee(what));
		in = true;
	}
	if (!has_named_site(what->stack) || (named && is_event_loop(what)))
		return;
	buffer_printf(out, in ? " from " : " in ");
	phrase_call_site(out, what->stack, callers);
	if (!callers && activity_caller(what))
		buffer_printf(out, " < %s", activity_caller(what)->name);
}

/* A thread that has a name of its own goes by it, and by its command too if that says more. */
static void phrase_who(struct buffer *out, const struct activity *what, const char *thread_name,
		       const char *label)
{
	const struct profile_thread *main_thread = what->thread->process->first_thread;
	/* One whose name is empty has ":TID" for it. */
	bool named = thread_name && what->thread != main_thread &&
		     what->comm != main_thread->comm && *what->comm != ':';

	/* Rust names a thread after its test, and the kernel cuts that short. */
	if (named && what->test && strstr(what->test, thread_name))
		named = false;
	if (!label)
		buffer_printf(out, "%s", thread_name ?: what->comm);
	else if (named && strchr(label, ' '))
		buffer_printf(out, "%s of %s", thread_name, label);
	else
		buffer_printf(out, "%s", named ? thread_name : label);
}

void phrase_source(struct buffer *out, const struct profile_stack *stack)
{
	if (stack && stack->source && !stack->site->runtime &&
	    !(stack->site->library && stack->site->kind == FRAME_NATIVE))
		buffer_printf(out, " at %s", stack->source);
}

static bool ends_in_name(const char *whole, const char *name)
{
	size_t before = strlen(whole) - MIN(strlen(whole), strlen(name));

	return !strcmp(whole + before, name) && (!before || strchr(".:", whole[before - 1]));
}

static bool is_in_test_itself(const struct activity *what)
{
	return has_named_site(what->stack) && (ends_in_name(what->test, what->stack->site->name) ||
					       ends_in_name(what->stack->site->name, what->test));
}

static void phrase_purpose(struct buffer *out, const struct activity *what)
{
	if (what->test && !is_in_test_itself(what))
		buffer_printf(out, " for %s", what->test);
	if (what->phase)
		buffer_printf(out, " in phase '%s'", what->phase);
}

void phrase_activity(struct buffer *out, const struct activity *what)
{
	phrase_doing(out, what, 0, 0);
	buffer_printf(out, " (");
	phrase_who(out, what, what->comm, what->command ? what->command->label : NULL);
	buffer_printf(out, ")");
	phrase_source(out, what->stack);
	phrase_purpose(out, what);
}

enum likeness {
	SAME_COMMAND = 1 << 0,
	SAME_OBJECT = 1 << 1,
	SAME_TEST = 1 << 2,
	SAME_PHASE = 1 << 3,
};

/* What all its members share. */
static unsigned likeness_of(const struct cause *family)
{
	const struct activity *one = &family->step->what;
	unsigned same = SAME_COMMAND | SAME_OBJECT | SAME_TEST | SAME_PHASE;

	ARRAY_FOR_EACH(member, family->members) {
		const struct activity *what = &(*member)->step->what;

		same &= (what->command == one->command ? SAME_COMMAND : 0) |
			(activity_object_name(what) == activity_object_name(one) ? SAME_OBJECT
										 : 0) |
			(what->test == one->test ? SAME_TEST : 0) |
			(what->phase == one->phase ? SAME_PHASE : 0);
	}
	return same;
}

/* Without memory, it has none. */
static struct object_folder folder_of(const struct cause *family)
{
	AUTO_FREE struct object_share *shares = calloc(family->members.count + 1, sizeof(*shares));

	for (size_t i = 0; shares && i < family->members.count; i++)
		shares[i] =
			(struct object_share){ .object =
						       family->members.items[i]->step->what.object,
					       .ns = family->members.items[i]->ns };
	return shares ? object_folder_of(shares, family->members.count)
		      : (struct object_folder){ 0 };
}

void phrase_member(struct buffer *out, const struct cause *member)
{
	const struct activity *what = &member->step->what;
	unsigned same = member->family ? likeness_of(member->family) : 0;
	const char *const parts[] = {
		same & SAME_TEST ? NULL : what->test,
		same & SAME_COMMAND ? NULL : activity_label(what),
		same & SAME_OBJECT ? NULL : activity_object_name(what),
		same & SAME_PHASE ? NULL : what->phase,
	};
	size_t start = out->size;

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (parts[i])
			buffer_printf(out, "%s%s", out->size > start ? "; " : "", parts[i]);
	if (out->size == start)
		buffer_printf(out, "%s",
			      !member->family	     ? activity_label(what)
			      : !(same & SAME_TEST)  ? "outside the tests"
			      : !(same & SAME_PHASE) ? "outside the phases"
						     : activity_label(what));
}

static void phrase_takers(struct buffer *out, const struct critical_path *path, uint64_t ns)
{
	uint64_t own_ns = 0, others_ns = 0;
	const struct cpu_taker *own = NULL, *other = NULL;

	ARRAY_FOR_EACH(taker, path->cpu_takers) {
		*(taker->of_command ? &own_ns : &others_ns) += taker->ns;
		own = own ?: taker->of_command ? taker : NULL;
		other = other ?: taker->of_command ? NULL : taker;
	}
	if (other && others_ns > MAX(own_ns, ns / 3))
		buffer_printf(out, " that %s%s had", other->comm,
			      other->ns < others_ns / 4 * 3 ? " and other processes"
			      : *other->comm == '['	    ? ""
							    : " (another process)");
	else if (own && own_ns > ns / 2)
		buffer_printf(out, " that the job itself had (%s)", own->comm);
}

static void phrase_shared(struct buffer *out, const struct critical_path *path,
			  const struct cause *cause)
{
	struct activity what = { .reason = cause->step->what.reason,
				 .object = cause->step->what.object };

	phrase_doing(out, &what, 0, 0);
	if (what.reason == REASON_RUN_QUEUE)
		phrase_takers(out, path, path_time_in(path, REASON_RUN_QUEUE));
}

static const char *plural_of_members(unsigned same, const struct cause *family)
{
	if (!(same & SAME_TEST))
		return "tests";
	if (!(same & SAME_COMMAND))
		return "commands";
	if (!(same & SAME_OBJECT))
		return folder_of(family).path ? "files" : "waits";
	return "phases";
}

void phrase_cause(struct buffer *out, const struct critical_path *path, const struct cause *cause)
{
	struct activity what = cause->step->what;
	const struct profile_stack *stack = cause_stack(cause);
	unsigned same = likeness_of(cause);
	struct object_folder folder =
		same & SAME_OBJECT ? (struct object_folder){ 0 } : folder_of(cause);
	struct profile_object files = { .kind = OBJECT_FILE, .name = folder.path };
	bool running = what.reason == REASON_CPU;
	bool mostly = running && cause->mostly_ns > cause->mostly_of_ns / 2 && stack &&
		      stack->site && stack->site->named;

	if (reason_is_shared(what.reason)) {
		phrase_shared(out, path, cause);
		return;
	}
	what.object = same & SAME_OBJECT ? what.object : folder.path ? &files : NULL;
	what.test = same & SAME_TEST ? what.test : NULL;
	what.phase = same & SAME_PHASE ? what.phase : NULL;
	phrase_doing(out, &what, folder.length, 0);
	if (mostly) {
		buffer_printf(out, ", mostly in ");
		phrase_call_site(out, stack, 0);
	}
	buffer_printf(out, " (");
	phrase_who(out, &what,
		   cause->threads == 1	     ? what.comm
		   : running && what.command ? NULL
					     : cause->pool,
		   !what.command	 ? NULL
		   : same & SAME_COMMAND ? what.command->label
					 : what.command->group);
	buffer_printf(out, ")");
	phrase_source(out, running && !mostly ? NULL : stack);
	phrase_purpose(out, &what);
	if (!cause->members.count)
		return;
	buffer_printf(out, " in %zu %s; the longest is ", cause->members.count,
		      plural_of_members(same, cause));
	phrase_member(out, cause->members.items[0]);
}

void phrase_link(struct buffer *out, const struct profile_span *link, size_t callers)
{
	struct activity what = activity_blocked(link);

	phrase_who(out, &what, what.comm, what.command ? what.command->label : NULL);
	buffer_printf(out, " ");
	phrase_doing(out, &what, 0, callers);
	if (!callers)
		phrase_source(out, what.stack);
	phrase_purpose(out, &(struct activity){ .stack = what.stack, .test = what.test });
}

void phrase_stuck_thread(struct buffer *out, const struct stuck_thread *stuck)
{
	const struct activity *what = &stuck->what;

	phrase_who(out, what, what->comm, what->command ? what->command->label : NULL);
	buffer_printf(out, " (tid %" PRIu32, what->thread->tid);
	if (stuck->alike > 1)
		buffer_printf(out, " and %zu more", stuck->alike - 1);
	buffer_printf(out, ") ");
	phrase_doing(out, what, 0, 0);
	phrase_source(out, what->stack);
	phrase_purpose(out, what);
	if (stuck->ns)
		buffer_printf(out, ", for %s", duration_text(stuck->ns).text);
	if (stuck->awaited)
		buffer_printf(out, "; waits for tid %" PRIu32, stuck->awaited->tid);
}

void phrase_saving(struct buffer *out, const struct critical_path *path, const struct saving *saves)
{
	bool slight = saves->ns < path->wall_ns / 200;

	buffer_printf(out, "%s sooner", slight ? "no" : duration_text(saves->ns).text);
	if (saves->high_ns - saves->low_ns <= path->wall_ns / 12)
		return;
	if (saves->low_ns)
		buffer_printf(out, " (%s to %s)", duration_text(saves->low_ns).text,
			      duration_text(saves->high_ns).text);
	else
		buffer_printf(out, " (at most %s)", duration_text(saves->high_ns).text);
}

void phrase_episode(struct buffer *out, const struct critical_path *path,
		    const struct episode *episode)
{
	bool whole = !episode->mixed || episode->cause_ns + episode->runqueue_ns >= episode->ns;

	if (!whole)
		buffer_printf(out, "short steps, %s of it ",
			      share_text(episode->cause_ns, episode->ns).text);
	if (episode->cause->members.count) {
		struct activity what = episode->cause->step->what;

		what.object = NULL;
		phrase_doing(out, &what, 0, 0);
		buffer_printf(out, " (%s)",
			      what.command ? what.command->group : episode->cause->pool);
	} else {
		phrase_cause(out, path, episode->cause);
	}
	if (episode->runqueue_ns > episode->ns / 10 &&
	    episode->cause->step->what.reason != REASON_RUN_QUEUE)
		buffer_printf(out, ", %s waiting for a CPU",
			      share_text(episode->runqueue_ns, episode->ns).text);
}

void phrase_portion(struct buffer *out, const struct portion *portion)
{
	const struct activity *what = &portion->largest->what;
	uint64_t waiting_ns = portion->ns - portion->running_ns - portion->runqueue_ns;
	uint64_t most_ns = MAX(waiting_ns, MAX(portion->running_ns, portion->runqueue_ns));

	if (portion->largest_ns >= portion->ns / 4) {
		buffer_printf(out, "%s ", share_text(portion->largest_ns, portion->ns).text);
		phrase_doing(out, what, 0, 0);
		if (portion->name != activity_label(what))
			buffer_printf(out, " (%s)", activity_label(what));
		phrase_source(out, what->stack);
		return;
	}
	buffer_printf(out, "%s %s", share_text(most_ns, portion->ns).text,
		      most_ns == waiting_ns	       ? "waiting"
		      : most_ns == portion->running_ns ? "running"
						       : "waiting for a CPU");
}

static void phrase_job_finding(struct buffer *out, const struct finding *finding, double cpus)
{
	struct short_text ns = duration_text(finding->ns);

	if (finding->kind == FINDING_MORE_JOBS_HELP)
		buffer_printf(out,
			      "More jobs would help: for %s, %s had all its %" PRIu64
			      " running and more to start, with CPU time to spare.",
			      ns.text, finding->name, finding->count);
	else if (finding->kind == FINDING_CPUS_FULL)
		buffer_printf(out, "More jobs would not help: %s already had work for %s.",
			      finding->name, cpus > 1 ? "all its CPUs" : "its CPU");
	else if (finding->kind == FINDING_CHAIN)
		buffer_printf(out,
			      "More jobs would not help much: for %s, %s had nothing more that it "
			      "could start.",
			      ns.text, finding->name);
	else
		buffer_printf(out,
			      "%s ran its %" PRIu64 " commands one at a time. More jobs would help "
			      "only where one does not depend on the last.",
			      finding->name, finding->count);
}

static void phrase_sleeper(struct buffer *out, const struct cause *cause)
{
	const struct activity *what = &cause->step->what;

	if (has_named_site(what->stack))
		phrase_place(out, what->stack, 0);
	else
		buffer_printf(out, "'%s'", activity_label(what));
}

void phrase_finding(struct buffer *out, const struct explanation *why,
		    const struct finding *finding)
{
	struct short_text ns = duration_text(finding->ns);

	switch (finding->kind) {
	case FINDING_CPUS_TAKEN:
		buffer_printf(out, "Others had the CPU for %s of the path: %s%s.", ns.text,
			      finding->count > 1 ? "most of all " : "", finding->name);
		break;
	case FINDING_ONE_CPU:
		buffer_printf(out, "For %s from %.2f s it used one CPU of %u%s%s.", ns.text,
			      (double)finding->at_ns / NS_PER_S, why->cpu_use.allowed,
			      finding->name ? ", for " : "", finding->name ?: "");
		break;
	case FINDING_BESIDE:
		buffer_printf(out, "Nothing waited for %s, but it kept a job's slot for %s.",
			      finding->name, ns.text);
		break;
	case FINDING_REPEATS:
		buffer_printf(out, "%s was run %" PRIu64 " times, for %s of the path.",
			      finding->name, finding->count, ns.text);
		break;
	case FINDING_BUSY_LOCK:
		buffer_printf(out,
			      "About %" PRIu64 " threads queued for %s during %s: time saved "
			      "outside that lock would mostly be spent in its queue.",
			      finding->count, finding->name, ns.text);
		break;
	case FINDING_POLLING:
		phrase_sleeper(out, finding->cause);
		buffer_printf(out,
			      " sleeps %s at a time, %" PRIu64 " times, as a loop that polls does.",
			      duration_text(finding->ns / finding->count).text, finding->count);
		break;
	case FINDING_FIXED_SLEEP:
		phrase_sleeper(out, finding->cause);
		buffer_printf(out, " sleeps for a fixed %s, however soon it could go on.", ns.text);
		break;
	default:
		phrase_job_finding(out, finding, why->cpu_use.cpus);
	}
}

void phrase_hang(struct buffer *out, const struct critical_path *path, const struct hang *hang)
{
	if (!hang->victim) {
		buffer_printf(out, "%s had not ended when the recording did.", path->root->comm);
		return;
	}
	buffer_printf(out, "%s was killed at %.2f s", profile_process_label(hang->victim),
		      (double)hang->killed_at_ns / NS_PER_S);
	if (hang->killer)
		buffer_printf(out, " by %s", hang->killer);
	buffer_printf(out, ".");
}

void phrase_estimate(struct buffer *out, const struct explanation *why)
{
	const struct what_if *change = &why->question.change;
	const struct estimate *estimate = &why->estimate;
	const char *joint = "With";

	if (*estimate->refusal) {
		buffer_printf(out, "No estimate: %s.", estimate->refusal);
		return;
	}
	ARRAY_FOR_EACH(speedup, change->speedups) {
		buffer_printf(out, "%s %.4g%% less of '", TAKE_LEAVING(joint, " and"),
			      speedup->percent);
		text_append_printable(out, speedup->pattern);
		buffer_printf(out, "'");
	}
	if (change->cpus)
		buffer_printf(out, "%s %u CPU%s", joint, change->cpus, change->cpus > 1 ? "s" : "");
	buffer_printf(out, " it would take %s (%s to %s), not %s.",
		      duration_text(estimate->wall_ns).text, duration_text(estimate->low_ns).text,
		      duration_text(estimate->high_ns).text,
		      duration_text(why->path->wall_ns).text);
}

struct short_text cause_duration_text(const struct cause *cause)
{
	struct short_text text = duration_text(cause->ns);

	if (cause->estimated_ns > cause->ns / 4) {
		memmove(text.text + 1, text.text, sizeof(text.text) - 2);
		text.text[0] = '~';
	}
	return text;
}
