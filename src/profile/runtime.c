#include "profile/runtime.h"

#include <string.h>

#include "base/macros.h"
#include "base/text.h"

static const char *const library_prefixes[] = {
	"libc.so",    "libc-2.", "libc.musl", "ld-linux", "ld-musl",  "ld-2.",
	"libpthread", "librt",	 "libstdc++", "libc++",	  "libgcc_s", "[vdso]",
};

static const char *const function_prefixes[] = {
	"__",
	"_IO_",
	"pthread_",
	"std::",
	"<std::",
	"core::",
	"runtime.",
	"runtime/",
	"syscall.",
	"internal/",
	"sync.",
	"os.",
	"uv_cond_",
	"uv_mutex_",
	"uv_sem_",
	"parking_lot",
	"sem_",
	"clock_nanosleep",
	"epoll_",
	"futex_",
	"os::Platform",
	"PlatformEvent::",
	"PlatformMonitor::",
	"Parker::",
	"PosixSemaphore::",
};

/* The same among the names that JITs give their code. */
static const char *const script_prefixes[] = {
	"Builtin:", "BytecodeHandler:", "Interpreter", "StubRoutines", "call_stub",
};
static const char *const script_libraries[] = {
	" java.", " jdk.", " sun.", " node:", "/lib/python3", ":<frozen ",
};

static const char *const system_calls[] = {
	"accept",    "accept4", "connect", "fcntl",    "fdatasync", "flock",  "fsync",
	"nanosleep", "open",	"open64",  "pause",    "poll",	    "ppoll",  "pread",
	"pread64",   "pselect", "pwrite",  "pwrite64", "read",	    "readv",  "recv",
	"recvfrom",  "recvmsg", "select",  "send",     "sendmsg",   "sendto", "sleep",
	"syscall",   "usleep",	"wait",	   "wait4",    "waitpid",   "write",  "writev",
};

static bool has_prefix_among(const char *text, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (starts_with(text, prefixes[i]))
			return true;
	return false;
}

bool is_runtime_code(const char *function, const char *path)
{
	if (path && has_prefix_among(basename(path), library_prefixes, COUNT_OF(library_prefixes)))
		return true;
	if (!function)
		return false;
	for (size_t i = 0; i < COUNT_OF(system_calls); i++)
		if (strcmp(function, system_calls[i]) == 0)
			return true;
	for (size_t i = 0; i < COUNT_OF(script_libraries); i++)
		if (strstr(function, script_libraries[i]))
			return true;
	return has_prefix_among(function, function_prefixes, COUNT_OF(function_prefixes)) ||
	       has_prefix_among(function, script_prefixes, COUNT_OF(script_prefixes));
}
