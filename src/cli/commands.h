/* The subcommands. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

#define DEFAULT_RECORDING "perf.data"

enum {
	EXIT_CHECK_FAILED = 1, /* `check` and `doctor` */
	EXIT_TROUBLE = 2,      /* every command but `record` */
	EXIT_RECORDER_FAILED = 125,
};

int record_main(int argc, char **argv);
int phase_main(int argc, char **argv);
int inject_main(int argc, char **argv);
/* `offcpu-rec --inject-buildid` with no target and no command. */
int inject_short_main(int argc, char **argv);
int report_main(int argc, char **argv);
int why_main(int argc, char **argv);
int diff_main(int argc, char **argv);
int check_main(int argc, char **argv);
int cache_main(int argc, char **argv);
int archive_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
