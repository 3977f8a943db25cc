#include "analysis/comparison.h"

static void add_wait(struct change_side *side, const struct profile_wait *wait)
{
	side->ns += wait->ns;
	side->idle_ns += wait->idle ? wait->ns : 0;
	side->count += wait->count;
	if (!side->heaviest) /* they come largest first */
		side->heaviest = wait;
}

static struct error *add_profile(struct comparison *comparison, bool after)
{
	const struct profile *profile = after ? comparison->after : comparison->before;
	AUTO_BUFFER struct buffer key = { 0 };

	ARRAY_FOR_EACH(each, profile->waits) {
		const struct profile_wait *wait = *each;
		const struct activity what = activity_of_wait(wait);
		bool added;

		match_key(&key, comparison->basis, MATCH_STACK, &what);
		buffer_u8(&key, wait->bystander);
		TRY(buffer_check(&key));

		struct wait_change *change = table_intern(&comparison->by_names, key.data, key.size,
							  sizeof(*change), &added);
		if (!change || (added && !ARRAY_PUSH(comparison->changes, change)))
			return error_no_memory();

		struct match_parts parts = match_key_parts(table_key(change, NULL));
		if (added)
			*change = (struct wait_change){ .comm = wait->comm,
							.bystander = wait->bystander,
							.site = parts.site,
							.frames = parts.frames };
		else if (strcmp(change->comm, wait->comm) != 0)
			change->comm = parts.comm;
		change->reason = wait->reason;
		add_wait(after ? &change->after : &change->before, wait);
	}
	return NULL;
}

static int compare_changes(const void *left, const void *right)
{
	const struct wait_change *a = *(const struct wait_change *const *)left;
	const struct wait_change *b = *(const struct wait_change *const *)right;

	if (change_ns(a) != change_ns(b))
		return COMPARE(change_ns(b), change_ns(a));
	return COMPARE(change_example(a)->index, change_example(b)->index);
}

struct error *comparison_build(struct comparison *comparison, const struct run *before,
			       const struct run *after)
{
	const struct match_basis basis =
		match_basis_of((const struct profile *[]){ before->profile, after->profile }, 2);

	*comparison = (struct comparison){ .before = before->profile,
					   .after = after->profile,
					   .basis = basis };
	TRY(path_change_find(&comparison->path, before, after));
	TRY(add_profile(comparison, false));
	TRY(add_profile(comparison, true));
	ARRAY_SORT(comparison->changes, compare_changes);
	return NULL;
}

void comparison_release(struct comparison *comparison)
{
	path_change_release(&comparison->path);
	free(comparison->changes.items);
	table_release(&comparison->by_names);
}

bool change_is_idle(const struct wait_change *change)
{
	const struct change_side *side = change->after.heaviest ? &change->after : &change->before;

	return side->idle_ns > side->ns / 2;
}
