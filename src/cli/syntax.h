/* A subcommand's options. The build makes one of these from each text in cli/help, in options.h. */
#pragma once

#include <getopt.h>

#include "base/error.h"

struct syntax {
	const char *command, *help, *letters;
	const struct option *options;
};

/*
 * Gives `take` each option, as its letter or else its OPTION_ constant, and puts the option's name
 * before any error. -q and -v also set the console's level, and --help ends the program. Leaves
 * optind at the first operand.
 */
struct error *syntax_parse(const struct syntax *syntax, int argc, char *const *argv,
			   struct error *(*take)(void *context, int option, const char *value),
			   void *context);
/* For an operand that the subcommand has no use for. */
struct error *syntax_unexpected(const struct syntax *syntax, const char *operand);
