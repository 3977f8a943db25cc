/* The subcommands. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

enum {
	EXIT_CHECK_FAILED = 1, /* `check` and `doctor` */
	EXIT_TROUBLE = 2,      /* every command but `record` */
	EXIT_RECORDER_FAILED = 125,
};

#define COMMAND __attribute__((weak))

COMMAND int record_main(int argc, char **argv);
COMMAND int inject_main(int argc, char **argv);
/* `offcpu-rec --inject-buildid` with no target and no command. */
COMMAND int inject_short_main(int argc, char **argv);
COMMAND int report_main(int argc, char **argv);
COMMAND int why_main(int argc, char **argv);
COMMAND int diff_main(int argc, char **argv);
COMMAND int check_main(int argc, char **argv);
COMMAND int cache_main(int argc, char **argv);
COMMAND int archive_main(int argc, char **argv);
COMMAND int doctor_main(int argc, char **argv);
