#include "cli/console.h"

#include <stdbool.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"

#define PROGRESS_DELAY_NS (500 * NS_PER_MS)
#define PROGRESS_INTERVAL_NS (100 * NS_PER_MS)
#define PROGRESS_WIDTH 30

static enum log_level shown_level = LOG_NOTICE;
static uint64_t next_progress_ns;
static bool progress_drawn;

static void erase_progress(void)
{
	if (progress_drawn)
		fputs("\r\033[K", stderr);
	progress_drawn = false;
}

static void say(const char *prefix, const char *message)
{
	AUTO_BUFFER struct buffer line = { 0 };

	text_append_printable(&line, message);
	erase_progress();

	const char *text = buffer_string(&line);
	fprintf(stderr, "offcpu-rec: %s%s\n", prefix, line.failed ? "out of memory" : text);
}

static void emit(UNUSED void *context, enum log_level level, const char *message)
{
	if (level <= shown_level)
		say(level == LOG_WARNING ? "warning: " : "", message);
}

const struct log console_log = { .emit = emit };

void console_set_level(enum log_level level)
{
	shown_level = level;
}

int console_fail(struct error *err, int status)
{
	say("", err->message);
	error_free(err);
	return status;
}

int console_status(struct error *err)
{
	return err ? console_fail(err, EXIT_TROUBLE) : 0;
}

void console_progress(void *context, uint64_t done, uint64_t total)
{
	uint64_t now = monotonic_ns();

	if (!next_progress_ns)
		next_progress_ns = now + PROGRESS_DELAY_NS;
	if (now < next_progress_ns)
		return;
	next_progress_ns = now + PROGRESS_INTERVAL_NS;
	if (shown_level < LOG_NOTICE || !isatty(STDERR_FILENO))
		return;

	fprintf(stderr, "\r\033[K%s %s", (const char *)context, size_text(done).text);
	if (total) {
		double share = (double)MIN(done, total) / (double)total;
		char bar[PROGRESS_WIDTH + 1] = { 0 };

		memset(bar, '#', (size_t)(share * PROGRESS_WIDTH));
		fprintf(stderr, " [%-*s] %.0f%%", PROGRESS_WIDTH, bar, share * 100);
	}
	progress_drawn = true;
}

void console_progress_end(void)
{
	erase_progress();
	next_progress_ns = 0;
}
