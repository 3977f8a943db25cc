#include "runtime/python/paths.h"

#include <ctype.h>

#include "base/text.h"

/* Reads "python3.11" and its letters, and gives what follows, or NULL. */
static const char *parse_release(const char *name, struct python_release *out)
{
	char *end;

	if (!starts_with(name, "python"))
		return NULL;
	name += strlen("python");
	if (!isdigit((unsigned char)name[0]) || name[1] != '.' || !isdigit((unsigned char)name[2]))
		return NULL;
	out->major = (unsigned)(name[0] - '0');
	out->minor = (unsigned)strtoul(name + 2, &end, 10);
	return end + strspn(end, "tdmu");
}

bool python_release_of(const char *path, struct python_release *out)
{
	const char *name = basename(path);
	const char *rest = parse_release(name + (starts_with(name, "lib") ? 3 : 0), out);

	return rest && (!*rest || starts_with(rest, ".so"));
}

bool python_is_interpreter(const char *path)
{
	return python_release_of(path, &(struct python_release){ 0 }) ||
	       strstr(path, "/lib-dynload/");
}

/* What follows PREFIX/lib/python3.11/, with any of the names that systems give to lib; or NULL. */
static const char *within_standard_library(const char *file)
{
	for (const char *lib = file; (lib = strstr(lib, "/lib")); lib++) {
		const char *folder = strchr(lib + 1, '/');
		const char *rest =
			folder ? parse_release(folder + 1, &(struct python_release){ 0 }) : NULL;

		if (rest && *rest == '/')
			return rest + 1;
	}
	return NULL;
}

enum code_owner python_owner_of(UNUSED const char *function, const char *file)
{
	const char *standard = within_standard_library(file);

	/* Whoever runs a test wants to see it, wherever it is installed. */
	if (starts_with(basename(file), "test_"))
		return CODE_OF_USER;
	/* Libraries compile more from strings than people do. */
	if (strstr(file, "/site-packages/") || strstr(file, "/dist-packages/") ||
	    strcmp(file, "<string>") == 0)
		return CODE_OF_LIBRARY;
	if (standard && starts_with(standard, "test/"))
		return CODE_OF_LIBRARY;
	return standard || !*file || starts_with(file, "<frozen ") ? CODE_OF_RUNTIME : CODE_OF_USER;
}
