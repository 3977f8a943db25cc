/* The first line: the few things that a person would change first. */
#include <ctype.h>

#include "output/why.h"
#include "output/why_phrase.h"

/* These are named from a twentieth of the wall time, and more from an eighth. */
#define SENTENCE_CAUSES 3

/* Where a cause is to be found, beyond its own call. Each may be NULL. */
struct setting {
	const char *caller, *directory;
	const char *source;		  /* of the test or script that waited for it */
	const char *behind;		  /* the connection or lock whose wait came down to it */
	const char *server, *server_call; /* who answers there, and what held it up */
};

/* "sh fetch.sh" does, and "timeout 1.5" does not. */
static bool runs_script(const struct profile_command *command)
{
	const char *argument = command && command->group ? strrchr(command->group, ' ') : NULL;
	const char *suffix = argument ? strrchr(argument, '.') : NULL;

	return suffix && isalpha((unsigned char)suffix[1]);
}

/*
 * The nearest script above the step, but for what the user typed. A wait in a common tool, such
 * as sleep, is told by any program that ran the tool and is more than a wrapper of it.
 */
static const char *caller_above(const struct critical_path *path, const struct path_step *step)
{
	const struct activity *what = &step->what;
	const struct profile_frame *site = activity_site(what);
	bool in_tool = site && !what->test && (site->library || site->runtime);

	if (!what->command || runs_script(what->command))
		return NULL;
	for (const struct profile_process *child = what->thread->process;
	     child != path->root->process && child->parent && child->parent->of_command;
	     child = child->parent) {
		const struct profile_command *command =
			profile_command_at(child->parent, child->begin_ns);

		if (!command || command == path_command(path))
			break;
		if (runs_script(command))
			return command->group;
		if (in_tool && !strstr(command->label, " -c") &&
		    !strstr(command->label, what->command->group ?: what->command->label))
			return command->label;
	}
	return NULL;
}

static const char *awaiting_source(const struct path_step *step)
{
	for (size_t i = step->via_count; i-- > 0;) {
		const struct profile_wait *wait = step->via[i]->wait;
		const struct profile_frame *site = wait->stack->site;

		if (wait->stack->source && !site->runtime && !site->library &&
		    (wait->test || site->kind == FRAME_SCRIPT))
			return wait->stack->source;
	}
	return NULL;
}

/* Whether the wait is for a lock, or for a server outside the job. */
static bool is_telling_link(const struct critical_path *path, const struct path_step *step,
			    size_t index)
{
	const struct profile_span *link = step->via[index];
	const struct profile_thread *next =
		index + 1 < step->via_count ? step->via[index + 1]->thread : step->what.thread;
	struct activity what = activity_blocked(link);
	const struct profile_object *object = activity_object_name(&what) ? what.object : NULL;

	return object && object != step->what.object &&
	       (object->outgoing || link->wait->reason == REASON_FILE_LOCK ||
		(object->kind == OBJECT_LOCK && span_is_lock_wait(link)) ||
		(object->kind == OBJECT_SOCKET && !node_of(&path->graph, next->process)->of_root));
}

static struct setting setting_of_step(const struct critical_path *path,
				      const struct path_step *step)
{
	const char *directory = path_step_directory(path, step);
	bool inside = directory && *directory != '/' && step->what.thread->process->of_command;
	bool has_line = step->what.stack && step->what.stack->source;
	struct setting setting = { .caller = caller_above(path, step),
				   .directory = inside ? directory : NULL,
				   .source = has_line ? NULL : awaiting_source(step) };
	size_t index = 0;

	while (index < step->via_count && !is_telling_link(path, step, index))
		index++;
	if (index < step->via_count)
		setting.behind = step->via[index]->detail->object->name;
	if (index + 1 < step->via_count) {
		struct activity server = activity_blocked(step->via[index + 1]);

		setting.server = server.comm;
		setting.server_call =
			activity_caller(&server) ? activity_caller(&server)->name : NULL;
	}
	return setting;
}

static bool differs(const char *one, const char *other)
{
	return one && (!other || strcmp(one, other) != 0);
}

static bool is_part_of(struct causes *causes, const struct path_step *step,
		       const struct cause *cause)
{
	const struct cause *own = step->ns ? causes_find(causes, &step->what) : NULL;

	return own && (own == cause || own->family == cause);
}

/*
 * What holds for three quarters of its time. For a lock among threads a third will do: nobody
 * waits behind the thread that is joined.
 */
static struct setting setting_of(const struct critical_path *path, struct causes *causes,
				 const struct cause *cause)
{
	struct setting most = setting_of_step(path, cause->step);
	uint64_t caller_ns = 0, directory_ns = 0, source_ns = 0, behind_ns = 0, server_ns = 0;
	uint64_t limit_ns = cause->ns / 4;
	uint64_t behind_limit_ns = cause->processes == 1 ? cause->ns / 3 * 2 : limit_ns;

	TABLE_FOR_EACH(struct path_step, step, &path->steps) {
		if (!is_part_of(causes, step, cause))
			continue;

		struct setting one = setting_of_step(path, step);
		most.behind = most.behind ?: one.behind;
		caller_ns += differs(most.caller, one.caller) ? step->ns : 0;
		directory_ns += differs(most.directory, one.directory) ? step->ns : 0;
		source_ns += differs(most.source, one.source) ? step->ns : 0;
		behind_ns += !one.behind || differs(most.behind, one.behind) ? step->ns : 0;
		server_ns += differs(most.server_call, one.server_call) ? step->ns : 0;
	}
	return (struct setting){ caller_ns > limit_ns ? NULL : most.caller,
				 directory_ns > limit_ns ? NULL : most.directory,
				 source_ns > limit_ns ? NULL : most.source,
				 behind_ns > behind_limit_ns ? NULL : most.behind,
				 most.server,
				 server_ns > limit_ns ? NULL : most.server_call };
}

static void phrase_setting(struct buffer *out, struct setting setting)
{
	if (setting.caller)
		buffer_printf(out, " under %s", setting.caller);
	if (setting.directory)
		buffer_printf(out, " in %s/", setting.directory);
	if (setting.source)
		buffer_printf(out, " awaited at %s", setting.source);
	if (setting.behind)
		buffer_printf(out, " behind %s", setting.behind);
	if (setting.behind && setting.server && setting.server_call)
		buffer_printf(out, " and %s in %s", setting.server, setting.server_call);
}

/* Either the timer or the thread that it cut short may be the thing to change, so both are told. */
static void phrase_time_limit(struct buffer *out, const struct critical_path *path,
			      const struct cause *cause)
{
	const struct path_step *step = cause->step;
	const struct profile_span *last = step->via_count ? step->via[step->via_count - 1] : NULL;
	const struct edge *inferred = last ? wait_graph_inferred(&path->graph, last) : NULL;
	const struct profile_span *stuck = cause_time_limit_suspect(path, cause);

	if (stuck) {
		struct activity what = activity_blocked(stuck);

		buffer_printf(out, ", perhaps a time limit for a thread ");
		phrase_activity(out, &what);
	} else if (inferred && inferred->kind == EDGE_AWAITED &&
		   last->thread->process == step->what.thread->process && span_timed_out(last) &&
		   span_blocked_ns(last) > cause->ns / 2) {
		buffer_printf(out, " until a time limit ran out");
		phrase_source(out, last->wait->stack);
	}
	if (step->guessed)
		buffer_printf(out, " (a guess)");
}

static void phrase_causes(struct buffer *out, const struct critical_path *path,
			  struct causes *causes)
{
	uint64_t rest_ns = path->wall_ns;

	for (size_t i = 0; i < causes->list.count; i++) {
		const struct cause *cause = causes->list.items[i];

		if (i && cause->ns <= path->wall_ns / (i < SENTENCE_CAUSES ? 20 : 8))
			break;
		buffer_printf(out, "%s %s ", i ? "," : ":", cause_duration_text(cause).text);
		phrase_cause(out, path, cause);
		rest_ns -= cause->ns;
		if (reason_is_shared(cause->step->what.reason))
			continue;
		phrase_setting(out, setting_of(path, causes, cause));
		phrase_time_limit(out, path, cause);
	}
	if (rest_ns > path->wall_ns / 50)
		buffer_printf(out, ", %s in smaller steps", duration_text(rest_ns).text);
	buffer_printf(out, ".");
}

/* "test_pay" of "test_shop.py::test_pay" */
static const char *last_part(const char *name)
{
	const char *part = name + strlen(name);

	while (part > name && !strchr(".:", part[-1]))
		part--;
	return *part ? part : name;
}

/* A slow test or phase can be made of steps that are each too small to be named. */
static struct error *phrase_longest(struct buffer *out, size_t start,
				    const struct critical_path *path, enum divider by)
{
	struct division division;
	struct error *err = division_make(path, by, &division);
	const struct portion *longest = err ? NULL : division_largest(&division);

	if (longest && division.list.count > 1 && longest->ns >= path->wall_ns / 10 &&
	    !strstr(buffer_string(out) + (out->failed ? 0 : start),
		    by == BY_TEST ? last_part(longest->name) : longest->name))
		buffer_printf(out, " The longest %s is %s, %s.", divider_names[by], longest->name,
			      duration_text(longest->ns).text);
	free(division.list.items);
	return err;
}

struct error *why_sentence(const struct critical_path *path, struct buffer *out)
{
	__attribute__((cleanup(hang_release))) struct hang hang = { 0 };
	AUTO_CAUSES struct causes causes;
	size_t start = out->size;
	struct finding beside;

	TRY(causes_make(path, CAUSES_BY_SITE, &causes));
	TRY(hang_find(path, &hang));
	buffer_printf(out, "%s", duration_text(path->wall_ns).text);
	if (!path->whole)
		buffer_printf(out, " from %.2f s",
			      (double)(path->from_ns - path->begin_ns) / NS_PER_S);
	phrase_causes(out, path, &causes);
	TRY(phrase_longest(out, start, path, BY_TEST));
	TRY(phrase_longest(out, start, path, BY_PHASE));
	TRY(finding_beside_path(path, &beside));
	if (beside.name)
		buffer_printf(out, " The longest command is %s, %s.", beside.name,
			      duration_text(beside.ns).text);
	if (hang.cycle.count)
		buffer_printf(out, " It is a deadlock.");
	else if (hang.victim)
		buffer_printf(out, " %s was killed before it ended.",
			      hang.victim == path->root->process
				      ? "It"
				      : profile_process_label(hang.victim));
	if (hang.suspects.count)
		buffer_printf(out, " It may be a deadlock.");
	return buffer_check(out);
}
