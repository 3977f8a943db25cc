#include "analysis/lineage.h"

#define MAX_BRANCH_DEPTH 6

static void add_name(struct lineage *lineage, const char *name)
{
	if (lineage->count && lineage->names[lineage->count - 1] == name)
		return;
	/* In a tree this deep, the outermost names are the ones to keep. */
	if (lineage->count == LINEAGE_MAX_NAMES)
		memmove(lineage->names, lineage->names + 1, --lineage->count * sizeof(name));
	lineage->names[lineage->count++] = name;
}

/* The program and its subcommand, where the recording has them: "git clone". */
static const char *program_at(const struct profile_thread *thread, uint64_t at_ns)
{
	const struct profile_command *command = profile_command_at(thread->process, at_ns);

	return command ? command->group : profile_thread_name(thread, at_ns, NULL);
}

struct lineage lineage_of(const struct critical_path *path, const struct path_step *step)
{
	struct lineage upwards = { 0 }, lineage = { 0 };
	uint64_t when = path->begin_ns + step->longest_at_ns + step->longest_ns / 2;
	const struct profile_thread *thread = step->what.thread;

	for (int steps = 0; thread && steps < 8 * LINEAGE_MAX_NAMES; steps++) {
		if (thread->pid == path->root->pid) {
			add_name(&upwards, program_at(path->root, when));
			add_name(&upwards, path_command(path)
						   ? path_command(path)->group
						   : program_at(path->root, path->begin_ns));
			break;
		}
		if (!thread->parent || thread->parent->pid != thread->pid) {
			add_name(&upwards, program_at(thread, when));
			when = thread->begin_ns;
		}
		thread = thread->parent;
	}
	while (upwards.count)
		lineage.names[lineage.count++] = upwards.names[--upwards.count];
	return lineage;
}

static int compare_branches(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: strcmp(a->name, b->name);
}

static struct error *branches_at(const struct critical_path *path, size_t depth, uint64_t least_ns,
				 struct branches *out)
{
	AUTO_TABLE struct table sums = { 0 };

	TABLE_FOR_EACH(struct path_step, step, &path->steps) {
		struct lineage lineage = lineage_of(path, step);
		bool itself = lineage.count <= depth;

		if (!lineage.count)
			continue;

		const char *name = lineage.names[itself ? lineage.count - 1 : depth];
		const uint64_t key[] = { (uintptr_t)name, itself };
		struct branch *branch =
			table_intern(&sums, key, sizeof(key), sizeof(*branch), NULL);
		if (!branch)
			return error_no_memory();
		*branch = (struct branch){ name, itself, branch->ns + step->ns };
	}
	TABLE_FOR_EACH(struct branch, branch, &sums)
		if (branch->ns >= least_ns && !ARRAY_PUSH(out->list, *branch))
			return error_no_memory();
	ARRAY_SORT(out->list, compare_branches);
	return NULL;
}

struct error *branches_find(const struct critical_path *path, uint64_t least_ns,
			    struct branches *out)
{
	*out = (struct branches){ 0 };
	for (size_t depth = 1; depth <= MAX_BRANCH_DEPTH; depth++) {
		size_t commands = 0;

		TRY(branches_at(path, depth, MAX(least_ns, 1), out));
		ARRAY_FOR_EACH(branch, out->list)
			commands += !branch->itself;
		if (commands > 1)
			break;
		out->list.count = 0;
	}
	return NULL;
}
