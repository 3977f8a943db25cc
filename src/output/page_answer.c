#include "output/page_answer.h"

#include "base/text.h"
#include "output/change_phrase.h"
#include "output/page_data.h"
#include "output/whole_path.h"
#include "output/why_phrase.h"
#include "output/why_view.h"

/* The rest of the path is one more step. */
#define MAX_STEPS 100
#define EPISODES_IN_WALL_TIME 150
#define CALLERS 2

struct answer {
	struct view view;
	struct page_words *words;
	struct explanation why;
	struct table places; /* from a cause, or a step of the path, to its number */
	struct buffer phrase;
};

static void answer_release(struct answer *answer)
{
	explanation_release(&answer->why);
	table_release(&answer->places);
	buffer_release(&answer->phrase);
}

static struct error *set_place(struct answer *answer, const void *item, size_t number)
{
	size_t *place = table_intern(&answer->places, &item, sizeof(item), sizeof(*place), NULL);

	if (!place)
		return error_no_memory();
	*place = number;
	return NULL;
}

static size_t place_of(const struct answer *answer, const void *item)
{
	const size_t *place = table_find(&answer->places, &item, sizeof(item));

	return place ? *place : MAX_STEPS;
}

static size_t step_number(const struct answer *answer, const struct cause *cause)
{
	return place_of(answer, cause && cause->family ? cause->family : cause);
}

static void put_text(struct json *json, const char *kind, const char *text, const char *duration)
{
	json_array(json, NULL);
	json_string(json, NULL, kind);
	json_string(json, NULL, text);
	json_string(json, NULL, duration ?: "");
	json_array_end(json);
}

static void put_line(struct view *view, const struct view_line *line)
{
	static const char *const kinds[] = { [VIEW_HEADLINE] = "headline",
					     [VIEW_ROW] = "row",
					     [VIEW_DETAIL] = "detail",
					     [VIEW_NOTE] = "note",
					     [VIEW_ITEM] = "item" };

	put_text(container_of(view, struct answer, view)->words->json, kinds[line->kind],
		 line->text, line->duration);
}

static void put_chain(struct answer *answer, const struct path_step *step)
{
	struct json *json = answer->words->json;

	json_array(json, "chain");
	for (size_t i = 0; i < step->via_count; i++) {
		json_array(json, NULL);
		phrase_link(&answer->phrase, step->via[i], CALLERS);
		page_put_phrase(answer->words, &answer->phrase);
		json_number(json, NULL, step->via[i]->thread->index);
		json_number(json, NULL, step->via[i]->end_ns);
		json_array_end(json);
	}
	json_array_end(json);
}

/* For a block of the bar, which has room for one name. */
static const char *short_name(const struct cause *cause)
{
	const struct activity *what = &cause->step->what;
	const struct profile_frame *site = activity_site(what);

	if (reason_is_shared(what->reason))
		return reason_name(what->reason);
	if (what->test && !cause->members.count) {
		const char *own = what->test + strlen(what->test);

		while (own > what->test && !strchr(".:", own[-1]))
			own--;
		return *own ? own : what->test;
	}
	if (cause->members.count && what->command)
		return what->command->group;
	return site && site->named && !site->runtime ? site->name : activity_label(what);
}

static void put_step(struct answer *answer, const struct cause *cause)
{
	const struct activity *what = &cause->step->what;
	struct json *json = answer->words->json;

	json_object(json, NULL);
	json_string(json, "short", short_name(cause));
	json_number(json, "thread", what->thread->index);
	if (cause->saves.known)
		phrase_saving(&answer->phrase, answer->why.path, &cause->saves);
	json_string(json, "saves", buffer_string(&answer->phrase));
	buffer_clear(&answer->phrase);
	/* Many commands share such a step, and each has a chain of its own. */
	if (!reason_is_shared(what->reason))
		put_chain(answer, cause->step);
	json_object_end(json);
}

/* The path's own steps take the form of waits, so that the flame graph can show them. */
static struct profile_wait step_as_wait(const struct path_step *step, uint64_t ns,
					struct object_share *share)
{
	const struct activity *what = &step->what;
	bool queued = !reason_has_place(what->reason);

	*share = (struct object_share){ .object = what->object, .ns = ns };
	return (struct profile_wait){
		.comm = what->comm,
		.command = what->command,
		.test = what->test,
		.phase = what->phase,
		.call = what->call,
		.state = queued	      ? WAIT_PREEMPTED
			 : step->span ? step->span->wait->state
				      : WAIT_SLEEP,
		.reason = what->reason,
		.stack = what->stack,
		.ns = ns,
		.runqueue_ns = queued ? ns : 0,
		.count = step->count,
		.longest_ns = step->longest_ns,
		.objects = { share, what->object != NULL, 0 },
	};
}

static struct error *put_parts(struct answer *answer)
{
	size_t count = 0;

	json_array(answer->words->json, "parts");
	TABLE_FOR_EACH(struct path_step, step, &answer->why.path->steps) {
		struct object_share share;
		struct profile_wait wait = step_as_wait(step, step->ns, &share);

		if (!step->ns)
			continue;
		TRY(set_place(answer, step, count++));
		page_data_put_wait(
			answer->words, &wait,
			step_number(answer, causes_find(&answer->why.causes, &step->what)), NULL);
	}
	json_array_end(answer->words->json);
	return NULL;
}

static struct error *put_course(struct answer *answer)
{
	const struct critical_path *path = answer->why.path;
	struct json *json = answer->words->json;
	struct episodes episodes = { 0 };
	struct error *err = episodes_make(path, &answer->why.causes,
					  path->wall_ns / EPISODES_IN_WALL_TIME, &episodes);

	json_array(json, "episodes");
	ARRAY_FOR_EACH(episode, episodes.list) {
		json_array(json, NULL);
		json_number(json, NULL,
			    episode->mixed ? MAX_STEPS : step_number(answer, episode->cause));
		json_number(json, NULL, episode->ns);
		json_number(json, NULL, episode->runqueue_ns);
		phrase_episode(&answer->phrase, path, episode);
		page_put_phrase(answer->words, &answer->phrase);
		json_array_end(json);
	}
	json_array_end(json);
	free(episodes.list.items);

	json_array(json, "segments");
	ARRAY_FOR_EACH(segment, path->segments) {
		if (!segment->ns)
			continue;
		json_number(json, NULL, place_of(answer, segment->step));
		json_number(json, NULL, segment->step->what.thread->index);
		json_number(json, NULL, segment->ns);
	}
	json_array_end(json);
	return err;
}

static struct error *put_answer(struct page_words *words, const struct critical_path *path)
{
	__attribute__((cleanup(answer_release))) struct answer answer = {
		.view = { put_line, .rows = MAX_STEPS }, .words = words
	};
	const struct causes *causes = &answer.why.causes;
	struct json *json = words->json;

	TRY(explanation_make(path, &(struct question){ 0 }, &answer.why));
	json_object(json, "answer");
	json_number(json, "begin", path->from_ns);
	json_number(json, "wall", path->wall_ns);
	json_array(json, "lines");
	TRY(why_view_tell(&answer.why, &answer.view));
	json_array_end(json);
	json_array(json, "steps");
	for (size_t i = 0; i < MIN(causes->list.count, MAX_STEPS); i++) {
		TRY(set_place(&answer, causes->list.items[i], i));
		put_step(&answer, causes->list.items[i]);
	}
	json_array_end(json);
	TRY(put_parts(&answer));
	TRY(put_course(&answer));
	json_object_end(json);
	return NULL;
}

struct error *page_answer_put(struct page_words *words, const struct profile *profile)
{
	AUTO_CRITICAL_PATH struct critical_path path = { 0 };
	AUTO(error_free) struct error *none = whole_path_find(profile, &path);
	AUTO_BUFFER struct buffer reason = { 0 };

	if (!none)
		return put_answer(words, &path);
	text_append_printable(&reason, none->message);
	json_string(words->json, "noAnswer", buffer_string(&reason));
	return buffer_check(&reason);
}

static void put_changed_parts(struct page_words *words, const struct comparison *diff, bool after)
{
	const struct path_change *change = &diff->path;

	json_array(words->json, "parts");
	for (size_t i = 0; i < change->steps.count; i++) {
		const struct step_change *both = change->steps.items[i];
		const struct path_step *step = after ? both->after : both->before;
		struct object_share share;

		if (!step)
			continue;

		struct profile_wait wait =
			step_as_wait(step, after ? both->after_ns : both->before_ns, &share);
		wait.stack = NULL; /* one example says nothing of the step's other parts */
		page_data_put_wait(words, &wait, i, diff);
	}
	json_array_end(words->json);
}

struct error *page_answer_put_change(struct page_words *words, const struct comparison *diff,
				     bool after)
{
	const struct path_change *change = &diff->path;
	AUTO_BUFFER struct buffer phrase = { 0 };
	struct json *json = words->json;

	if (!change->known) {
		json_string(json, "noAnswer", "that takes two recordings of whole commands");
		return NULL;
	}
	json_object(json, "answer");
	json_number(json, "wall", after ? change->after_ns : change->before_ns);
	json_array(json, "lines");
	phrase_path_change(&phrase, change);
	put_text(json, "headline", buffer_string(&phrase), NULL);
	ARRAY_FOR_EACH(step, change->steps) {
		phrase.size = 0;
		phrase_step_change(&phrase, *step);
		put_text(json, "row", buffer_string(&phrase), NULL);
	}
	json_array_end(json);
	put_changed_parts(words, diff, after);
	json_object_end(json);
	return buffer_check(&phrase);
}
