#include "analysis/locks.h"

#include "analysis/wait_graph.h"

#define LEAST_HANDOVERS 8

struct futex_wakes {
	size_t all, by_waiters;
};

static bool is_unmarked_futex(const struct profile_span *span)
{
	const struct profile_object *object = span->detail->object;

	return object && object->kind == OBJECT_LOCK && span_is_futex_wait(span) &&
	       !span_is_lock_wait(span) && !span_looks_idle(span);
}

struct futex_key {
	uintptr_t process, name, thread;
};

#define FUTEX_SIZE offsetof(struct futex_key, thread)

static struct futex_key key_of(const struct profile_span *span, const struct profile_thread *thread)
{
	return (struct futex_key){ span->thread->process->index,
				   (uintptr_t)span->detail->object->name, thread->index };
}

static struct error *count_wakes(const struct profile *profile, struct lock_index *index)
{
	AUTO_TABLE struct table waiters = { 0 };
	struct futex_key key;

	ARRAY_FOR_EACH(span, profile->spans) {
		if (!is_unmarked_futex(span))
			continue;
		key = key_of(span, span->thread);
		if (!table_intern(&waiters, &key, sizeof(key), 0, NULL))
			return error_no_memory();
	}
	ARRAY_FOR_EACH(span, profile->spans) {
		if (!span->waker || !is_unmarked_futex(span))
			continue;
		key = key_of(span, span->waker);

		struct futex_wakes *wakes =
			table_intern(&index->futexes, &key, FUTEX_SIZE, sizeof(*wakes), NULL);
		if (!wakes)
			return error_no_memory();
		wakes->all++;
		wakes->by_waiters += !!table_find(&waiters, &key, sizeof(key));
	}
	return NULL;
}

bool lock_index_has(const struct lock_index *index, const struct profile_span *span)
{
	if (!is_unmarked_futex(span))
		return span_is_lock_wait(span);

	struct futex_key key = key_of(span, span->thread);
	const struct futex_wakes *wakes = table_find(&index->futexes, &key, FUTEX_SIZE);
	return wakes && wakes->all >= LEAST_HANDOVERS && wakes->by_waiters >= wakes->all / 5 * 4;
}

/* A lock file is the same for every process. Without objects, each place has a lock of its own. */
static int compare_locks(const struct profile_span *a, const struct profile_span *b)
{
	const struct profile_span *both[] = { a, b };
	uintptr_t owners[2], names[2];

	for (int i = 0; i < 2; i++) {
		const struct profile_object *object = both[i]->detail->object;

		owners[i] = both[i]->wait->reason == REASON_FUTEX
				    ? both[i]->thread->process->index + 1
				    : 0;
		names[i] = object ? (uintptr_t)object->name : (uintptr_t)both[i]->wait->stack;
	}
	return COMPARE(owners[0], owners[1]) ?: COMPARE(names[0], names[1]);
}

bool spans_share_lock(const struct profile_span *a, const struct profile_span *b)
{
	return a->wait->reason == b->wait->reason && !compare_locks(a, b);
}

static int compare_handovers(const void *left, const void *right)
{
	const struct profile_span *a = *(const struct profile_span *const *)left;
	const struct profile_span *b = *(const struct profile_span *const *)right;

	return compare_locks(a, b) ?: COMPARE(a->woken_ns, b->woken_ns) ?: COMPARE(a, b);
}

static double *place_of(const struct table *places, const struct profile_span *span)
{
	const uintptr_t key[] = { span->thread->process->index, (uintptr_t)span->wait->stack };

	return table_find(places, key, sizeof(key));
}

static struct error *sum_places(const struct profile *profile, struct lock_index *index)
{
	for (size_t i = 0; i < index->handovers.count; i++) {
		const struct profile_span *span = index->handovers.items[i];
		const size_t *process = &span->thread->process->index;
		size_t *count = table_intern(&index->counts, process, sizeof(*process),
					     sizeof(*count), NULL);

		if (!count)
			return error_no_memory();
		*count += !i || compare_locks(span, index->handovers.items[i - 1]);
	}
	ARRAY_FOR_EACH(span, profile->spans) {
		const uintptr_t key[] = { span->thread->process->index,
					  (uintptr_t)span->wait->stack };

		if (!span_is_blocked(span) || span->waker)
			continue;

		double *ns = table_intern(&index->places, key, sizeof(key), sizeof(*ns), NULL);
		if (!ns)
			return error_no_memory();
		*ns += (double)span->weight_ns * (double)span_blocked_ns(span) /
		       (double)MAX(span->end_ns - span->begin_ns, 1);
	}
	return NULL;
}

struct error *lock_index_build(const struct profile *profile, struct lock_index *out)
{
	TRY(count_wakes(profile, out));
	ARRAY_FOR_EACH(span, profile->spans) {
		/* The kernel's locks have no names, and many are for readers. */
		if (!span->waker || !span_is_blocked(span) || !lock_index_has(out, span) ||
		    span->wait->reason == REASON_KERNEL_LOCK)
			continue;
		if (!ARRAY_PUSH(out->handovers, span))
			return error_no_memory();
	}
	ARRAY_SORT(out->handovers, compare_handovers);
	return out->handovers.count ? sum_places(profile, out) : NULL;
}

void lock_index_release(struct lock_index *index)
{
	free(index->handovers.items);
	table_release(&index->futexes);
	table_release(&index->places);
	table_release(&index->counts);
}

/* The place of the first hand-over of the wait's lock from that moment on. */
static size_t search_handovers(const struct lock_index *index, const struct profile_span *wait,
			       uint64_t at_ns)
{
	size_t low = 0, high = index->handovers.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct profile_span *span = index->handovers.items[middle];

		if ((compare_locks(span, wait) ?: COMPARE(span->woken_ns, at_ns)) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct profile_span *lock_handover_before(const struct lock_index *index,
						const struct profile_span *wait, uint64_t at_ns)
{
	size_t next = search_handovers(index, wait, at_ns);

	return next && spans_share_lock(index->handovers.items[next - 1], wait)
		       ? index->handovers.items[next - 1]
		       : NULL;
}

const struct profile_thread *lock_holder_at(const struct lock_index *index,
					    const struct profile_span *wait, uint64_t at_ns,
					    uint64_t *since_ns)
{
	size_t next = search_handovers(index, wait, at_ns);

	if (!next || next == index->handovers.count)
		return NULL;

	const struct profile_span *before = index->handovers.items[next - 1];
	const struct profile_span *after = index->handovers.items[next];

	*since_ns = before->woken_ns;
	return spans_share_lock(before, wait) && spans_share_lock(after, wait) &&
			       after->begin_ns < before->woken_ns
		       ? after->waker
		       : NULL;
}

/* Waits under one lock cannot overlap, so they add up to no more than the time that there was. */
bool lock_rules_out(const struct lock_index *index, const struct profile_span *wait)
{
	const struct profile_process *process = wait->thread->process;
	const size_t *locks = table_find(&index->counts, &process->index, sizeof(process->index));
	const double *ns = locks && !wait->waker ? place_of(&index->places, wait) : NULL;

	return ns && *ns > 1.1 * (double)*locks * (double)(process->end_ns - process->begin_ns);
}
