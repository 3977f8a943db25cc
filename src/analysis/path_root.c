#include "analysis/path_root.h"

#define MAX_SUGGESTIONS 6

static bool was_recorded(const struct profile_thread *thread)
{
	return thread->off_cpu_ns || thread->running_ns || thread->exact.known;
}

static const struct profile_thread *find_process(const struct profile *profile, uint32_t pid)
{
	const struct profile_thread *first = NULL;
	bool recorded = false;

	ARRAY_FOR_EACH(entry, profile->threads) {
		const struct profile_thread *thread = *entry;

		if (thread->pid != pid)
			continue;
		recorded |= was_recorded(thread) || thread->exited;
		if (!first || (first->tid != pid && thread->tid == pid))
			first = thread;
	}
	return recorded ? first : NULL;
}

/* The processes that no recorded one started, as "12 (make), 40 (sh)". Gives their number. */
static size_t list_eldest(const struct profile *profile, struct buffer *list, uint32_t *first_pid)
{
	uint32_t pids[MAX_SUGGESTIONS];
	size_t count = 0;

	ARRAY_FOR_EACH(entry, profile->threads) {
		const struct profile_thread *thread = *entry;
		bool skip = !was_recorded(thread) ||
			    (thread->forked && thread->parent && was_recorded(thread->parent));

		for (size_t i = 0; i < count; i++)
			skip |= pids[i] == thread->pid;
		if (skip)
			continue;
		if (count == MAX_SUGGESTIONS) {
			buffer_printf(list, ", ...");
			break;
		}
		buffer_printf(list, "%s%u (%s)", count ? ", " : "", thread->pid, thread->comm);
		pids[count++] = thread->pid;
	}
	*first_pid = count ? pids[0] : 0;
	return count;
}

struct error *path_root_find(const struct profile *profile, uint32_t pid,
			     const struct profile_thread **out)
{
	const struct profile_source *source = profile->sources.items[0];
	AUTO_BUFFER struct buffer list = { 0 };
	uint32_t eldest;

	if (!source->ours)
		return error_new(
			"%s does not say who woke whom; record with 'offcpu-rec -- COMMAND'",
			source->path);
	if (source->states != ALL_WAIT_STATES)
		return error_new("%s holds only some states of waiting; record without --state",
				 source->path);
	*out = pid || source->command_pid ? find_process(profile, pid ?: source->command_pid)
					  : NULL;
	if (*out)
		return NULL;

	size_t count = list_eldest(profile, &list, &eldest);
	if (!count)
		return error_new("%s holds no process", source->path);
	if (pid)
		return error_new("%s has no process %u; it has %s", source->path, pid,
				 buffer_string(&list));
	if (count > 1)
		return error_new("%s has no command; choose a process with -p: %s", source->path,
				 buffer_string(&list));
	*out = find_process(profile, eldest);
	return NULL;
}
