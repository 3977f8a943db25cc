#include "analysis/causes.h"

bool reason_is_shared(enum reason reason)
{
	return reason == REASON_RUN_QUEUE || reason == REASON_THROTTLED ||
	       reason == REASON_UNEXPLAINED;
}

static const char *site_name(const struct path_step *step)
{
	return step->stack && step->stack->site ? step->stack->site->name : NULL;
}

static struct cause *cause_for(struct causes *causes, enum cause_grain grain,
			       const struct path_step *step)
{
	bool running = step->reason == REASON_CPU, added;
	uint64_t key[] = { (uintptr_t)step->comm, step->reason, 0, 0 };

	if (grain == CAUSES_BY_PROCESS) {
		key[2] = step->thread->pid;
		key[3] = running ? 0 : (uintptr_t)step->stack;
	} else if (reason_is_shared(step->reason)) {
		key[0] = 0;
	} else if (!running) {
		key[3] = (uintptr_t)site_name(step);
	}

	struct cause *cause =
		table_intern(&causes->table, key, sizeof(key), sizeof(*cause), &added);
	if (cause && added)
		*cause = (struct cause){ .step = step };
	return cause;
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

static struct error *add_step(struct cause *cause, const struct path_step *step, struct table *pids,
			      struct table *parts)
{
	bool running = step->reason == REASON_CPU;
	uint64_t part_ns = running ? step->sampled_ns : step->ns;
	const char *part_name = running ? site_name(step) : step->comm;
	const uint64_t *steps = tally(pids, cause, step->thread->pid, 1);
	const uint64_t *part = tally(parts, cause, (uintptr_t)part_name, part_ns);

	if (!steps || !part)
		return error_no_memory();
	cause->ns += step->ns;
	cause->count += step->count;
	cause->processes += *steps == 1;
	if (step->longest_ns > cause->step->longest_ns)
		cause->step = step;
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

struct error *causes_make(const struct critical_path *path, enum cause_grain grain,
			  struct causes *out)
{
	AUTO_TABLE struct table pids = { 0 }, parts = { 0 };

	*out = (struct causes){ 0 };
	TABLE_FOR_EACH(struct path_step, step, &path->steps) {
		struct cause *cause = cause_for(out, grain, step);

		if (!cause)
			return error_no_memory();
		TRY(add_step(cause, step, &pids, &parts));
	}
	TABLE_FOR_EACH(struct cause, cause, &out->table)
		if (cause->ns && !ARRAY_PUSH(out->list, cause))
			return error_no_memory();
	ARRAY_SORT(out->list, compare_causes);
	return NULL;
}

void causes_release(struct causes *causes)
{
	free(causes->list.items);
	table_release(&causes->table);
}
