#include "analysis/comparison.h"

#include "profile/stable_name.h"

/* Two bytes, reason and bystander; then the thread's name, site and frames, each terminated. */
static void build_key(struct buffer *key, const struct profile_wait *wait)
{
	const struct profile_stack *stack = wait->stack;
	bool runnable = wait->reason == REASON_RUN_QUEUE || wait->reason == REASON_THROTTLED;
	bool has_user_frames = stack->user_depth > stack->cut;
	size_t depth =
		has_user_frames && wait->reason != REASON_CPU ? stack->user_depth : stack->depth;

	buffer_clear(key);
	buffer_u8(key, (uint8_t)wait->reason);
	buffer_u8(key, wait->bystander);
	stable_thread_name(key, wait->comm);
	buffer_u8(key, 0);
	if (stack->site && !runnable)
		stable_frame_name(key, stack->site);
	buffer_u8(key, 0);
	for (size_t i = 0; i < depth && !runnable; i++) {
		if (!*stack->frames[i]->name)
			continue;
		stable_frame_name(key, stack->frames[i]);
		buffer_u8(key, 0);
	}
}

static struct error *find_bystanders(const struct profile *profile, struct table *pids)
{
	ARRAY_FOR_EACH(each, profile->threads) {
		const struct profile_thread *thread = *each;

		if (thread->bystander &&
		    !table_intern(pids, &thread->pid, sizeof(thread->pid), 0, NULL))
			return error_no_memory();
	}
	return NULL;
}

static void add_wait(struct change_side *side, const struct profile_wait *wait,
		     const struct table *bystanders)
{
	side->ns += wait->ns;
	side->runqueue_ns += wait->runqueue_ns;
	side->idle_ns += wait->idle ? wait->ns : 0;
	side->count += wait->count;
	ARRAY_FOR_EACH(waker, wait->wakers) {
		bool recorded = waker->kind == WAKER_TASK;

		if (recorded)
			side->on_thread_ns += waker->ns;
		if (waker->kind == WAKER_OUTSIDE ||
		    (recorded && !wait->bystander &&
		     table_find(bystanders, &waker->pid, sizeof(waker->pid))))
			side->on_stranger_ns += waker->ns;
	}
	if (!side->heaviest) /* they come largest first */
		side->heaviest = wait;
}

static struct error *add_profile(struct comparison *comparison, const struct profile *profile,
				 bool after)
{
	AUTO_BUFFER struct buffer key = { 0 };
	AUTO_TABLE struct table bystanders = { 0 };

	TRY(find_bystanders(profile, &bystanders));
	ARRAY_FOR_EACH(each, profile->waits) {
		const struct profile_wait *wait = *each;
		bool added;

		build_key(&key, wait);
		TRY(buffer_check(&key));

		struct change *change = table_intern(&comparison->by_names, key.data, key.size,
						     sizeof(*change), &added);
		if (!change || (added && !ARRAY_PUSH(comparison->changes, change)))
			return error_no_memory();

		const char *stable_comm = (const char *)table_key(change, NULL) + 2;
		if (added) {
			change->comm = wait->comm;
			change->reason = wait->reason;
			change->bystander = wait->bystander;
			change->site = stable_comm + strlen(stable_comm) + 1;
			change->frames = change->site + strlen(change->site) + 1;
		} else if (strcmp(change->comm, wait->comm) != 0) {
			change->comm = stable_comm;
		}
		add_wait(after ? &change->after : &change->before, wait, &bystanders);
	}
	return NULL;
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = *(const struct change *const *)left;
	const struct change *b = *(const struct change *const *)right;

	if (change_ns(a) != change_ns(b))
		return COMPARE(change_ns(b), change_ns(a));
	return COMPARE(change_example(a)->index, change_example(b)->index);
}

struct error *comparison_build(struct comparison *comparison, const struct profile *before,
			       const struct profile *after)
{
	*comparison = (struct comparison){ .before = before, .after = after };
	TRY(add_profile(comparison, before, false));
	TRY(add_profile(comparison, after, true));
	ARRAY_SORT(comparison->changes, compare_changes);
	return NULL;
}

void comparison_release(struct comparison *comparison)
{
	free(comparison->changes.items);
	table_release(&comparison->by_names);
}

bool change_is_idle(const struct change *change)
{
	const struct change_side *side = change->after.heaviest ? &change->after : &change->before;

	return side->idle_ns > side->ns / 2;
}
