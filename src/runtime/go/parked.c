#include "runtime/go/parked.h"

#include "base/text.h"
#include "perfdata/goroutines.h"

#define MAX_INLINED 16
#define MAX_GROUPS 32
#define MAX_NAME_LENGTH 300

/* A goroutine's functions, leaf first, with those that were inlined. */
struct functions {
	const struct parked_view *view;
	const struct goroutine *goroutine;
	size_t next_frame, next_inlined, inlined_count;
	struct source_frame inlined[MAX_INLINED];
};

static bool next_function(struct functions *all, struct source_frame *out)
{
	const struct parked_view *view = all->view;

	while (all->next_inlined == all->inlined_count) {
		if (all->next_frame == all->goroutine->depth)
			return false;

		uint64_t pc = view->goroutines->frames
				      .items[all->goroutine->first_frame + all->next_frame++];
		all->inlined_count = go_table_frames(view->table, pc - view->bias - 1, all->inlined,
						     MAX_INLINED);
		all->next_inlined = 0;
	}
	*out = all->inlined[all->next_inlined++];
	return true;
}

/* NULL where it waits in the testing package itself: for a subtest, or for its turn. */
static const char *running_test_of(const struct parked_view *view,
				   const struct goroutine *goroutine)
{
	struct functions all = { .view = view, .goroutine = goroutine };
	const char *callee = NULL;

	for (struct source_frame frame; next_function(&all, &frame);) {
		if (!callee && starts_with(frame.function, "testing."))
			return NULL;
		if (strcmp(frame.function, "testing.tRunner") == 0)
			return callee;
		if (callee || !starts_with(frame.function, "runtime."))
			callee = frame.function;
	}
	return NULL;
}

const struct goroutine *parked_find_test(const struct parked_view *view, const char **function)
{
	const struct goroutine *found = NULL;

	ARRAY_FOR_EACH(goroutine, view->goroutines->parked) {
		const char *test = goroutine->is_test ? running_test_of(view, goroutine) : NULL;

		if (!goroutine->is_whole && !goroutine->is_test) /* it may be one */
			return NULL;
		if (!test || strlen(test) > MAX_NAME_LENGTH)
			continue;
		if (found)
			return NULL;
		found = goroutine;
		*function = test;
	}
	return found;
}

/* False for the runtime's own goroutines, and for those that wait for tests. */
static bool describe(const struct parked_view *view, const struct goroutine *goroutine,
		     struct parked_group *out)
{
	struct functions all = { .view = view, .goroutine = goroutine };
	const char *call = "";

	for (struct source_frame frame; next_function(&all, &frame); call = frame.function) {
		if (frame.standard)
			continue;
		*out = (struct parked_group){ 1, frame.line, call, frame.function,
					      frame.file ?: "" };
		return strcmp(call, "testing.(*M).Run") != 0 &&
		       strlen(call) + strlen(out->function) + strlen(out->file) <=
			       3 * MAX_NAME_LENGTH;
	}
	return false;
}

void parked_list(const struct parked_view *view, struct buffer *section)
{
	struct parked_group groups[MAX_GROUPS], group;
	size_t count = 0;

	ARRAY_FOR_EACH(goroutine, view->goroutines->parked) {
		size_t at = 0;

		if (!describe(view, goroutine, &group))
			continue;
		while (at < count && (groups[at].line != group.line ||
				      strcmp(groups[at].function, group.function) != 0))
			at++;
		if (at < count)
			groups[at].count++;
		else if (count < MAX_GROUPS)
			groups[count++] = group;
	}
	for (size_t i = 0; i < count; i++)
		parked_group_append(section, &groups[i]);
}
