#include "analysis/hang.h"

#include "analysis/awaited.h"

/* A time limit that costs less than a tenth of the wall time is only a part of the job. */
#define LEAST_IN_WALL_TIME 10

static bool was_cut_off(const struct critical_path *path, const struct profile_process *process)
{
	const struct process_node *node = node_of(&path->graph, process);

	return node->of_root && (node->hung || node->timed_out);
}

/* Who waits for a lock with a time limit asks again when that runs out. */
static const struct profile_span *first_attempt(const struct lane *lane,
						const struct profile_span *span)
{
	const struct profile_span *before;

	while (span_is_lock_wait(span) && (before = lane_sleep_before(lane, span)) &&
	       span_timed_out(before) && spans_share_place(before, span) &&
	       span->begin_ns - MIN(span->begin_ns, before->end_ns) < span_blocked_ns(before))
		span = before;
	return span;
}

static struct stuck_thread describe(const struct critical_path *path,
				    const struct profile_thread *thread, uint64_t at_ns)
{
	const struct lane *lane = lane_of(&path->graph, thread);
	const struct profile_span *span = lane_wait_at(lane, at_ns);

	/* Its last wait was too short to be written, and most likely as the last one that was. */
	if (!span && thread->last_wait.begin_ns < at_ns && at_ns <= thread->last_wait.end_ns &&
	    (span = lane_sleep_before(lane, lane->end)))
		return (struct stuck_thread){ activity_blocked(span),
					      at_ns - thread->last_wait.begin_ns, .alike = 1 };
	if (!span || !span_is_blocked(span))
		return (struct stuck_thread){ activity_running(thread, at_ns), .alike = 1 };

	struct edge edge = wait_graph_edge(&path->graph, span, MIN(at_ns, span->woken_ns) - 1);
	return (struct stuck_thread){
		.what = activity_blocked(span),
		.ns = at_ns - first_attempt(lane, span)->begin_ns,
		.awaited = edge.kind == EDGE_AWAITED && !edge.guessed ? edge.to : NULL,
		.alike = 1,
		.on_path = path_role_of(path, span) != PATH_BESIDE,
		.idle = span_looks_idle(span),
		.helper = span_is_parked_by_runtime(span),
	};
}

static int compare_threads(const void *left, const void *right)
{
	const struct stuck_thread *a = left, *b = right;

	return COMPARE(b->on_path, a->on_path)
		       ?: COMPARE(a->idle + a->helper, b->idle + b->helper) ?: COMPARE(a->what.thread->index, b->what.thread->index);
}

/* Threads of one process that wait at one place for the same are told once. */
static struct error *list(struct hang *hang, struct table *places, struct stuck_thread stuck)
{
	const struct activity *what = &stuck.what;
	const uintptr_t key[] = { what->thread->process->index, (uintptr_t)what->stack,
				  (uintptr_t)what->object, (uintptr_t)stuck.awaited };
	size_t *place = table_intern(places, key, sizeof(key), sizeof(*place), NULL);

	if (!place || (!*place && !ARRAY_PUSH(hang->threads, stuck)))
		return error_no_memory();
	if (*place) {
		hang->threads.items[*place - 1].alike++;
		hang->threads.items[*place - 1].on_path |= stuck.on_path;
	} else {
		*place = hang->threads.count;
	}
	return NULL;
}

/* Each thread waits for one other at most, so a walk that meets its own trail has gone round. */
static struct error *find_cycle(const struct critical_path *path, uint64_t at_ns, struct hang *hang)
{
	AUTO_FREE size_t *trail = calloc(path->profile->threads.count, sizeof(*trail));

	if (!trail)
		return error_no_memory();
	for (size_t i = 0; i < hang->threads.count && !hang->cycle.count; i++) {
		const struct profile_thread *thread = hang->threads.items[i].what.thread, *start;
		bool locked = false;

		for (; thread && !trail[thread->index];
		     thread = describe(path, thread, at_ns).awaited)
			trail[thread->index] = i + 1;
		if (!thread || trail[thread->index] != i + 1)
			continue;
		start = thread;
		do {
			struct stuck_thread stuck = describe(path, thread, at_ns);

			if (!ARRAY_PUSH(hang->cycle, stuck))
				return error_no_memory();
			locked |= span_is_lock_wait(
				lane_wait_at(lane_of(&path->graph, thread), at_ns));
			thread = stuck.awaited;
		} while (thread && thread != start);
		/* Without a lock in it, the circle is one of guesses. */
		if (!locked)
			hang->cycle.count = 0;
	}
	return NULL;
}

static bool waits_for_sibling(const struct profile_span *span)
{
	return span && span->wait->reason == REASON_FUTEX && span->detail->object &&
	       !span->detail->object->timer_ns &&
	       span->detail->flags & (WAIT_CLIPPED_END | WAIT_KILLED | WAIT_SIGNALED);
}

static struct error *find_standstill(const struct critical_path *path,
				     const struct profile_process *process, uint64_t at_ns,
				     struct hang *hang)
{
	for (const struct profile_thread *thread = node_of(&path->graph, process)->youngest_thread;
	     thread; thread = lane_of(&path->graph, thread)->elder_in_process) {
		const struct profile_span *span =
			lane_wait_at(lane_of(&path->graph, thread), at_ns);
		struct stuck_thread stuck = describe(path, thread, at_ns);

		if (!thread_is_alive(thread, at_ns))
			continue;
		if (!waits_for_sibling(span) || stuck.ns < path->wall_ns / 20) {
			hang->cycle.count = 0;
			return NULL;
		}
		stuck.awaited = NULL;
		if (!stuck.idle && !span_looks_like_join(span) && !ARRAY_PUSH(hang->cycle, stuck))
			return error_no_memory();
	}
	if (hang->cycle.count < 2)
		hang->cycle.count = 0;
	return NULL;
}

static bool is_locked_out(const struct profile_span *span)
{
	return span->detail->object && !span->detail->object->holder && !span->detail->awaited &&
	       (span_is_lock_wait(span) ||
		(waits_for_sibling(span) && !span_looks_idle(span) && !span_looks_like_join(span)));
}

/* Few locks tell their holder, and a lock file's is gone once all are killed. */
static struct error *find_suspects(const struct critical_path *path, uint64_t at_ns,
				   struct hang *hang)
{
	uint64_t shortest_ns = UINT64_MAX, longest_nap_ns = 0;
	bool on_path = false, differ = false, at_work = false;

	ARRAY_FOR_EACH(stuck, hang->threads) {
		const struct profile_span *span =
			lane_wait_at(lane_of(&path->graph, stuck->what.thread), at_ns);

		if (!span || !span_is_blocked(span)) {
			at_work = true;
		} else if (is_locked_out(span)) {
			if (!ARRAY_PUSH(hang->suspects, *stuck))
				return error_no_memory();
			shortest_ns = MIN(shortest_ns, stuck->ns);
			on_path |= stuck->on_path;
			differ |= stuck->what.object != hang->suspects.items[0].what.object;
		} else if (span->wait->reason == REASON_SLEEP) {
			longest_nap_ns = MAX(longest_nap_ns, stuck->ns);
		} else {
			at_work |= !stuck->idle && !stuck->awaited && !span_looks_like_join(span) &&
				   !span_awaits_exit(span);
		}
	}
	if (at_work || !on_path || !differ ||
	    shortest_ns < MAX(path->wall_ns / 20, 2 * longest_nap_ns))
		hang->suspects.count = 0;
	return NULL;
}

struct error *hang_victim(const struct critical_path *path, const struct profile_process **out)
{
	const struct profile *profile = path->profile;
	AUTO_FREE uint64_t *path_ns = calloc(profile->processes.count, sizeof(*path_ns));
	uint64_t most_ns = path->wall_ns / LEAST_IN_WALL_TIME;

	*out = NULL;
	if (!path_ns)
		return error_no_memory();
	TABLE_FOR_EACH(struct path_step, step, &path->steps)
		path_ns[step->what.thread->process->index] += step->ns;
	/* Children come after their parents, so each sum is whole when it is reached. */
	for (size_t i = profile->processes.count; i-- > 0;) {
		const struct profile_process *process = profile->processes.items[i];
		uint64_t killed_ns = node_of(&path->graph, process)->killed_ns;

		if (process->parent)
			path_ns[process->parent->index] += path_ns[i];
		if (was_cut_off(path, process) && path_ns[i] >= most_ns &&
		    killed_ns >= path->from_ns && killed_ns <= path->from_ns + path->wall_ns) {
			most_ns = path_ns[i];
			*out = process;
		}
	}
	return NULL;
}

static void describe_kill(const struct critical_path *path, struct hang *hang)
{
	const struct process_node *node = node_of(&path->graph, hang->victim);

	hang->killed_at_ns = node->killed_ns - path->begin_ns;
	hang->killer = node->killer ? profile_thread_name(node->killer, node->killed_ns, NULL)
				    : hang->victim->exit.killer_comm;
}

struct error *hang_find(const struct critical_path *path, struct hang *out)
{
	AUTO_TABLE struct table places = { 0 };

	*out = (struct hang){ 0 };
	TRY(hang_victim(path, &out->victim));
	if (out->victim)
		describe_kill(path, out);
	if (!out->victim && (path->finished || !path->whole))
		return NULL;

	const struct profile_process *top = out->victim ?: path->root->process;
	const struct profile_thread *killer = node_of(&path->graph, top)->killer;
	uint64_t at_ns =
		out->victim ? path->begin_ns + out->killed_at_ns : path->from_ns + path->wall_ns;

	ARRAY_FOR_EACH(entry, path->profile->threads) {
		const struct profile_thread *thread = *entry;

		if (thread_is_alive(thread, at_ns) && thread != killer &&
		    (lane_of(&path->graph, thread)->first || thread->exact.known) &&
		    (thread->process == top || was_cut_off(path, thread->process) ||
		     profile_process_is_below(thread->process, top)))
			TRY(list(out, &places, describe(path, thread, at_ns)));
	}
	ARRAY_SORT(out->threads, compare_threads);
	TRY(find_cycle(path, at_ns, out));
	for (size_t i = 0;
	     i < out->threads.count && out->threads.items[i].on_path && !out->cycle.count; i++)
		TRY(find_standstill(path, out->threads.items[i].what.thread->process, at_ns, out));
	return out->cycle.count ? NULL : find_suspects(path, at_ns, out);
}

void hang_release(struct hang *hang)
{
	free(hang->threads.items);
	free(hang->cycle.items);
	free(hang->suspects.items);
}

/* `go test` is a Go program too, and the youngest is the one that it waits for. */
const struct profile_process *hang_parked_process(const struct hang *hang)
{
	const struct profile_process *found = NULL;

	ARRAY_FOR_EACH(stuck, hang->threads) {
		const struct profile_process *process = stuck->what.thread->process;

		if (process->parked.count && (!found || process->index > found->index))
			found = process;
	}
	return found;
}
