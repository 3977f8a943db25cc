#include "cli/syntax.h"

#include <string.h>

#include "base/text.h"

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

const char *syntax_name(const struct syntax *syntax, int option)
{
	const struct option *entry = syntax->options;

	while (entry->name && entry->val != option)
		entry++;
	return entry->name ?: "";
}

struct error *syntax_error(const struct syntax *syntax, int option, char *const *argv)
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
	return error_advise(err, "see 'offcpu-rec %s --help'", syntax->command);
}
