#include "locate/process_facts.h"

#include <time.h>

#include "base/io.h"
#include "base/proc_path.h"
#include "base/units.h"

#define MAX_PROC_FILE_SIZE MIB
#define STAT_START_FIELD 22

/* "" where the process is gone. */
static const char *read_proc_file(uint32_t pid, const char *name, struct buffer *text)
{
	buffer_clear(text);

	AUTO(error_free)
	struct error *err = read_file(proc_path(pid, name).text, MAX_PROC_FILE_SIZE, text);
	return err ? "" : buffer_string(text);
}

/* The last number on a line of /proc/PID/status. */
static uint32_t last_number(const char *status, const char *label, uint32_t otherwise)
{
	const char *line = strstr(status, label);
	const char *last = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;

	return last ? (uint32_t)strtoul(last, NULL, 10) : otherwise;
}

static time_t wall_time_at(clockid_t clock, uint64_t seconds)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return time(NULL) - (now.tv_sec - (time_t)seconds) - 2; /* each of the three is rounded */
}

bool process_facts_read(uint32_t pid, struct process_facts *out)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *status = read_proc_file(pid, "status", &text);
	struct process_facts facts = { .inner_pid = last_number(status, "\nNSpid:", pid),
				       .owner = last_number(status, "\nUid:", UNKNOWN_OWNER) };
	const char *field = strrchr(read_proc_file(pid, "stat", &text), ')');

	for (int number = 2; field && number < STAT_START_FIELD; number++)
		field = strchr(field + 1, ' ');
	if (!field || !facts.inner_pid)
		return false;
	facts.started = wall_time_at(CLOCK_BOOTTIME,
				     strtoull(field, NULL, 10) / (uint64_t)sysconf(_SC_CLK_TCK));
	*out = facts;
	return true;
}

struct process_facts process_facts_assume(uint32_t pid, uint64_t seen_ns)
{
	return (struct process_facts){ pid, UNKNOWN_OWNER,
				       wall_time_at(CLOCK_MONOTONIC, seen_ns / NS_PER_S) };
}
