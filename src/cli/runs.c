#include "cli/runs.h"

#include "base/io.h"
#include "cli/commands.h"

static struct error *load(const struct input *input, const char *path, struct profile **out)
{
	return path ? input_load_path(input, path, out) : input_load(input, out);
}

struct error *run_load(struct run *run, const struct input *input, const char *path)
{
	const struct profile_filter *filter = &input->options.filter;
	struct input whole = *input;

	whole.options.running = true;
	whole.options.max_spans = SIZE_MAX;
	TRY(load(&whole, path, &run->profile));
	if (!run_can_have_path(run->profile) || filter->time)
		return NULL;
	if (run->profile->filtered) {
		if (!can_be_read_again(path
					       ?: input->paths.count ? input->paths.items[0]
								     : DEFAULT_RECORDING))
			return NULL;
		whole.options.filter = (struct profile_filter){ 0 };
		TRY(load(&whole, path, &run->unfiltered));
	}
	return run_find_path(run, filter);
}
