#include "analysis/path.h"

#include "analysis/path_root.h"
#include "analysis/path_trace.h"
#include "base/text.h"
#include "base/units.h"

struct error *critical_path_find_within(const struct profile *profile, uint32_t pid,
					struct time_window window, struct critical_path *out)
{
	*out = (struct critical_path){ .profile = profile };
	TRY(path_root_find(profile, pid, &out->root));

	const struct profile_process *process = out->root->process;
	TRY(wait_graph_build(profile, process, &out->graph));

	const struct profile_thread *ender = node_of(&out->graph, process)->ender;
	uint64_t end_ns = MAX(ender->end_ns, out->root->begin_ns);
	uint64_t life_ns = end_ns - out->root->begin_ns;

	if (window.from_ns && window.from_ns >= life_ns)
		return error_new("--time begins after %s had ended, at %s", out->root->comm,
				 duration_text(life_ns).text);
	out->begin_ns = out->root->begin_ns;
	out->from_ns = out->begin_ns + window.from_ns;
	out->wall_ns = MIN(window.to_ns, life_ns) - window.from_ns;
	out->whole = out->wall_ns == life_ns;
	out->finished = ender->exited;
	out->roles = calloc(profile->spans.count + 1, 1);
	return path_trace(out, end_ns);
}

struct error *path_mark_roles(const struct wait_graph *graph, const struct profile_process *process,
			      uint8_t *roles)
{
	const struct profile_thread *root = process->first_thread;
	uint64_t end_ns = MAX(node_of(graph, process)->ender->end_ns, root->begin_ns);
	AUTO_CRITICAL_PATH struct critical_path path = {
		.profile = graph->profile,
		.graph = *graph,
		.root = root,
		.begin_ns = root->begin_ns,
		.from_ns = root->begin_ns,
		.wall_ns = end_ns - root->begin_ns,
		.roles = roles,
	};
	struct error *err = path_trace(&path, end_ns);

	path.graph = (struct wait_graph){ 0 };
	path.roles = NULL;
	return err;
}

struct error *critical_path_find(const struct profile *profile, uint32_t pid,
				 struct critical_path *out)
{
	return critical_path_find_within(profile, pid, (struct time_window){ 0, UINT64_MAX }, out);
}

void critical_path_release(struct critical_path *path)
{
	wait_graph_release(&path->graph);
	table_release(&path->steps);
	free(path->segments.items);
	free(path->cpu_takers.items);
	free(path->roles);
	*path = (struct critical_path){ 0 };
}

uint64_t path_time_in(const struct critical_path *path, enum reason reason)
{
	uint64_t ns = 0;

	TABLE_FOR_EACH(struct path_step, step, &path->steps)
		ns += step->what.reason == reason ? step->ns : 0;
	return ns;
}

/* A command's time counts from its exec, which its label follows by a moment. */
const struct profile_command *path_command(const struct critical_path *path)
{
	const struct profile_process *process = path->root->process;

	if (process == path->root->source->command_process)
		ARRAY_FOR_EACH(change, process->commands)
			if (change->since_ns >= path->begin_ns)
				return change->command;
	return profile_command_at(process, path->begin_ns);
}

const char *path_step_directory(const struct critical_path *path, const struct path_step *step)
{
	const char *top = path->root->process->directory,
		   *own = step->what.thread->process->directory;

	if (!own || !top || own == top)
		return NULL;
	return starts_with(own, top) && own[strlen(top)] == '/' ? own + strlen(top) + 1 : own;
}

const char *path_step_object(const struct path_step *step)
{
	const struct profile_object *object = step->what.object;

	for (size_t i = step->via_count;
	     i > 0 && (!object || object->kind == OBJECT_TIMER || object->kind == OBJECT_EVENT);
	     i--) {
		const struct profile_object *outer = step->via[i - 1]->detail->object;

		if (outer && (outer->kind == OBJECT_SOCKET || outer->kind == OBJECT_FILE ||
			      outer->kind == OBJECT_FIFO ||
			      (outer->kind == OBJECT_LOCK && span_is_lock_wait(step->via[i - 1]))))
			object = outer;
	}
	return object ? object->name : NULL;
}
