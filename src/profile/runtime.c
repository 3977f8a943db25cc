#include "profile/runtime.h"

#include <fnmatch.h>

#include "symbolize/runtime_library.h"

#define MATCHES(text, patterns) matches(text, patterns, COUNT_OF(patterns))

static const char *const installed_files[] = {
	"/usr/lib*", "/usr/bin/*", "/usr/sbin/*", "/usr/local/lib*",   "/lib/*",
	"/lib64/*",  "/bin/*",	   "/sbin/*",	  "*/site-packages/*", "*/bin/node",
};

static const char *const installed_sources[] = {
	"/usr/include/*",   "/usr/local/include/*", "/usr/share/cargo/*", "/usr/share/gocode/*",
	"*/registry/src/*", "*/git/checkouts/*",    "*/pkg/mod/*",	  "*@v[0-9]*/*",
};

static const char *const runtime_sources[] = {
	"*/include/c++/*",	 "/usr/include/*bits/*", "/rustc/*/library/*",
	"/rust/deps/*",		 "*/library/std/src/*",	 "*/library/core/src/*",
	"*/library/alloc/src/*", "*/library/test/src/*",
};

/* For a static program whose C library has debug information too. */
static const char *const c_library_sources[] = { "*/sysdeps/*", "*/nptl/*", "*glibc-2*", "*musl-1*",
						 "*/musl/src/*" };

/* These are the runtime's wherever they are linked. Two underscores are reserved for it. */
static const char *const c_runtime[] = {
	"__*", "_start", "*@plt", "uv_cond_*", "uv_mutex_*", "uv_sem_*",
};

static const char *const c_library[] = {
	"_IO_*",
	"pthread_*",
	"futex_*",
	"sem_wait",
	"sem_timedwait",
	"sem_clockwait",
	"sem_post",
	"do_futex_wait*",
	"epoll_wait",
	"epoll_pwait*",
	"clock_nanosleep",
	"accept",
	"accept4",
	"connect",
	"fcntl",
	"fdatasync",
	"flock",
	"fsync",
	"nanosleep",
	"open",
	"open64",
	"pause",
	"poll",
	"ppoll",
	"pread",
	"pread64",
	"pselect",
	"pwrite",
	"pwrite64",
	"read",
	"readv",
	"recv",
	"recvfrom",
	"recvmsg",
	"select",
	"send",
	"sendmsg",
	"sendto",
	"sleep",
	"syscall",
	"usleep",
	"wait",
	"wait4",
	"waitpid",
	"write",
	"writev",
};

static const char *const cxx_runtime[] = { "std::*", "__*" };
static const char *const hotspot_runtime[] = {
	"os::Platform*", "PlatformEvent::*", "PlatformMonitor::*", "Parker::*", "PosixSemaphore::*",
};
static const char *const rust_runtime[] = { "std::*", "core::*", "alloc::*", "__*" };
static const char *const go_runtime[] = {
	"runtime.*", "runtime/*", "syscall.*", "internal/*", "sync.*", "os.*",
};

static const char *const jit_runtime[] = {
	"Builtin:*", "BytecodeHandler:*", "Interpreter*", "StubRoutines*", "call_stub*",
};
static const char *const jit_libraries[] = {
	"* java.*",	    "* jdk.*",	       "* sun.*",     "* node:*",
	"*/node_modules/*", "*/lib*/python3*", "*:<frozen *",
};

static bool matches(const char *text, const char *const *patterns, size_t count)
{
	for (size_t i = 0; text && i < count; i++)
		if (fnmatch(patterns[i], text, 0) == 0)
			return true;
	return false;
}

/* A method of a trait is named "<TYPE as TRAIT>::METHOD", and belongs to the type's crate. */
static const char *rust_path_of(const char *name)
{
	name += strspn(name, "<&");
	return strncmp(name, "mut ", 4) == 0 ? name + 4 : name;
}

static bool is_runtime_function(const struct source_frame *frame, const char *path, bool is_static)
{
	const char *name = frame->function;

	switch (frame->language) {
	case LANGUAGE_GO:
		return !frame->file && MATCHES(name, go_runtime);
	case LANGUAGE_RUST:
		return strncmp(rust_path_of(name), "parking_lot", strlen("parking_lot")) == 0 ||
		       (!frame->file && MATCHES(rust_path_of(name), rust_runtime));
	case LANGUAGE_CXX:
		return MATCHES(name, cxx_runtime) ||
		       (strcmp(basename(path), "libjvm.so") == 0 && MATCHES(name, hotspot_runtime));
	default:
		if (MATCHES(name, c_runtime))
			return true;
		return is_static && (frame->file ? MATCHES(frame->file, c_library_sources)
						 : MATCHES(name, c_library));
	}
}

enum code_owner native_owner_of(const struct source_frame *frame, const char *path,
				struct file_traits traits)
{
	if (frame->standard || is_runtime_library(path) || MATCHES(frame->file, runtime_sources) ||
	    (frame->function && is_runtime_function(frame, path, traits.is_static)))
		return CODE_OF_RUNTIME;
	/* What was linked into a program with lines, and has none, came ready built. */
	if (traits.is_static && traits.detail == DETAIL_LINES && !frame->file)
		return CODE_OF_LIBRARY;
	return MATCHES(path, installed_files) || MATCHES(frame->file, installed_sources)
		       ? CODE_OF_LIBRARY
		       : CODE_OF_USER;
}

enum code_owner jit_owner_of(const char *name)
{
	if (MATCHES(name, jit_runtime))
		return CODE_OF_RUNTIME;
	return MATCHES(name, jit_libraries) ? CODE_OF_LIBRARY : CODE_OF_USER;
}
