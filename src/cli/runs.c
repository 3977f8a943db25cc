#include "cli/runs.h"

struct error *run_load(struct run *run, const struct input *input, const char *path)
{
	struct input whole = *input;

	whole.options.running = whole.options.unfiltered_spans = true;
	whole.options.max_spans = SIZE_MAX;
	TRY(path ? input_load_path(&whole, path, &run->profile)
		 : input_load(&whole, &run->profile));
	return run_find_path(run, &input->options.filter);
}
