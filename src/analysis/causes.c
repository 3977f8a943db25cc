#include "analysis/causes.h"

#include "analysis/time_limits.h"
#include "profile/stable_name.h"

/* A cause is large from a fiftieth of the wall time on. */
#define LARGE_IN_WALL_TIME 50
#define FEW 4
/* Smaller steps are not searched for who else they kept waiting, which bounds the work. */
#define STEPS_IN_WALL_TIME 200

struct cause_key {
	uintptr_t reason, who, pool, place, line, object, test, phase, process;
};

/* Sums that only the making needs. */
struct tallies {
	struct table processes, threads, parts;
};

bool reason_is_shared(enum reason reason)
{
	return reason == REASON_RUN_QUEUE || reason == REASON_THROTTLED ||
	       reason == REASON_UNEXPLAINED;
}

const struct profile_stack *cause_stack(const struct cause *cause)
{
	const struct activity *what = &cause->step->what;

	return what->reason == REASON_CPU && cause->mostly ? cause->mostly->what.stack
							   : what->stack;
}

/* Without memory, each thread is a pool of its own. */
static const char *pool_of(struct causes *causes, const char *comm)
{
	const char **pool = table_intern(&causes->pools, &comm, sizeof(comm), sizeof(*pool), NULL);
	AUTO_BUFFER struct buffer name = { 0 };

	if (!pool || *pool)
		return pool ? *pool : comm;
	stable_thread_name(&name, comm);

	const void *entry =
		table_intern(&causes->pool_names, buffer_string(&name), name.size, 0, NULL);
	*pool = entry && !name.failed ? table_key(entry, NULL) : comm;
	return *pool;
}

/* Beneath the site, a runtime goes different ways to one and the same wait. */
static uintptr_t key_of_stack(const struct profile_stack *stack)
{
	uint64_t key = 0;

	if (stack->site->runtime)
		return (uintptr_t)stack;
	for (size_t i = 0; i < stack->user_depth; i++)
		if (!stack->frames[i]->runtime)
			key = (key + (uintptr_t)stack->frames[i]) * UINT64_C(0x9e3779b97f4a7c15);
	return (uintptr_t)key;
}

static struct cause_key key_of(struct causes *causes, const struct activity *what)
{
	const struct profile_frame *site = what->reason == REASON_CPU ? NULL : activity_site(what);
	struct cause_key key = {
		.reason = what->reason,
		.who = (uintptr_t)what->command,
		.object = (uintptr_t)activity_object_name(what),
		.test = (uintptr_t)what->test,
		.phase = (uintptr_t)what->phase,
	};

	if (causes->grain == CAUSES_BY_PROCESS) {
		key.pool = (uintptr_t)pool_of(causes, what->comm);
		key.process = what->thread->process->index;
		key.place = site			 ? key_of_stack(what->stack)
			    : what->reason == REASON_CPU ? 0
							 : (uintptr_t)what->stack;
		return key;
	}
	if (reason_is_shared(what->reason))
		return (struct cause_key){ .reason = what->reason, .object = key.object };
	if (what->reason != REASON_CPU || !what->command)
		key.pool = (uintptr_t)pool_of(causes, what->comm);
	site = activity_caller(what) ?: site;
	key.place = site ? (uintptr_t)site->name : 0;
	key.line = site ? site->line : 0;
	return key;
}

static struct cause_key family_key_of(struct causes *causes, const struct activity *what)
{
	struct cause_key key = key_of(causes, what);

	if (key.who)
		key.who = (uintptr_t)what->command->group;
	key.object = key.test = key.phase = 0;
	return key;
}

struct cause *causes_find(struct causes *causes, const struct activity *what)
{
	struct cause_key key = key_of(causes, what);
	struct cause *cause = table_find(&causes->table, &key, sizeof(key));

	if (cause || causes->grain != CAUSES_BY_SITE)
		return cause;
	key = family_key_of(causes, what);
	cause = table_find(&causes->families, &key, sizeof(key));
	return cause && cause->members.count > 1 ? cause : NULL;
}

/* Adds to the sum that a cause has under a key, and gives it; NULL where memory ran out. */
static uint64_t *tally(struct table *sums, const struct cause *cause, uint64_t key, uint64_t amount)
{
	const uint64_t both[] = { (uintptr_t)cause, key };
	uint64_t *sum = table_intern(sums, both, sizeof(both), sizeof(*sum), NULL);

	if (sum)
		*sum += amount;
	return sum;
}

static struct error *add_step(struct causes *causes, struct cause *cause,
			      const struct path_step *step, struct tallies *tallies)
{
	const struct activity *what = &step->what;
	const struct profile_frame *site = activity_site(what);
	bool running = what->reason == REASON_CPU;
	uint64_t part_ns = running ? step->sampled_ns : step->ns;
	const char *part_name = !running ? activity_label(what) : site ? site->name : NULL;
	const uint64_t *process =
		tally(&tallies->processes, cause, what->thread->process->index, 1);
	const uint64_t *thread = tally(&tallies->threads, cause, what->thread->index, 1);
	const uint64_t *part = tally(&tallies->parts, cause, (uintptr_t)part_name, part_ns);

	if (!process || !thread || !part)
		return error_no_memory();
	cause->ns += step->ns;
	cause->count += step->count;
	cause->estimated_ns += step->estimated_ns;
	cause->variance += step->variance;
	cause->processes += *process == 1;
	cause->threads += *thread == 1;
	if (!cause->step || step->longest_ns > cause->step->longest_ns) {
		cause->step = step;
		cause->pool = pool_of(causes, what->comm);
	}
	cause->mostly_of_ns += part_ns;
	if (part_name && *part > cause->mostly_ns) {
		cause->mostly = step;
		cause->mostly_ns = *part;
	}
	return NULL;
}

static int compare_causes(const void *left, const void *right)
{
	const struct cause *a = *(struct cause *const *)left, *b = *(struct cause *const *)right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->step->longest_at_ns, b->step->longest_at_ns);
}

static struct cause *family_of(struct causes *causes, const struct cause *cause)
{
	struct cause_key key = family_key_of(causes, &cause->step->what);

	return table_intern(&causes->families, &key, sizeof(key), sizeof(*cause), NULL);
}

/* A few large members are each a cause of their own. Of many, only those far above the rest are. */
static void release_outstanding(const struct critical_path *path, struct cause *family)
{
	struct cause **members = family->members.items;
	size_t count = family->members.count, large = 0, outstanding = 0;

	ARRAY_SORT(family->members, compare_causes);
	while (large < count && members[large]->ns >= path->wall_ns / LARGE_IN_WALL_TIME)
		large++;
	while (outstanding < MIN(large, FEW) &&
	       (large <= FEW || members[outstanding]->ns / 2 > members[large / 2]->ns))
		outstanding++;
	if (outstanding + 1 == count)
		outstanding++;
	for (size_t i = 0; i < count; i++) {
		if (i < outstanding)
			members[i]->family = NULL;
		else
			members[i - outstanding] = members[i];
	}
	family->members.count -= outstanding;
}

static struct error *gather_families(const struct critical_path *path, struct causes *causes,
				     struct tallies *tallies)
{
	TABLE_FOR_EACH(struct cause, cause, &causes->table) {
		if (!cause->ns)
			continue;
		cause->family = family_of(causes, cause);
		if (!cause->family || !ARRAY_PUSH(cause->family->members, cause))
			return error_no_memory();
	}
	TABLE_FOR_EACH(struct cause, family, &causes->families)
		release_outstanding(path, family);
	TABLE_FOR_EACH(struct path_step, step, &path->steps) {
		const struct cause *cause = causes_find(causes, &step->what);

		if (cause && cause->family)
			TRY(add_step(causes, cause->family, step, tallies));
	}
	TABLE_FOR_EACH(struct cause, family, &causes->families)
		if (family->ns && !ARRAY_PUSH(causes->list, family))
			return error_no_memory();
	return NULL;
}

static struct error *list_segments(const struct critical_path *path, struct causes *causes)
{
	ARRAY_FOR_EACH(segment, path->segments) {
		const struct path_step *step = segment->step;
		struct cause *cause = table_intern(&causes->table, &segment, sizeof(segment),
						   sizeof(*cause), NULL);

		if (!cause || !ARRAY_PUSH(causes->list, cause))
			return error_no_memory();
		*cause = (struct cause){
			.step = step,
			.ns = segment->ns,
			.count = 1,
			.estimated_ns = share_of(step->estimated_ns, segment->ns, step->ns),
			.variance = step->variance * (double)segment->ns / (double)step->ns,
			.at_ns = segment->begin_ns - path->begin_ns,
			.processes = 1,
			.threads = 1,
			.pool = step->what.comm,
		};
	}
	return NULL;
}

static void tallies_release(struct tallies *tallies)
{
	table_release(&tallies->processes);
	table_release(&tallies->threads);
	table_release(&tallies->parts);
}

struct error *causes_make(const struct critical_path *path, enum cause_grain grain,
			  struct causes *out)
{
	__attribute__((cleanup(tallies_release))) struct tallies tallies = { 0 };

	*out = (struct causes){ .grain = grain };
	if (grain == CAUSES_IN_ORDER)
		return list_segments(path, out);
	TABLE_FOR_EACH(struct path_step, step, &path->steps) {
		struct cause_key key = key_of(out, &step->what);
		struct cause *cause =
			table_intern(&out->table, &key, sizeof(key), sizeof(*cause), NULL);

		if (!cause)
			return error_no_memory();
		TRY(add_step(out, cause, step, &tallies));
	}
	if (grain == CAUSES_BY_SITE)
		TRY(gather_families(path, out, &tallies));
	TABLE_FOR_EACH(struct cause, cause, &out->table)
		if (cause->ns && !cause->family && !ARRAY_PUSH(out->list, cause))
			return error_no_memory();
	ARRAY_SORT(out->list, compare_causes);
	return NULL;
}

void causes_release(struct causes *causes)
{
	TABLE_FOR_EACH(struct cause, family, &causes->families)
		free(family->members.items);
	free(causes->list.items);
	table_release(&causes->table);
	table_release(&causes->families);
	table_release(&causes->pools);
	table_release(&causes->pool_names);
}

static bool waits_for_lock(const struct profile_span *span)
{
	return span->wait->reason == REASON_FUTEX || span_is_lock_wait(span);
}

const struct profile_span *step_kept_waiting(const struct critical_path *path,
					     const struct path_step *step)
{
	uint64_t middle_ns = path->begin_ns + step->longest_at_ns + step->longest_ns / 2;
	const struct profile_span *best = NULL;

	if (step->longest_ns <= path->wall_ns / STEPS_IN_WALL_TIME)
		return NULL;
	ARRAY_FOR_EACH(thread, path->profile->threads) {
		const struct profile_span *span =
			lane_wait_at(lane_of(&path->graph, *thread), middle_ns);

		if (!span || span->waker != step->what.thread || span->woken_ns < middle_ns ||
		    span_looks_idle(span) || span_awaits_exit(span) ||
		    (span->wait->reason == REASON_FUTEX && span_ended_by_exit(span)) ||
		    span->wait->reason == REASON_SLEEP)
			continue;
		if (!best || waits_for_lock(span) > waits_for_lock(best) ||
		    (waits_for_lock(span) == waits_for_lock(best) &&
		     span->woken_ns < best->woken_ns))
			best = span;
	}
	return best;
}

const struct profile_span *cause_time_limit_suspect(const struct critical_path *path,
						    const struct cause *cause)
{
	const struct path_step *step = cause->step;
	const struct profile_span *stuck = step->span && step->longest_ns > cause->ns / 2
						   ? time_limit_suspect(&path->graph, step->span)
						   : NULL;

	/* That one was waiting for the timer's thread, and not the other way round. */
	return stuck && path_role_of(path, stuck) == PATH_THROUGH &&
			       stuck->waker == step->what.thread &&
			       !time_limit_may_be_alarm(step->span, stuck)
		       ? NULL
		       : stuck;
}
