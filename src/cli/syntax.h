/* A subcommand's options. The build makes one of these from each text in cli/help: see options.h.
 */
#pragma once

#include <getopt.h>

#include "base/error.h"

struct syntax {
	const char *command, *help, *letters;
	const struct option *options;
};

/* The option's letter, else its OPTION_ constant; -1 after the last. */
static inline int syntax_next(const struct syntax *syntax, int argc, char *const *argv)
{
	return getopt_long(argc, argv, syntax->letters, syntax->options, NULL);
}

/* The long name of what syntax_next gave, or "". */
const char *syntax_name(const struct syntax *syntax, int option);
/* For a '?' or ':' from syntax_next. */
struct error *syntax_error(const struct syntax *syntax, int option, char *const *argv);
