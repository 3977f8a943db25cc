#include "analysis/division.h"

/* An episode goes on past this many segments of others, if they take a quarter of its time. */
#define MAX_INTERRUPTIONS 256

const char *const divider_names[DIVIDER_COUNT + 1] = { "command", "test", "phase", "object", NULL };

static const char *name_under(enum divider by, const struct path_step *step)
{
	switch (by) {
	case BY_COMMAND:
		return activity_label(&step->what);
	case BY_TEST:
		return step->what.test;
	case BY_PHASE:
		return step->what.phase;
	default:
		return path_step_object(step);
	}
}

static int compare_portions(const void *left, const void *right)
{
	const struct portion *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: strcmp(a->name ?: "", b->name ?: "");
}

struct error *division_make(const struct critical_path *path, enum divider by, struct division *out)
{
	AUTO_TABLE struct table portions = { 0 }, alike = { 0 };

	*out = (struct division){ 0 };
	TABLE_FOR_EACH(struct path_step, step, &path->steps) {
		const char *name = name_under(by, step);
		enum reason reason = step->what.reason;
		struct portion *portion =
			table_intern(&portions, &name, sizeof(name), sizeof(*portion), NULL);

		if (!portion)
			return error_no_memory();
		portion->name = name;
		portion->ns += step->ns;
		portion->running_ns += reason == REASON_CPU ? step->ns : 0;
		portion->runqueue_ns += reason == REASON_RUN_QUEUE ? step->ns : 0;

		const struct profile_frame *site =
			reason == REASON_CPU ? NULL : activity_site(&step->what);
		const uintptr_t key[] = { (uintptr_t)portion,
					  reason,
					  (uintptr_t)step->what.command,
					  (uintptr_t)site,
					  (uintptr_t)activity_caller(&step->what),
					  (uintptr_t)activity_object_name(&step->what) };
		uint64_t *alike_ns =
			table_intern(&alike, key, sizeof(key), sizeof(*alike_ns), NULL);

		if (!alike_ns)
			return error_no_memory();
		*alike_ns += step->ns;
		if (step->ns && *alike_ns > portion->largest_ns) {
			portion->largest = step;
			portion->largest_ns = *alike_ns;
		}
	}
	TABLE_FOR_EACH(struct portion, portion, &portions)
		if (portion->ns && !ARRAY_PUSH(out->list, *portion))
			return error_no_memory();
	ARRAY_SORT(out->list, compare_portions);
	return NULL;
}

const struct portion *division_largest(const struct division *division)
{
	ARRAY_FOR_EACH(portion, division->list)
		if (portion->name)
			return portion;
	return NULL;
}

/* The episode that begins with that segment. Gives the segment that follows it. */
static size_t read_episode(const struct critical_path *path, struct cause *const *cause_of,
			   size_t first, struct episode *out)
{
	const struct path_segment *segments = path->segments.items;
	uint64_t others_ns = 0, runqueue_ns = 0;
	size_t end = first;

	*out = (struct episode){ .at_ns = segments[first].begin_ns - path->begin_ns };
	for (size_t i = first; i < path->segments.count && i - end < MAX_INTERRUPTIONS; i++) {
		bool queued = reason_is_shared(segments[i].step->what.reason);

		/* Waiting for a CPU belongs to whatever then runs. */
		if (!out->cause || (!queued && reason_is_shared(out->cause->step->what.reason))) {
			out->cause = cause_of[i];
			out->cause_ns = 0;
		}
		runqueue_ns +=
			segments[i].step->what.reason == REASON_RUN_QUEUE ? segments[i].ns : 0;
		if (cause_of[i] == out->cause) {
			out->cause_ns += segments[i].ns;
			out->runqueue_ns = runqueue_ns;
			end = i + 1;
		} else if (!queued && (others_ns += segments[i].ns) > out->cause_ns / 4) {
			break;
		}
	}
	out->ns = segments[end - 1].begin_ns + segments[end - 1].ns - segments[first].begin_ns;
	return end;
}

/* Short episodes in a row are one, under the family or the cause that has most of it. */
static struct error *join(struct episode *sum, const struct episode *next, struct table *shares)
{
	const struct cause *cause = next->cause->family ?: next->cause;
	uint64_t *share = table_intern(shares, &cause, sizeof(cause), sizeof(*share), NULL);

	if (!share)
		return error_no_memory();
	*share += next->cause_ns;
	if (*share > sum->cause_ns) {
		sum->cause = cause;
		sum->cause_ns = *share;
	}
	sum->ns += next->ns;
	sum->runqueue_ns += next->runqueue_ns;
	return NULL;
}

/* What is still too short to tell goes to its neighbour. */
static void absorb_slight(struct episodes *episodes, uint64_t least_ns)
{
	size_t kept = 0;

	ARRAY_FOR_EACH(episode, episodes->list) {
		struct episode *last = kept ? &episodes->list.items[kept - 1] : NULL, sum;

		if (!last || (last->ns >= least_ns && episode->ns >= least_ns)) {
			episodes->list.items[kept++] = *episode;
			continue;
		}
		sum = last->ns >= episode->ns ? *last : *episode;
		sum.at_ns = last->at_ns;
		sum.ns = last->ns + episode->ns;
		sum.runqueue_ns = last->runqueue_ns + episode->runqueue_ns;
		*last = sum;
	}
	episodes->list.count = kept;
}

struct error *episodes_make(const struct critical_path *path, struct causes *causes,
			    uint64_t least_ns, struct episodes *out)
{
	AUTO_FREE struct cause **cause_of = calloc(path->segments.count + 1, sizeof(*cause_of));
	AUTO_TABLE struct table shares = { 0 };

	*out = (struct episodes){ 0 };
	if (!cause_of)
		return error_no_memory();
	for (size_t i = 0; i < path->segments.count; i++)
		if (!(cause_of[i] = causes_find(causes, &path->segments.items[i].step->what)))
			return error_no_memory();
	for (size_t i = 0; i < path->segments.count;) {
		struct episode episode;

		i = read_episode(path, cause_of, i, &episode);

		bool small = episode.ns < least_ns;
		if (!small || !out->list.count || !out->list.items[out->list.count - 1].mixed) {
			table_release(&shares);
			if (!ARRAY_PUSH(out->list, small ? (struct episode){ .at_ns = episode.at_ns,
									     .mixed = true }
							 : episode))
				return error_no_memory();
		}
		if (small)
			TRY(join(&out->list.items[out->list.count - 1], &episode, &shares));
	}
	absorb_slight(out, least_ns);
	return NULL;
}
