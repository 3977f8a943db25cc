/* Feature sections: what a recording says of the machine that made it. */
#pragma once

#include "perfdata/tool.h"

enum {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_AUXTRACE = 18,
	FEATURE_STAT = 19,
	FEATURE_CLOCKID = 23,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_COMPRESSED = 27,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_COUNT = 256,
};

/* Of a RECORD_FEATURE. */
uint64_t feature_number(const struct record *rec);
/* The text of a section that is one string, such as the host name; "" if it is damaged. */
const char *feature_string(const struct record *rec);
/* Appends the arguments of FEATURE_CMDLINE, with spaces between them. */
void feature_command_line(const struct record *rec, struct buffer *out);

/* A string as sections hold one: its padded size, then its bytes. "" if it is damaged. */
const char *feature_take_string(struct cursor *section);
void feature_append_string(struct buffer *section, const char *text);
/* Gives the chain a section. offset is where the input has it, or 0. */
struct error *feature_pass(struct tool *chain, uint64_t number, struct cursor section,
			   uint64_t offset);

/* Gives the chain the sections that describe this machine, its clock and a command line. */
struct error *features_describe_host(struct tool *chain, char *const *argv /* may be NULL */);
