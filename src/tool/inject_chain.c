#include "tool/inject_chain.h"

#include <inttypes.h>

#include "perfdata/order.h"
#include "tool/jitdump.h"
#include "tool/sched_stat.h"
#include "tool/track.h"
#include "tool/unwind.h"

/*
 * The first link. It destroys the others before what they borrow. Until the chain is whole the
 * caller's part is only lent to it, so that a failure leaves that as it was.
 */
struct inject {
	struct tool tool;
	struct machine *machine;
	struct unwind_counts stacks;
	struct inject_options options;
};

static struct error *inject_finish(struct tool *self)
{
	struct inject *inject = container_of(self, struct inject, tool);

	TRY(tool_finish_delegate(self));
	if (!inject->options.convert_callchain)
		return NULL;

	uint64_t count = inject->stacks.whole + inject->stacks.cut;
	if (count)
		log_notice(inject->options.log,
			   "unwound %" PRIu64 " %s, of which %" PRIu64 " %s cut", count,
			   count == 1 ? "stack" : "stacks", inject->stacks.cut,
			   inject->stacks.cut == 1 ? "is" : "are");
	else
		log_warning(
			inject->options.log,
			"--convert-callchain found no stack dumps; record with '--call-graph dwarf'");
	return NULL;
}

static void inject_destroy(struct tool *self)
{
	struct inject *inject = container_of(self, struct inject, tool);

	tool_destroy(self->delegate);
	machine_free(inject->machine);
	free(inject);
}

static struct error *push_tools(struct inject *inject, struct locator *locator, struct tool **chain)
{
	const struct inject_options *options = &inject->options;
	const struct buildid_options ids = { .style = options->style,
					     .known_ids = options->known_ids,
					     .log = options->log };

	TRY(machine_new(&inject->machine));
	if (options->style != BUILDID_NONE)
		TRY(buildid_tool_push(chain, inject->machine, locator, &ids));
	if (options->sched_stat)
		TRY(sched_stat_tool_push(chain, options->log));
	if (options->convert_callchain)
		TRY(unwind_tool_push(chain, inject->machine, locator, &inject->stacks));
	TRY(track_tool_push(chain, inject->machine));
	if (options->jit)
		TRY(jitdump_tool_push(chain, locator, options->log));
	/* These make records with the time of the first sample that needs them. */
	if (options->sched_stat || options->jit || options->style == BUILDID_MMAP2)
		return order_tool_push(chain);
	return loose_order_tool_push(chain);
}

/* Cuts the caller's part off the tools that were pushed on it. */
static void give_back(struct tool *first, const struct tool *lent)
{
	while (first->delegate != lent)
		first = first->delegate;
	first->delegate = NULL;
}

struct error *inject_chain_push(struct tool **chain, struct locator *locator,
				const struct inject_options *options)
{
	if (options->style == BUILDID_NONE && !options->convert_callchain && !options->sched_stat &&
	    !options->jit)
		return NULL;

	struct inject *inject = malloc(sizeof(*inject));
	if (!inject)
		return error_no_memory();
	*inject = (struct inject){
		.tool = { tool_pass, inject_finish, inject_destroy, *chain },
		.options = *options,
	};

	struct error *err = push_tools(inject, locator, &inject->tool.delegate);
	if (err) {
		give_back(&inject->tool, *chain);
		inject_destroy(&inject->tool);
		return err;
	}
	*chain = &inject->tool;
	return NULL;
}

bool inject_chain_takes_runs(const struct inject_options *options)
{
	return !options->convert_callchain && !options->sched_stat && !options->jit;
}
