#include "analysis/wait_tree.h"

struct builder {
	struct wait_tree *tree;
	struct match_basis basis;
	bool with_bystanders;
	struct buffer key;
	struct table bystanders; /* the pids of the run that is being added */
};

static bool is_kernel_lock(enum reason reason)
{
	return reason == REASON_KERNEL_LOCK || reason == REASON_PAGE_FAULT;
}

static uint64_t woken_by(const struct profile_wait *wait, enum waker_kind kind)
{
	uint64_t ns = 0;

	ARRAY_FOR_EACH(waker, wait->wakers)
		ns += waker->kind == kind ? waker->ns : 0;
	return ns;
}

/* Without what measures the machine: the run queue, and kernel locks that others hold. */
static uint64_t blocked_time(const struct builder *builder, const struct profile_wait *wait)
{
	uint64_t machine_ns = wait->runqueue_ns;

	ARRAY_FOR_EACH(waker, wait->wakers)
		if (is_kernel_lock(wait->reason) &&
		    (waker->kind == WAKER_OUTSIDE ||
		     (!wait->bystander &&
		      table_find(&builder->bystanders, &waker->pid, sizeof(waker->pid)))))
			machine_ns += waker->ns;
	return wait->ns - MIN(wait->ns, machine_ns);
}

static struct error *add_node(struct builder *builder, struct wait_node *parent,
			      enum match_level level, struct wait_node **out)
{
	struct wait_tree *tree = builder->tree;
	bool added;

	TRY(buffer_check(&builder->key));
	*out = table_intern(&tree->by_key, builder->key.data, builder->key.size,
			    sizeof(**out) + (tree->baseline_count + 1) * sizeof((*out)->ns[0]),
			    &added);
	if (!*out || (added && !ARRAY_PUSH(tree->nodes, *out)))
		return error_no_memory();
	(*out)->parent = parent;
	(*out)->level = level;
	if (parent)
		(*out)->site =
			level == MATCH_SITE ? match_key_site(table_key(*out, NULL)) : parent->site;
	return NULL;
}

static struct error *find_node(struct builder *builder, const struct activity *what,
			       enum match_level deepest, struct wait_node **out)
{
	*out = builder->tree->root;
	for (enum match_level level = MATCH_SITE; level <= deepest; level++) {
		match_key(&builder->key, builder->basis, level, what);
		TRY(add_node(builder, *out, level, out));
	}
	return NULL;
}

static struct error *add_wait(struct builder *builder, size_t run, const struct profile_wait *wait)
{
	const struct activity what = activity_of_wait(wait);
	uint64_t blocked_ns = blocked_time(builder, wait);
	uint64_t on_thread_ns = MIN(woken_by(wait, WAKER_TASK), blocked_ns);
	bool counts = !wait->bystander || builder->with_bystanders, busy = counts && !wait->idle;
	const uint64_t ns[MEASURE_COUNT] = {
		[UNCAUSED] = blocked_ns - on_thread_ns,
		[BLOCKED] = counts ? blocked_ns : 0,
		[BUSY] = busy ? blocked_ns : 0,
		[BUSY_ON_THREAD] = busy ? on_thread_ns : 0,
		[BUSY_RELAYED] = busy && !profile_wait_is_for_lock(wait) ? on_thread_ns : 0,
	};
	struct wait_node *node = NULL;

	if (wait->reason == REASON_CPU || !blocked_ns)
		return NULL;
	TRY(find_node(builder, &what, MATCH_STACK, &node));
	for (; node; node = node->parent) {
		for (size_t i = 0; i < MEASURE_COUNT; i++)
			node->ns[run][i] += ns[i];
		node->variance += busy ? wait->variance : 0;
		if (run == builder->tree->baseline_count && counts &&
		    (!node->wait || (node->wait->idle && !wait->idle)))
			node->wait = wait; /* they come largest first */
	}
	return NULL;
}

static struct error *add_step(struct builder *builder, size_t run, const struct path_step *step)
{
	enum reason reason = step->what.reason;
	enum waker_kind waker = step->span ? step->span->detail->waker_kind : WAKER_NONE;
	/* What sampling could not trace further stays with a wait that some thread ended. */
	uint64_t step_ns = step->ns - (waker == WAKER_TASK ? MIN(step->estimated_ns, step->ns) : 0);
	struct wait_node *node = NULL;

	if (reason == REASON_CPU || reason == REASON_UNEXPLAINED || !reason_has_place(reason) ||
	    (is_kernel_lock(reason) && waker == WAKER_OUTSIDE) || !step_ns)
		return NULL;
	TRY(find_node(builder, &step->what, MATCH_STEP, &node));
	for (; node; node = node->parent) {
		uint64_t *ns = node->ns[run];

		ns[ON_PATH] += step_ns;
		ns[UNCAUSED] = MAX(ns[UNCAUSED], ns[ON_PATH]);
		node->variance += node->level == MATCH_STEP ? step->variance : 0;
		node->mixed |= steps_mixed(node->step, step);
		if (run == builder->tree->baseline_count &&
		    (!node->step || step->ns > node->step->ns))
			node->step = step;
	}
	return NULL;
}

static struct error *add_runs(struct builder *builder, const struct run *const *runs, size_t count)
{
	buffer_printf(&builder->key, "all");
	TRY(add_node(builder, NULL, MATCH_SITE, &builder->tree->root));
	for (size_t i = 0; i < count; i++) {
		table_release(&builder->bystanders);
		ARRAY_FOR_EACH(thread, runs[i]->profile->threads)
			if (profile_is_bystander((*thread)->process) &&
			    !table_intern(&builder->bystanders, &(*thread)->pid,
					  sizeof((*thread)->pid), 0, NULL))
				return error_no_memory();
		ARRAY_FOR_EACH(wait, runs[i]->profile->waits)
			TRY(add_wait(builder, i, *wait));
		ARRAY_FOR_EACH(step, runs[i]->steps)
			TRY(add_step(builder, i, *step));
	}
	return NULL;
}

struct error *wait_tree_build(struct wait_tree *tree, const struct run *const *runs, size_t count,
			      bool with_bystanders)
{
	const struct profile *profiles[BASELINES_MAX + 1] = { 0 };

	*tree = (struct wait_tree){ .baseline_count = count - 1 };
	for (size_t i = 0; i < count; i++)
		profiles[i] = runs[i]->profile;

	struct builder builder = { .tree = tree,
				   .basis = match_basis_of(profiles, count),
				   .with_bystanders = with_bystanders };
	struct error *err = add_runs(&builder, runs, count);
	buffer_release(&builder.key);
	table_release(&builder.bystanders);
	return err;
}

void wait_tree_release(struct wait_tree *tree)
{
	free(tree->nodes.items);
	table_release(&tree->by_key);
}
