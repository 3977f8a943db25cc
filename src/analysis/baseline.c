#include "analysis/baseline.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/wait_tree.h"
#include "base/units.h"

#define DEVIATIONS 3
/* The same work may take this much more CPU time on a shared machine. */
#define MAX_SLOWNESS 1.5

struct failure {
	const struct wait_node *node;
	struct check check;
	uint64_t excess_ns;
	bool on_path;
};

struct judge {
	const struct baselines *baselines;
	const struct run *run;
	struct wait_tree tree;
	struct noise noise;
	uint64_t delay_ns; /* see delay_of */
	bool has_paths;
	/* Beside the path, a wait may just fill the run: it may grow as the wall time has. */
	double stretch;
	bool judges_locks;
	ARRAY(struct failure) failures;
};

static void judge_release(struct judge *judge)
{
	wait_tree_release(&judge->tree);
	free(judge->failures.items);
}

static uint64_t excess(uint64_t amount, uint64_t over)
{
	return amount > over ? amount - over : 0;
}

static uint64_t value_of(const struct judge *judge, const struct wait_node *node, size_t run,
			 enum measure measure)
{
	const uint64_t *ns = node->ns[run];

	if (measure != BUSY || !judge->has_paths || judge->baselines->waits_were_chosen)
		return ns[measure];
	return ns[BUSY] - ns[judge->judges_locks ? BUSY_RELAYED : BUSY_ON_THREAD];
}

static uint64_t now(const struct judge *judge, const struct wait_node *node, enum measure measure)
{
	return value_of(judge, node, judge->baselines->count, measure);
}

static struct spread before(const struct judge *judge, const struct wait_node *node,
			    enum measure measure, double stretch)
{
	uint64_t values[BASELINES_MAX];

	for (size_t i = 0; i < judge->baselines->count; i++)
		values[i] =
			(uint64_t)MIN((double)value_of(judge, node, i, measure) * stretch, 1e18);
	return spread_of(values, judge->baselines->count);
}

static uint64_t growth(const struct judge *judge, const struct wait_node *node,
		       enum measure measure, bool on_path)
{
	return excess(now(judge, node, measure),
		      before(judge, node, measure, on_path ? 1 : judge->stretch).median);
}

/*
 * How much of the growth is more waiting. The rest only moved here: onto the path, from among the
 * idle waits, or from another stack of the site, as when a rebuild inlines differently.
 */
static uint64_t true_growth(const struct judge *judge, const struct wait_node *node, bool on_path)
{
	enum measure judged = on_path ? ON_PATH : BUSY, whole = on_path ? UNCAUSED : BLOCKED;
	uint64_t ns = growth(judge, node, judged, on_path);

	for (const struct wait_node *at = node; at->parent; at = at->parent) {
		if (at->level == MATCH_STACK)
			ns = MIN(ns, growth(judge, at, whole, on_path));
		if (at->level == MATCH_SITE)
			ns = MIN(ns, growth(judge, at, judged, on_path));
	}
	return node->has_children ? MIN(ns, node->children_ns) : ns;
}

static struct failure weigh(const struct judge *judge, const struct wait_node *node, bool on_path)
{
	enum measure measure = on_path ? ON_PATH : BUSY;
	struct spread spread = before(judge, node, measure, on_path ? 1 : judge->stretch);
	uint64_t ns = now(judge, node, measure), growth_ns = true_growth(judge, node, on_path);
	uint64_t moved_ns = excess(ns - growth_ns, spread.median);
	uint64_t limit_ns = noise_limit(judge->noise, (struct spread){ spread.lowest + moved_ns,
								       spread.median + moved_ns,
								       spread.highest + moved_ns });
	uint64_t error_ns = path_error_ns(node->variance);
	const struct path_step *step = on_path ? node->step : NULL;

	/* A thread that waits for another also waits for the other's turn on a CPU. */
	if (!on_path)
		limit_ns +=
			MIN(judge->delay_ns, excess(now(judge, node, BUSY_ON_THREAD),
						    node->ns[judge->baselines->count][BUSY] - ns));
	return (struct failure){
		.node = node,
		.excess_ns = growth_ns,
		.on_path = on_path,
		.check = { .kind = CHECK_BASELINE,
			   .outcome = ns > limit_ns + error_ns ? OUTCOME_FAIL : OUTCOME_PASS,
			   .ns = ns,
			   .limit_ns = limit_ns + error_ns,
			   .error_ns = error_ns,
			   .step = step,
			   .mixed = node->mixed,
			   .baseline_ns = before(judge, node, measure, 1).median,
			   .culprit = step && step->span ? step->span->wait : node->wait },
	};
}

/* Children come first, so that a failure is told once, at the deepest node that shows it. */
static struct error *find_failures(struct judge *judge, bool on_path)
{
	ARRAY_FOR_EACH(node, judge->tree.nodes) {
		(*node)->children_ns = 0;
		(*node)->has_children = false;
		(*node)->most_grown = NULL;
	}
	for (size_t i = judge->tree.nodes.count; i--;) {
		struct wait_node *node = judge->tree.nodes.items[i], *parent = node->parent;

		if (!on_path && (node->level == MATCH_STEP || !parent))
			continue;

		struct failure failure = weigh(judge, node, on_path);
		bool told = node->explained || (!on_path && parent->parent && parent->explained);
		if (parent) {
			parent->has_children = true;
			parent->children_ns += failure.excess_ns;
		}
		node->excess_ns = failure.excess_ns;
		if (parent &&
		    (!parent->most_grown || node->excess_ns > parent->most_grown->excess_ns))
			parent->most_grown = node;
		if (failure.check.outcome != OUTCOME_FAIL || told)
			continue;
		if (!ARRAY_PUSH(judge->failures, failure))
			return error_no_memory();
		for (; node; node = node->parent)
			node->explained = true;
	}
	return NULL;
}

/* With no path to ask, an idle wait counts only where it may have lengthened the run. */
static struct error *find_new_idle_waits(struct judge *judge)
{
	uint64_t longer_ns =
		excess(run_wall_ns(judge->run), run_wall_ns(baselines_typical(judge->baselines)));

	if (excess(longer_ns, judge->delay_ns) <= judge->noise.slack_ns)
		return NULL;
	ARRAY_FOR_EACH(each, judge->tree.nodes) {
		const struct wait_node *node = *each;
		const struct check check = { .kind = CHECK_BASELINE,
					     .outcome = OUTCOME_FAIL,
					     .ns = now(judge, node, BLOCKED),
					     .limit_ns = judge->noise.slack_ns,
					     .culprit = node->wait };

		if (node->level == MATCH_STACK && !before(judge, node, BLOCKED, 1).highest &&
		    check.ns - now(judge, node, BUSY) > check.limit_ns &&
		    !ARRAY_PUSH(judge->failures,
				((struct failure){ node, check, check.ns, false })))
			return error_no_memory();
	}
	return NULL;
}

static struct error *tell(struct judgment *judgment, const struct judge *judge,
			  struct failure failure)
{
	const struct wait_node *node = failure.node, *example = node;
	struct check *check = &failure.check;
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer message = { 0 };

	while (!failure.on_path && example->most_grown && example->most_grown->wait)
		example = example->most_grown;
	if (!failure.on_path)
		check->culprit = check->outcome == OUTCOME_FAIL ? example->wait : NULL;
	if (!node->parent || !check->culprit)
		buffer_printf(&name, failure.on_path ? "waiting on the path" : "all waits");
	else
		buffer_printf(&name, "%s%s%s", reason_name(check->culprit->reason),
			      *node->site ? " in " : "", node->site);
	buffer_printf(&message, "%s, from %s in the baseline%s; the limit is %s",
		      duration_text(check->ns).text,
		      check->baseline_ns ? duration_text(check->baseline_ns).text : "none",
		      judge->baselines->count > 1 ? "s" : "", duration_text(check->limit_ns).text);
	if (check->error_ns > check->limit_ns / 100)
		buffer_printf(&message, ", %s of it for sampling",
			      duration_text(check->error_ns).text);
	if (check->outcome == OUTCOME_UNDECIDED)
		buffer_printf(
			&message,
			", and the time that was lost could hide a new wait; record with a larger -m, or raise --noise");
	return judgment_add(judgment, *check, &name, &message);
}

static uint64_t delayed_ns(const struct judge *judge, const struct profile *profile,
			   double *squares)
{
	uint64_t sum = 0;

	ARRAY_FOR_EACH(each, profile->waits) {
		const struct profile_wait *wait = *each;
		double ns = (double)wait->runqueue_ns;

		if (wait->reason == REASON_CPU ||
		    (wait->bystander && !judge->baselines->with_bystanders))
			continue;
		sum += wait->runqueue_ns;
		*squares += ns * ns / (double)MAX(wait->count, 1);
	}
	return sum;
}

/*
 * How much longer one thread may have been held up because the machine delayed others: the growth
 * of that time, and its scatter, since which delays lie in a thread's way is chance.
 */
static uint64_t delay_of(const struct judge *judge)
{
	double squares = 0;
	uint64_t before_ns =
		delayed_ns(judge, baselines_typical(judge->baselines)->profile, &(double){ 0 });
	uint64_t after_ns = delayed_ns(judge, judge->run->profile, &squares);
	double delay_ns = (double)excess(after_ns, before_ns) + DEVIATIONS * sqrt(squares);

	return delay_ns < (double)after_ns ? (uint64_t)delay_ns : after_ns;
}

static uint64_t undelayed_wall_ns(const struct run *run)
{
	return run->path.wall_ns - path_time_in(&run->path, REASON_RUN_QUEUE) -
	       path_time_in(&run->path, REASON_THROTTLED);
}

static double cpu_time(const struct run *run)
{
	double ns = 1;

	ARRAY_FOR_EACH(thread, run->profile->threads)
		ns += profile_is_bystander((*thread)->process) ? 0
							       : (double)(*thread)->exact.cpu_ns;
	return ns;
}

/* Contention is chaotic, so it counts only where the run became longer by its own doing. */
static void consider_wall_time(struct judge *judge)
{
	const struct baselines *baselines = judge->baselines;
	uint64_t walls[BASELINES_MAX], typical_ns = run_wall_ns(baselines_typical(baselines));

	judge->stretch = 1;
	if (!judge->has_paths || baselines->waits_were_chosen)
		return;
	for (size_t i = 0; i < baselines->count; i++) {
		double slowness = MIN(MAX(cpu_time(judge->run) / cpu_time(baselines->runs[i]), 1),
				      MAX_SLOWNESS);

		walls[i] = (uint64_t)MIN((double)undelayed_wall_ns(baselines->runs[i]) * slowness,
					 1e18);
	}
	judge->stretch = MAX(1, (double)run_wall_ns(judge->run) / (double)MAX(typical_ns, 1));
	judge->judges_locks = undelayed_wall_ns(judge->run) >
			      noise_limit(judge->noise, spread_of(walls, baselines->count));
}

static int compare_failures(const void *left, const void *right)
{
	const struct failure *a = left, *b = right;

	return COMPARE(b->on_path, a->on_path) ?: COMPARE(b->excess_ns, a->excess_ns);
}

static struct error *judge_start(struct judge *judge)
{
	const struct baselines *baselines = judge->baselines;
	const struct run *runs[BASELINES_MAX + 1];

	judge->has_paths = judge->run->has_path;
	for (size_t i = 0; i < baselines->count; i++) {
		runs[i] = baselines->runs[i];
		judge->has_paths &= runs[i]->has_path;
		if (runs[i]->profile->sources.items[0]->states !=
		    judge->run->profile->sources.items[0]->states)
			return error_new(
				"the baseline %s was recorded with another --state; record both alike",
				run_name(runs[i]));
	}
	runs[baselines->count] = judge->run;
	judge->noise = baselines->noise
			       ? *baselines->noise
			       : noise_by_default(baselines->count,
						  run_wall_ns(baselines_typical(baselines)));
	judge->delay_ns = delay_of(judge);
	consider_wall_time(judge);
	return wait_tree_build(&judge->tree, runs, baselines->count + 1,
			       baselines->with_bystanders);
}

struct error *judge_baselines(struct judgment *judgment, const struct baselines *baselines,
			      const struct run *run)
{
	__attribute__((cleanup(judge_release))) struct judge judge = { .baselines = baselines,
								       .run = run };

	TRY(judge_start(&judge));
	judgment->baseline_count = baselines->count;
	snprintf(judgment->allowance, sizeof(judgment->allowance), "%" PRIu64 "%% + %s",
		 judge.noise.percent, duration_text(judge.noise.slack_ns).text);
	TRY(path_change_find(&judgment->change, baselines_typical(baselines), run));
	if (judge.has_paths)
		TRY(find_failures(&judge, true));
	TRY(find_failures(&judge, false));
	if (!judge.has_paths && !judge.failures.count)
		TRY(find_new_idle_waits(&judge));
	ARRAY_SORT(judge.failures, compare_failures);
	ARRAY_FOR_EACH(failure, judge.failures)
		TRY(tell(judgment, &judge, *failure));

	struct failure all = weigh(&judge, judge.tree.root, false);
	if (all.check.outcome == OUTCOME_PASS && run->profile->lost.ns > judge.noise.slack_ns)
		all.check.outcome = OUTCOME_UNDECIDED;
	return tell(judgment, &judge, all);
}

const struct run *baselines_typical(const struct baselines *baselines)
{
	uint64_t walls[BASELINES_MAX];
	size_t typical = 0;

	for (size_t i = 0; i < baselines->count; i++)
		walls[i] = run_wall_ns(baselines->runs[i]);
	for (uint64_t median = spread_of(walls, baselines->count).median;
	     run_wall_ns(baselines->runs[typical]) != median;)
		typical++;
	return baselines->runs[typical];
}

struct error *baselines_choose(struct baselines *baselines, struct judgment *judgment,
			       const struct run *run)
{
	const struct profile_process *failed = run_failed_command(run);
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer message = { 0 };
	size_t passed = 0;

	for (size_t i = 0; i < baselines->count; i++)
		if (!run_failed_command(baselines->runs[i]))
			baselines->runs[passed++] = baselines->runs[i];
	if (!passed)
		return NULL;
	baselines->count = failed ? 0 : passed;
	if (!failed)
		return NULL;
	buffer_printf(&name, "%s", run_name(run));
	buffer_printf(
		&message,
		"its command %s %d and the baseline's did not fail, so they did other work; mend the command first",
		failed->exit.signal ? "was ended by signal" : "ended with status",
		failed->exit.signal ?: failed->exit.status);
	return judgment_add(judgment,
			    (struct check){ .kind = CHECK_RECORDING, .outcome = OUTCOME_UNDECIDED },
			    &name, &message);
}
