/* The first line: the few things that a person would change first. */
#include <ctype.h>

#include "output/why.h"
#include "output/why_phrase.h"

/* These are named from a twentieth of the wall time, and more from an eighth. */
#define SENTENCE_CAUSES 3

/* Where a cause is to be found, beyond its own call. Each may be NULL. */
struct setting {
	const char *script, *directory;
	const char *source; /* of the test or script that waited for it */
};

/* "sh fetch.sh" does, and "timeout 1.5" does not. */
static bool runs_script(const struct profile_command *command)
{
	const char *argument = command && command->group ? strrchr(command->group, ' ') : NULL;
	const char *suffix = argument ? strrchr(argument, '.') : NULL;

	return suffix && isalpha((unsigned char)suffix[1]);
}

/* The nearest above the step, but for the one that the user typed. */
static const char *script_above(const struct critical_path *path, const struct path_step *step)
{
	const struct profile_process *child = step->what.thread->process;

	if (runs_script(step->what.command))
		return NULL;
	for (; child->parent && child->parent->of_command; child = child->parent) {
		const struct profile_command *command =
			profile_command_at(child->parent, child->begin_ns);

		if (runs_script(command))
			return command == path_command(path) ? NULL : command->group;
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

static struct setting setting_of_step(const struct critical_path *path,
				      const struct path_step *step)
{
	const char *directory = path_step_directory(path, step);
	bool inside = directory && *directory != '/' && step->what.thread->process->of_command;
	bool has_line = step->what.stack && step->what.stack->source;

	return (struct setting){ .script = script_above(path, step),
				 .directory = inside ? directory : NULL,
				 .source = has_line ? NULL : awaiting_source(step) };
}

static const char *if_same(const char *one, const char *other)
{
	return one && other && strcmp(one, other) == 0 ? one : NULL;
}

/* What holds for each of its steps. */
static struct setting setting_of(const struct critical_path *path, struct causes *causes,
				 const struct cause *cause)
{
	struct setting all = setting_of_step(path, cause->step);

	TABLE_FOR_EACH(struct path_step, step, &path->steps) {
		if (!all.script && !all.directory && !all.source)
			break;

		const struct cause *own = step->ns ? causes_find(causes, &step->what) : NULL;
		if (!own || (own != cause && own->family != cause))
			continue;

		struct setting one = setting_of_step(path, step);
		all = (struct setting){ if_same(all.script, one.script),
					if_same(all.directory, one.directory),
					if_same(all.source, one.source) };
	}
	return all;
}

static void phrase_setting(struct buffer *out, struct setting setting)
{
	if (setting.script)
		buffer_printf(out, " under %s", setting.script);
	if (setting.directory)
		buffer_printf(out, " in %s/", setting.directory);
	if (setting.source)
		buffer_printf(out, " awaited at %s", setting.source);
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

/* " behind tcp 127.0.0.1:5432 and postgres in ProcSleep" */
static void phrase_behind(struct buffer *out, const struct critical_path *path,
			  const struct path_step *step)
{
	size_t index = 0;

	while (index < step->via_count && !is_telling_link(path, step, index))
		index++;
	if (index == step->via_count)
		return;
	buffer_printf(out, " behind %s", step->via[index]->detail->object->name);
	if (index + 1 == step->via_count)
		return;

	struct activity server = activity_blocked(step->via[index + 1]);
	if (activity_caller(&server))
		buffer_printf(out, " and %s in %s", server.comm, activity_caller(&server)->name);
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
		if (!cause->members.count)
			phrase_behind(out, path, cause->step);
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
	return buffer_check(out);
}
