/* The command line of `record`. */
#pragma once

#include "record/host/phase_lines.h"
#include "record/recording.h"

struct record_options {
	struct recording_options recording; /* points into this struct */
	struct target target;
	char **command;		   /* NULL for none */
	bool command_is_set_apart; /* by "--", so it is no mistyped subcommand or stray value */
	uint64_t duration_ns;
	struct phase_pattern phases;
	bool has_phases, best_effort, quiet, sudo;
	bool is_injection; /* the short form of `inject`: nothing else is filled in */
};

struct error *record_options_parse(struct record_options *options, int argc, char **argv);
void record_options_release(struct record_options *options);
