#include "profile/filter.h"

#include "base/text.h"
#include "base/units.h"
#include "profile/matcher.h"

#define KERNEL_COMM_LENGTH (COMM_SIZE - 1)

enum pattern {
	PATTERN_MATCH,
	PATTERN_EXCLUDE,
	PATTERN_IDLE,
	PATTERN_COUNT,
};

struct filter {
	struct table comms, pids, tids;
	unsigned states; /* 0: all */
	struct time_window window;
	struct matcher patterns[PATTERN_COUNT];
	uint32_t ids[PATTERN_COUNT]; /* a pattern that is a number also names that thread */
	bool has_conditions;	     /* other than --time */
};

static struct error *add_comm(struct table *set, const char *item)
{
	AUTO_BUFFER struct buffer name = { 0 };
	char kept[COMM_SIZE] = { 0 };

	/* Both as reports show it, and as the kernel shortens a program's name. */
	memcpy(kept, item, strnlen(item, KERNEL_COMM_LENGTH));
	text_append_printable(&name, kept);
	TRY(buffer_check(&name));
	return table_intern(set, item, strlen(item), 0, NULL) &&
			       table_intern(set, name.data, name.size, 0, NULL)
		       ? NULL
		       : error_no_memory();
}

static struct error *add_id(struct table *set, const char *item)
{
	uint64_t number;
	TRY(number_parse(item, 0, INT32_MAX, &number));

	uint32_t id = (uint32_t)number;
	return table_intern(set, &id, sizeof(id), 0, NULL) ? NULL : error_no_memory();
}

static struct error *parse_list(const char *option, const char *list, const char *separators,
				struct error *(*add)(struct table *, const char *),
				struct table *set)
{
	if (!list)
		return NULL;

	AUTO_FREE char *copy = strdup(list);
	if (!copy)
		return error_no_memory();
	for (char *rest = copy; rest;) {
		char *item = text_trim(strsep(&rest, separators));
		struct error *err = *item ? add(set, item) : NULL;

		if (err)
			return error_wrap(err, "%s", option);
	}
	return table_count(set) ? NULL : error_new("%s: the list is empty", option);
}

static struct error *parse_window(const char *text, struct time_window *window)
{
	AUTO_FREE char *copy = strdup(text);
	char *to = copy;

	if (!copy)
		return error_no_memory();

	const char *from = text_trim(strsep(&to, ","));
	if (!to)
		return error_new("'%s' is not a range; write FROM,TO as in 1.5s,3s or 1.5s, or ,3s",
				 text);
	if (*from)
		TRY(duration_parse(from, NS_PER_S, &window->from_ns));
	if (*text_trim(to))
		TRY(duration_parse(to, NS_PER_S, &window->to_ns));
	if (window->from_ns >= window->to_ns)
		return error_new("'%s' ends before it begins", text);
	return NULL;
}

static struct error *compile(struct filter *filter, enum pattern pattern, const char *option,
			     const char *text)
{
	if (!text)
		return NULL;

	struct error *err = matcher_start(&filter->patterns[pattern], text);
	if (err)
		return error_wrap(err, "%s", option);
	if (strlen(text) < 10 && !text[strspn(text, "0123456789")])
		filter->ids[pattern] = (uint32_t)strtoul(text, NULL, 10);
	return NULL;
}

struct error *filter_new(const struct profile_filter *typed, struct filter **out)
{
	AUTO(filter_free) struct filter *filter = calloc(1, sizeof(*filter));
	struct error *err;

	if (!filter)
		return error_no_memory();
	filter->window.to_ns = UINT64_MAX;
	TRY(parse_list("--comm", typed->comms, ",", add_comm, &filter->comms));
	TRY(parse_list("--pid", typed->pids, ", \n", add_id, &filter->pids));
	TRY(parse_list("--tid", typed->tids, ", \n", add_id, &filter->tids));
	err = typed->states ? wait_states_parse(typed->states, &filter->states) : NULL;
	if (err)
		return error_wrap(err, "--state");
	err = typed->time ? parse_window(typed->time, &filter->window) : NULL;
	if (err)
		return error_wrap(err, "--time");
	TRY(compile(filter, PATTERN_MATCH, "--match", typed->match));
	TRY(compile(filter, PATTERN_EXCLUDE, "--exclude", typed->exclude));
	TRY(compile(filter, PATTERN_IDLE, "--idle", typed->idle));
	filter->has_conditions = typed->comms || typed->pids || typed->tids || typed->states ||
				 typed->match || typed->exclude;
	*out = TAKE(filter);
	return NULL;
}

void filter_free(struct filter *filter)
{
	if (!filter)
		return;
	for (unsigned i = 0; i < PATTERN_COUNT; i++)
		matcher_release(&filter->patterns[i]);
	table_release(&filter->comms);
	table_release(&filter->pids);
	table_release(&filter->tids);
	free(filter);
}

bool filter_is_selective(const struct filter *filter)
{
	return filter->has_conditions || filter->window.from_ns ||
	       filter->window.to_ns != UINT64_MAX;
}

struct time_window filter_window(const struct filter *filter)
{
	return filter->window;
}

static bool allows(const struct table *set, const void *key, size_t size)
{
	return !table_count(set) || table_find(set, key, size);
}

bool filter_keeps_thread(const struct filter *filter, const struct profile_thread *thread,
			 const char *comm)
{
	return !filter->has_conditions ||
	       (allows(&filter->pids, &thread->pid, sizeof(thread->pid)) &&
		allows(&filter->tids, &thread->tid, sizeof(thread->tid)) &&
		allows(&filter->comms, comm, strlen(comm)));
}

static bool hits(struct filter *filter, enum pattern pattern, const struct activity *what)
{
	uint32_t id = filter->ids[pattern];

	return filter->patterns[pattern].compiled &&
	       ((id && id == what->thread->tid) ||
		matches_activity(&filter->patterns[pattern], what));
}

struct verdict filter_judge(struct filter *filter, const struct activity *what,
			    enum wait_state state)
{
	bool running = what->reason == REASON_CPU;

	return (struct verdict){
		.keep = filter_keeps_thread(filter, what->thread, what->comm) &&
			(!filter->states || (!running && filter->states & 1U << state)) &&
			(!filter->patterns[PATTERN_MATCH].compiled ||
			 hits(filter, PATTERN_MATCH, what)) &&
			!hits(filter, PATTERN_EXCLUDE, what),
		.idle = !running && hits(filter, PATTERN_IDLE, what),
	};
}

struct verdict filter_judge_span(struct filter *filter, const struct profile_span *span)
{
	if (!filter->has_conditions && !filter->patterns[PATTERN_IDLE].compiled)
		return (struct verdict){ .keep = true };

	const struct activity what = activity_of_span(span);
	return filter_judge(filter, &what, span->wait->state);
}
