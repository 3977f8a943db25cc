#include "locate/debuginfod.h"

#include "base/units.h"
#include "objfile/elf_identity.h"

static bool is_wanted(const struct debuginfod *debuginfod, const struct build_id *id)
{
	const char *urls = secure_getenv("DEBUGINFOD_URLS");

	return !debuginfod->off && id->size && urls && urls[strspn(urls, " ")];
}

#ifdef OFFCPU_STATIC

int debuginfod_fetch(struct debuginfod *debuginfod, const struct build_id *id,
		     UNUSED enum debuginfod_kind kind, UNUSED const char *path)
{
	if (is_wanted(debuginfod, id))
		log_detail(debuginfod->log, "the static build does not use $DEBUGINFOD_URLS");
	debuginfod->off = true;
	return -1;
}

void debuginfod_release(UNUSED struct debuginfod *debuginfod)
{
}

#else

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#define LIBRARY "libdebuginfod.so.1"
#define PATIENCE_NS NS_PER_S
#define DEFAULT_SILENCE_NS (10 * NS_PER_S)
/* A transfer that keeps moving may take this many times as long. */
#define SILENCES_A_TRANSFER 12

struct debuginfod_session {
	__typeof__(debuginfod_begin) *begin;
	__typeof__(debuginfod_end) *end;
	__typeof__(debuginfod_find_executable) *find_executable, *find_debuginfo;
	__typeof__(debuginfod_set_progressfn) *set_progressfn;
	debuginfod_client *client;
	uint64_t silence_ns, started_ns, moved_ns;
	long received;
	bool timed_out;
	const struct log *log;
	const char *unannounced; /* the path that is being fetched, until the wait is explained */
};

static __thread struct debuginfod_session *fetching;

/* The library's own limit covers neither a slow trickle nor its retries. */
static int on_progress(UNUSED debuginfod_client *client, long received, UNUSED long total)
{
	uint64_t now = monotonic_ns();

	if (fetching->unannounced && now - fetching->started_ns > PATIENCE_NS)
		log_notice(fetching->log, "fetching symbols for %s from $DEBUGINFOD_URLS",
			   TAKE(fetching->unannounced));
	if (received > fetching->received) {
		fetching->received = received;
		fetching->moved_ns = now;
	}
	if (now - fetching->moved_ns > fetching->silence_ns ||
	    (now - fetching->started_ns) / SILENCES_A_TRANSFER > fetching->silence_ns)
		fetching->timed_out = true;
	return fetching->timed_out;
}

static uint64_t silence_allowed(void)
{
	const char *text = secure_getenv("DEBUGINFOD_TIMEOUT");
	uint64_t ns = 0;

	if (text)
		error_free(duration_parse(text, NS_PER_S, &ns));
	return ns ?: DEFAULT_SILENCE_NS;
}

/* The library is never unloaded: it and libcurl leave handlers behind. */
static struct debuginfod_session *start_session(void)
{
	AUTO_FREE struct debuginfod_session *session = calloc(1, sizeof(*session));
	void *library = session ? dlopen(LIBRARY, RTLD_LAZY) : NULL;

	if (!library || !(session->begin = dlsym(library, "debuginfod_begin")) ||
	    !(session->end = dlsym(library, "debuginfod_end")) ||
	    !(session->find_executable = dlsym(library, "debuginfod_find_executable")) ||
	    !(session->find_debuginfo = dlsym(library, "debuginfod_find_debuginfo")) ||
	    !(session->set_progressfn = dlsym(library, "debuginfod_set_progressfn")) ||
	    !(session->client = session->begin()))
		return NULL;
	session->set_progressfn(session->client, on_progress);
	session->silence_ns = silence_allowed();
	return TAKE(session);
}

static void give_up(struct debuginfod *debuginfod, const char *cause)
{
	log_warning(debuginfod->log, "fetching nothing more from $DEBUGINFOD_URLS: %s", cause);
	debuginfod->off = true;
}

static int ask(struct debuginfod_session *session, const struct build_id *id,
	       enum debuginfod_kind kind)
{
	fetching = session;
	session->received = 0;
	session->started_ns = session->moved_ns = monotonic_ns();
	return (kind == DEBUGINFOD_EXECUTABLE ? session->find_executable : session->find_debuginfo)(
		session->client, id->bytes, id->size, NULL);
}

int debuginfod_fetch(struct debuginfod *debuginfod, const struct build_id *id,
		     enum debuginfod_kind kind, const char *path)
{
	if (!is_wanted(debuginfod, id))
		return -1;
	if (!debuginfod->session && !(debuginfod->session = start_session())) {
		give_up(debuginfod, "cannot load " LIBRARY "; install libdebuginfod1");
		return -1;
	}
	debuginfod->session->log = debuginfod->log;
	debuginfod->session->unannounced = path;

	int result = ask(debuginfod->session, id, kind);
	AUTO_CLOSE int fd = MAX(result, -1);

	if (elf_has_id(fd, id)) {
		log_detail(debuginfod->log, "$DEBUGINFOD_URLS has the %s of %s",
			   kind == DEBUGINFOD_EXECUTABLE ? "binary" : "debug file", path);
		return TAKE_FD(fd);
	}
	if (debuginfod->session->timed_out || result == -ETIME)
		give_up(debuginfod,
			"no answer in time; $DEBUGINFOD_TIMEOUT sets the seconds to wait");
	else if (result == -ECONNREFUSED || result == -EHOSTUNREACH)
		give_up(debuginfod, strerror(-result));
	return -1;
}

void debuginfod_release(struct debuginfod *debuginfod)
{
	if (debuginfod->session)
		debuginfod->session->end(debuginfod->session->client);
	free(TAKE(debuginfod->session));
}

#endif
