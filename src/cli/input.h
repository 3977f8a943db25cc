/* What the reading commands share: the options that choose and filter recordings, and output. */
#pragma once

#include <getopt.h>

#include "output/format.h"

/* A command's own long options take values from INPUT_OPTION_END on. */
enum {
	INPUT_OPTION_COMM = 0x100,
	INPUT_OPTION_PID,
	INPUT_OPTION_TID,
	INPUT_OPTION_STATE,
	INPUT_OPTION_TIME,
	INPUT_OPTION_MATCH,
	INPUT_OPTION_EXCLUDE,
	INPUT_OPTION_IDLE,
	INPUT_OPTION_SYMFS,
	INPUT_OPTION_BUILDID_DIR,
	INPUT_OPTION_INLINE,
	INPUT_OPTION_TOP,
	INPUT_OPTION_TITLE,
	INPUT_OPTION_END,
};

#define INPUT_SHORT_OPTIONS "i:o:qv"

/* clang-format off */
#define INPUT_LONG_OPTIONS \
	{ "input", required_argument, NULL, 'i' }, \
	{ "output", required_argument, NULL, 'o' }, \
	{ "quiet", no_argument, NULL, 'q' }, \
	{ "verbose", no_argument, NULL, 'v' }, \
	{ "symfs", required_argument, NULL, INPUT_OPTION_SYMFS }, \
	{ "buildid-dir", required_argument, NULL, INPUT_OPTION_BUILDID_DIR }, \
	{ "inline", no_argument, NULL, INPUT_OPTION_INLINE }

#define FILTER_LONG_OPTIONS \
	{ "comm", required_argument, NULL, INPUT_OPTION_COMM }, \
	{ "pid", required_argument, NULL, INPUT_OPTION_PID }, \
	{ "tid", required_argument, NULL, INPUT_OPTION_TID }, \
	{ "state", required_argument, NULL, INPUT_OPTION_STATE }, \
	{ "time", required_argument, NULL, INPUT_OPTION_TIME }, \
	{ "match", required_argument, NULL, INPUT_OPTION_MATCH }, \
	{ "exclude", required_argument, NULL, INPUT_OPTION_EXCLUDE }, \
	{ "idle", required_argument, NULL, INPUT_OPTION_IDLE }

#define VIEW_LONG_OPTIONS \
	{ "top", required_argument, NULL, INPUT_OPTION_TOP }, \
	{ "title", required_argument, NULL, INPUT_OPTION_TITLE }
/* clang-format on */

/* Sections for --help, each with its heading. Neither describes -i or -o. */
#define FILTER_HELP                                                                    \
	"Filters:\n"                                                                   \
	"      --comm NAME,...    only threads with these names\n"                     \
	"      --pid PID,...      only these processes\n"                              \
	"      --tid TID,...      only these threads\n"                                \
	"      --state LIST       only sleep, uninterruptible, preempted or stopped\n" \
	"      --time FROM,TO     only this part of the recording, such as 1.5s,3s\n"  \
	"      --match REGEX      only waits whose name, reason or a frame matches\n"  \
	"      --exclude REGEX    leave such waits out\n"                              \
	"      --idle REGEX       count such waits as idle\n"

#define INPUT_HELP                                                                        \
	"Symbols and messages:\n"                                                         \
	"      --symfs DIR        a root to find files under\n"                           \
	"      --buildid-dir DIR  the cache (default $PERF_BUILDID_DIR, else ~/.debug)\n" \
	"      --inline           show inlined functions too (slower)\n"                  \
	"  -q, --quiet            warnings and errors only\n"                             \
	"  -v, --verbose          say more\n"

/* Zeroed is the default: perf.data, standard output, no filter. */
struct input {
	ARRAY(const char *) paths;
	const char *output;
	struct profile_options options; /* a command sets what it needs before it loads */
	uint64_t rows;
	struct buffer title;  /* printable; without data where there is none */
	ARRAY(char *) joined; /* the values of filters that were given twice */
};

void input_release(struct input *input);
#define AUTO_INPUT __attribute__((cleanup(input_release)))

/*
 * For the `default:` of a command's getopt_long switch: takes one of the options above, and makes
 * an error of anything else.
 */
struct error *input_option(struct input *input, const char *command, int option, char *const *argv,
			   const struct option *options);

/* Takes what follows the options as recordings, so that `-i part.*` reads them all. */
struct error *input_operands(struct input *input, int argc, char *const *argv);

/* Merges every -i, with progress and warnings on the console. */
struct error *input_load(const struct input *input, struct profile **out);
/* Reads one other recording with the same options, such as a baseline. */
struct error *input_load_path(const struct input *input, const char *path, struct profile **out);

bool input_writes_to_terminal(const struct input *input);
/* With the width and colours that suit where the output goes. */
struct format_options input_format_options(const struct input *input);
/* Opens the output, calls write, checks the stream, and gives the file its name. */
struct error *input_write(const struct input *input,
			  struct error *(*write)(void *context, FILE *out), void *context);
