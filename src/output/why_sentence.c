/* The first line: the few things that a person would change first. */
#include "output/why.h"
#include "output/why_phrase.h"

/* More are named only if each is an eighth of the wall time. */
#define SENTENCE_CAUSES 3

/* The first wait on the way to the step that is for a lock, or for a server outside the job. */
static const struct profile_span *telling_link(const struct critical_path *path,
					       const struct path_step *step)
{
	for (size_t i = 0; i < step->via_count; i++) {
		const struct profile_span *link = step->via[i];
		const struct profile_thread *next =
			i + 1 < step->via_count ? step->via[i + 1]->thread : step->what.thread;
		struct activity what = activity_blocked(link);
		const struct profile_object *object =
			activity_object_name(&what) ? what.object : NULL;

		if (object && object != step->what.object &&
		    (object->outgoing || link->wait->reason == REASON_FILE_LOCK ||
		     (object->kind == OBJECT_LOCK && span_is_lock_wait(link)) ||
		     (object->kind == OBJECT_SOCKET &&
		      !node_of(&path->graph, next->process)->of_root)))
			return link;
	}
	return NULL;
}

static void phrase_causes(struct buffer *out, const struct critical_path *path,
			  const struct causes *causes)
{
	uint64_t rest_ns = path->wall_ns, slight_ns = path->wall_ns / 50;

	for (size_t i = 0; i < causes->list.count; i++) {
		const struct cause *cause = causes->list.items[i];
		const struct profile_span *link = telling_link(path, cause->step);
		const char *directory = path_step_directory(path, cause->step);

		if (i && cause->ns < (i < SENTENCE_CAUSES ? slight_ns : path->wall_ns / 8 + 1))
			break;
		buffer_printf(out, "%s %s ", i ? "," : ":", cause_duration_text(cause).text);
		phrase_cause(out, path, cause);
		if (cause->processes == 1 && !reason_is_shared(cause->step->what.reason) &&
		    directory && *directory != '/')
			buffer_printf(out, " in %s/", directory);
		if (link && !reason_is_shared(cause->step->what.reason) && !cause->members.count)
			buffer_printf(out, " behind %s", link->detail->object->name);
		rest_ns -= cause->ns;
	}
	if (rest_ns > slight_ns)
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
