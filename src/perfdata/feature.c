#include "perfdata/feature.h"

#include <sys/utsname.h>
#include <time.h>

#include "base/units.h"

#define STRING_ALIGNMENT 64
#define CLOCK_DATA_VERSION 1
/* Keeps the section small enough for a pipe-mode record. */
#define COMMAND_LINE_MAX_SIZE 32768

uint64_t feature_number(const struct record *rec)
{
	struct cursor body = record_body(rec);

	return cursor_u64(&body);
}

const char *feature_take_string(struct cursor *section)
{
	uint32_t size = cursor_u32(section);
	const char *text = cursor_take(section, size);

	return text && memchr(text, 0, size) ? text : "";
}

const char *feature_string(const struct record *rec)
{
	struct cursor section = cursor_over(rec->payload, rec->payload_size, rec->swap);

	return feature_take_string(&section);
}

void feature_command_line(const struct record *rec, struct buffer *out)
{
	struct cursor section = cursor_over(rec->payload, rec->payload_size, rec->swap);
	uint32_t count = cursor_u32(&section);

	for (uint32_t i = 0; i < count && cursor_left(&section); i++)
		buffer_printf(out, "%s%s", i ? " " : "", feature_take_string(&section));
}

static size_t padded_size(const char *text)
{
	return ALIGN_UP(strlen(text) + 1, STRING_ALIGNMENT);
}

void feature_append_string(struct buffer *section, const char *text)
{
	buffer_u32(section, (uint32_t)padded_size(text));
	buffer_put(section, text, strlen(text));
	buffer_zeros(section, padded_size(text) - strlen(text));
}

struct error *feature_pass(struct tool *chain, uint64_t number, struct cursor section,
			   uint64_t offset)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	struct record rec;

	record_begin(&scratch, section.swap, RECORD_FEATURE, 0);
	buffer_u64(&scratch, number);
	TRY(record_end(&scratch, NULL, 0, &rec));
	rec.payload = section.data + section.at;
	rec.payload_size = cursor_left(&section);
	rec.offset = offset;
	return chain->record(chain, &rec);
}

/* Also empties the section, for the next one. */
static struct error *pass_built(struct tool *chain, uint64_t number, struct buffer *section)
{
	struct cursor bytes = cursor_over(section->data, section->size, false);

	TRY(buffer_check(section));
	buffer_clear(section);
	return feature_pass(chain, number, bytes, 0);
}

static struct error *pass_string(struct tool *chain, uint64_t number, const char *text)
{
	AUTO_BUFFER struct buffer section = { 0 };

	feature_append_string(&section, text);
	return pass_built(chain, number, &section);
}

static void append_command_line(struct buffer *section, char *const *argv)
{
	uint32_t count = 0;

	for (size_t size = 0; argv[count]; count++) {
		size += sizeof(uint32_t) + padded_size(argv[count]);
		if (size > COMMAND_LINE_MAX_SIZE)
			break;
	}
	buffer_u32(section, argv[count] ? count + 1 : count);
	for (uint32_t i = 0; i < count; i++)
		feature_append_string(section, argv[i]);
	if (argv[count])
		feature_append_string(section, "...");
}

static struct error *describe_clock(struct tool *chain, struct buffer *section)
{
	struct timespec resolution = { 0 };

	clock_getres(CLOCK_MONOTONIC, &resolution);
	buffer_u64(section, timespec_ns(resolution));
	TRY(pass_built(chain, FEATURE_CLOCKID, section));

	buffer_u32(section, CLOCK_DATA_VERSION);
	buffer_u32(section, CLOCK_MONOTONIC);
	buffer_u64(section, clock_now_ns(CLOCK_REALTIME));
	buffer_u64(section, monotonic_ns());
	return pass_built(chain, FEATURE_CLOCK_DATA, section);
}

struct error *features_describe_host(struct tool *chain, char *const *argv)
{
	AUTO_BUFFER struct buffer section = { 0 };
	struct utsname host;

	if (uname(&host) < 0)
		return error_os(errno, "cannot learn this machine's name");
	TRY(pass_string(chain, FEATURE_HOSTNAME, host.nodename));
	TRY(pass_string(chain, FEATURE_OSRELEASE, host.release));
	TRY(pass_string(chain, FEATURE_VERSION, "offcpu-rec " OFFCPU_VERSION));
	TRY(pass_string(chain, FEATURE_ARCH, host.machine));

	buffer_u32(&section, (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
	buffer_u32(&section, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
	TRY(pass_built(chain, FEATURE_NRCPUS, &section));
	if (argv) {
		append_command_line(&section, argv);
		TRY(pass_built(chain, FEATURE_CMDLINE, &section));
	}
	return describe_clock(chain, &section);
}
