#include "cli/syntax.h"

#include <string.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"

/* The option that starts most like a mistyped one. */
static const char *closest_option(const char *typed, const struct option *options)
{
	const char *best = NULL;
	size_t best_length = 2;

	for (; options->name; options++) {
		size_t length = 0;

		while (typed[length] && typed[length] == options->name[length])
			length++;
		if (length > best_length) {
			best = options->name;
			best_length = length;
		}
	}
	return best;
}

static struct error *point_to_help(const struct syntax *syntax, struct error *err)
{
	return error_advise(err, "see 'offcpu-rec %s --help'", syntax->command);
}

/* For getopt's '?' or ':'. */
static struct error *misuse(const struct syntax *syntax, int option, char *const *argv)
{
	const struct option *options = syntax->options;
	const char *typed = argv[optind - 1];
	bool is_long = starts_with(typed, "--");
	struct error *err;

	if (option == ':')
		err = error_new("%s needs a value", typed);
	else if (optopt && is_long && strchr(typed, '='))
		err = error_new("%.*s takes no value", (int)strcspn(typed, "="), typed);
	else if (optopt)
		err = error_new("unknown option -%c", optopt);
	else if (is_long && closest_option(typed + 2, options))
		err = error_new("unknown option %s (did you mean --%s?)", typed,
				closest_option(typed + 2, options));
	else
		err = error_new("unknown option %s", typed);
	return point_to_help(syntax, err);
}

struct error *syntax_parse(const struct syntax *syntax, int argc, char *const *argv,
			   struct error *(*take)(void *context, int option, const char *value),
			   void *context)
{
	int option, entry = -1;

	optind = 0; /* another parser may have been here */
	for (; (option = getopt_long(argc, argv, syntax->letters, syntax->options, &entry)) >= 0;
	     entry = -1) {
		if (option == '?' || option == ':')
			return misuse(syntax, option, argv);
		if (option == 'h')
			exit(fputs(syntax->help, stdout) < 0 || fflush(stdout) ? EXIT_TROUBLE : 0);
		if (option == 'q' || option == 'v')
			console_set_level(option == 'q' ? LOG_WARNING : LOG_DETAIL);

		struct error *err = take(context, option, optarg);
		if (err)
			return entry < 0 ? error_wrap(err, "-%c", option)
					 : error_wrap(err, "--%s", syntax->options[entry].name);
	}
	return NULL;
}

struct error *syntax_unexpected(const struct syntax *syntax, const char *operand)
{
	return point_to_help(syntax, error_new("unexpected '%s'", operand));
}
