#include "analysis/speedup.h"

#include "profile/matcher.h"

enum kinship {
	NAMED = 1 << 0,	       /* its label matches */
	ABOVE_MATCH = 1 << 1,  /* as `sh -c 'sleep 1; make'` is for "sleep" */
	BELOW_CHOSEN = 1 << 2, /* or is that command itself */
};

static struct error *choose_descendants(const struct profile *profile,
					const struct replay_script *script, struct matcher *matcher,
					bool *chosen)
{
	AUTO_FREE uint8_t *kin = calloc(profile->processes.count, 1);

	if (!kin)
		return error_no_memory();
	/* Parents come before their children. A subshell has its parent's label. */
	for (size_t i = profile->processes.count; i-- > 0;) {
		const struct profile_process *process = profile->processes.items[i],
					     *parent = process->parent;

		if (process->command && matches_name(matcher, process->command->label))
			kin[i] |= NAMED;
		if (parent && (kin[i] & ABOVE_MATCH ||
			       (kin[i] & NAMED && process->command != parent->command)))
			kin[parent->index] |= ABOVE_MATCH;
	}
	for (size_t i = 0; i < profile->processes.count; i++) {
		const struct profile_process *process = profile->processes.items[i],
					     *parent = process->parent;
		bool subshell = parent && process->command == parent->command;

		if ((kin[i] == NAMED && !subshell) || (parent && kin[parent->index] & BELOW_CHOSEN))
			kin[i] |= BELOW_CHOSEN;
	}
	for (size_t i = 0; i < script->activities.count; i++)
		chosen[i] |=
			!!(kin[script->activities.items[i].thread->process->index] & BELOW_CHOSEN);
	return NULL;
}

static struct activity without_purpose(struct activity what)
{
	return (struct activity){ .thread = what.thread,
				  .reason = what.reason,
				  .stack = what.stack };
}

static struct error *choose_by_links(const struct critical_path *path,
				     const struct replay_script *script, struct matcher *matcher,
				     bool *chosen)
{
	AUTO_TABLE struct table behind = { 0 };

	TABLE_FOR_EACH(struct path_step, step, &path->steps) {
		struct activity key = without_purpose(step->what);

		for (size_t i = 0; i < step->via_count; i++)
			if (matches_span(matcher, step->via[i]) &&
			    !activity_intern(&behind, &key, 0, NULL))
				return error_no_memory();
	}
	for (size_t i = 0; i < script->activities.count; i++) {
		struct activity key = without_purpose(script->activities.items[i]);
		bool added;
		void *entry = activity_intern(&behind, &key, 0, &added);

		if (!entry)
			return error_no_memory();
		if (added)
			table_remove(&behind, entry);
		chosen[i] = !added;
	}
	return NULL;
}

struct error *speedup_choose(const struct critical_path *path, const struct replay_script *script,
			     const char *pattern, bool *chosen)
{
	AUTO_MATCHER struct matcher matcher;
	bool found = false;

	TRY(matcher_start(&matcher, pattern));
	for (size_t i = 0; i < script->activities.count; i++) {
		chosen[i] = matches_activity(&matcher, &script->activities.items[i]);
		found |= chosen[i];
	}
	return found ? choose_descendants(path->profile, script, &matcher, chosen)
		     : choose_by_links(path, script, &matcher, chosen);
}
