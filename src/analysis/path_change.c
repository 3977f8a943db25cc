#include "analysis/path_change.h"

#include "analysis/match_key.h"
#include "profile/stable_name.h"

/*
 * Which of many like commands are on the path is chance. They read as one, unless one has half of
 * their change and stands out from the next.
 */
#define MIN_LIKE_COMMANDS 4
#define STANDS_OUT 2

/* Waiting for a CPU is one step, whoever does it. */
static void build_key(struct buffer *key, struct match_basis basis, const struct activity *what,
		      bool by_group)
{
	const struct profile_command *command = basis.labels ? what->command : NULL;

	match_key(key, basis, MATCH_SITE, what);
	if (what->reason == REASON_RUN_QUEUE)
		return;
	buffer_printf(key, "%s%c", basis.same_reasons && what->test ? what->test : "", 0);
	if (!command)
		stable_thread_name(key, what->comm);
	else
		stable_label(key, by_group ? command->group : command->label);
}

static void add_side(uint64_t *ns, const struct path_step **largest, uint64_t added_ns,
		     const struct path_step *step)
{
	*ns += added_ns;
	if (step && (!*largest || step->ns > (*largest)->ns))
		*largest = step;
}

static struct error *add_run(struct table *table, struct match_basis basis, const struct run *run,
			     bool after)
{
	AUTO_BUFFER struct buffer key = { 0 };

	ARRAY_FOR_EACH(each, run->steps) {
		const struct path_step *step = *each;

		build_key(&key, basis, &step->what, false);
		TRY(buffer_check(&key));

		struct step_change *change =
			table_intern(table, key.data, key.size, sizeof(*change), NULL);
		if (!change)
			return error_no_memory();
		change->mixed |= steps_mixed(after ? change->after : change->before, step);
		if (after)
			add_side(&change->after_ns, &change->after, step->ns, step);
		else
			add_side(&change->before_ns, &change->before, step->ns, step);
	}
	return NULL;
}

struct like_commands {
	struct step_change sum;
	int64_t largest_ns, second_ns; /* of their changes, either way */
	bool listed;
};

static struct error *find_group(struct table *table, struct match_basis basis,
				const struct step_change *change, struct like_commands **out)
{
	AUTO_BUFFER struct buffer key = { 0 };

	build_key(&key, basis, &step_change_example(change)->what, true);
	buffer_printf(&key, "%cgroup", 0);
	TRY(buffer_check(&key));
	*out = table_intern(table, key.data, key.size, sizeof(**out), NULL);
	return *out ? NULL : error_no_memory();
}

/* Takes the steps, and puts the sum of like commands in their place. */
static struct error *join_like_commands(struct path_change *change, struct match_basis basis)
{
	struct like_commands *group = NULL;
	size_t kept = 0;

	ARRAY_FOR_EACH(each, change->steps) {
		const struct step_change *step = *each;

		TRY(find_group(&change->by_names, basis, step, &group));
		add_side(&group->sum.before_ns, &group->sum.before, step->before_ns, step->before);
		add_side(&group->sum.after_ns, &group->sum.after, step->after_ns, step->after);
		group->sum.mixed = MIXED_LINES | MIXED_OBJECTS | MIXED_PHASES;
		group->sum.command_count++;
		group->second_ns =
			MAX(group->second_ns, MIN(group->largest_ns, llabs(step_change_ns(step))));
		group->largest_ns = MAX(group->largest_ns, llabs(step_change_ns(step)));
	}
	ARRAY_FOR_EACH(step, change->steps) {
		TRY(find_group(&change->by_names, basis, *step, &group));
		if (group->sum.command_count < MIN_LIKE_COMMANDS ||
		    (2 * group->largest_ns > llabs(step_change_ns(&group->sum)) &&
		     group->largest_ns > STANDS_OUT * group->second_ns) ||
		    !step_change_example(&group->sum)->what.command)
			change->steps.items[kept++] = *step;
		else if (!TAKE_LEAVING(group->listed, true))
			change->steps.items[kept++] = &group->sum;
	}
	change->steps.count = kept;
	return NULL;
}

static int compare_changes(const void *left, const void *right)
{
	const struct step_change *a = *(const struct step_change *const *)left;
	const struct step_change *b = *(const struct step_change *const *)right;

	return COMPARE(step_change_ns(b), step_change_ns(a))
		       ?: COMPARE(step_change_example(a)->longest_at_ns,
				  step_change_example(b)->longest_at_ns);
}

struct error *path_change_find(struct path_change *change, const struct run *before,
			       const struct run *after)
{
	const struct match_basis basis =
		match_basis_of((const struct profile *[]){ before->profile, after->profile }, 2);

	*change = (struct path_change){ .known = before->has_path && after->has_path,
					.before_ns = run_wall_ns(before),
					.after_ns = run_wall_ns(after) };
	if (!change->known)
		return NULL;
	TRY(add_run(&change->by_names, basis, before, false));
	TRY(add_run(&change->by_names, basis, after, true));
	TABLE_FOR_EACH(struct step_change, step, &change->by_names)
		if (!ARRAY_PUSH(change->steps, step))
			return error_no_memory();
	TRY(join_like_commands(change, basis));
	ARRAY_SORT(change->steps, compare_changes);
	return NULL;
}

void path_change_release(struct path_change *change)
{
	free(change->steps.items);
	table_release(&change->by_names);
}
