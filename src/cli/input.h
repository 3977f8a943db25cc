/* What `report`, `why`, `diff` and `check` share: recordings, filters and an output. */
#pragma once

#include "analysis/run.h"
#include "cli/output.h"

/* Zeroed is the default. */
struct input {
	ARRAY(const char *) paths;
	struct profile_options options; /* a command sets what it needs before it loads */
	ARRAY(char *) joined;		/* the values of filters that were given twice */
	struct output output;
};

void input_release(struct input *input);
#define AUTO_INPUT __attribute__((cleanup(input_release)))

/* For syntax_parse. The context is a struct input. */
struct error *input_option(void *context, int option, const char *value);
/* Takes the operands as recordings, so that `-i part.*` reads them all. With none, perf.data. */
struct error *input_operands(struct input *input, int argc, char *const *argv);

/* Merges the recordings, with progress and warnings on the console. */
struct error *input_load(const struct input *input, const char *const *paths, size_t count,
			 struct profile **out);
/* The same, with the critical path. Release the run after a failure too. */
struct error *input_load_run(struct input *input, const char *const *paths, size_t count,
			     struct run *out);

static inline struct error *input_open_output(struct input *input)
{
	return output_open(&input->output, input->paths.items, input->paths.count);
}
