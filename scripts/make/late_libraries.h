/*
 * Stand-ins for the functions of the shared libraries. The first call to any of them loads all the
 * libraries, so a command that needs none, such as `phase` or most of `inject`, starts sooner.
 * scripts/make/late-libraries writes the file that defines the two lists and includes this.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

/* Fits any function whose result and arguments, eight at most, are integers or pointers. */
typedef long any_function(long, long, long, long, long, long, long, long);

#define DECLARE(name, version) \
	any_function name;     \
	static any_function *real_##name;
EACH_FUNCTION(DECLARE)

static void *or_exit(void *found)
{
	if (!found) {
		fprintf(stderr, "offcpu-rec: error while loading shared libraries: %s\n",
			dlerror());
		_exit(127); /* as the dynamic linker would */
	}
	return found;
}

static void *find(const char *name, const char *version)
{
	return or_exit(*version ? dlvsym(RTLD_DEFAULT, name, version) : dlsym(RTLD_DEFAULT, name));
}

static void load_libraries(void)
{
#define OPEN(soname) or_exit(dlopen(soname, RTLD_LAZY | RTLD_GLOBAL));
	EACH_LIBRARY(OPEN)
#define FIND(name, version) real_##name = find(#name, version);
	EACH_FUNCTION(FIND)
}

static pthread_once_t loaded = PTHREAD_ONCE_INIT;

#define DEFINE(name, version)                                                     \
	long name(long a, long b, long c, long d, long e, long f, long g, long h) \
	{                                                                         \
		pthread_once(&loaded, load_libraries);                            \
		return real_##name(a, b, c, d, e, f, g, h);                       \
	}
EACH_FUNCTION(DEFINE)
