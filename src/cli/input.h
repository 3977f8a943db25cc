/* What the reading commands share: the options that choose and filter recordings, and output. */
#pragma once

#include "cli/syntax.h"
#include "output/format.h"

/* Zeroed is the default: perf.data, standard output, no filter. */
struct input {
	ARRAY(const char *) paths;
	const char *output;
	struct profile_options options; /* a command sets what it needs before it loads */
	bool ignores_idle; /* the command has no use for it, and need not pay for the graph */
	uint64_t rows;
	struct buffer title;  /* printable; without data where there is none */
	ARRAY(char *) joined; /* the values of filters that were given twice */
};

void input_release(struct input *input);
#define AUTO_INPUT __attribute__((cleanup(input_release)))

/*
 * For the `default:` of a command's switch: takes one of the options that reading commands share,
 * and makes an error of anything else.
 */
struct error *input_option(struct input *input, const struct syntax *syntax, int option,
			   char *const *argv);

/* Takes what follows the options as recordings, so that `-i part.*` reads them all. */
struct error *input_operands(struct input *input, int argc, char *const *argv);

/* Merges every -i, with progress and warnings on the console. */
struct error *input_load(const struct input *input, struct profile **out);
/* Reads one other recording with the same options, such as a baseline. */
struct error *input_load_path(const struct input *input, const char *path, struct profile **out);

bool input_writes_to_terminal(const struct input *input);
/* With the width and colours that suit where the output goes. */
struct format_options input_format_options(const struct input *input);
/* Opens the output, calls write, checks the stream, and gives the file its name. */
struct error *input_write(const struct input *input,
			  struct error *(*write)(void *context, FILE *out), void *context);
