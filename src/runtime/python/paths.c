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

/* PREFIX/lib/python3.11/, with any of the names that systems give to lib. */
static bool is_in_standard_library(const char *file)
{
	for (const char *lib = file; (lib = strstr(lib, "/lib")); lib++) {
		const char *folder = strchr(lib + 1, '/');
		const char *rest =
			folder ? parse_release(folder + 1, &(struct python_release){ 0 }) : NULL;

		if (rest && *rest == '/')
			return true;
	}
	return false;
}

enum code_owner python_owner_of(UNUSED const char *function, const char *file)
{
	if (strstr(file, "/site-packages/") || strstr(file, "/dist-packages/"))
		return CODE_OF_LIBRARY;
	if (!*file || starts_with(file, "<frozen ") || is_in_standard_library(file))
		return CODE_OF_RUNTIME;
	return CODE_OF_USER;
}
