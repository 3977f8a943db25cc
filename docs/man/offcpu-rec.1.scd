offcpu-rec(1)

# NAME

offcpu-rec - record where programs wait, for how long, and who makes them wait

# SYNOPSIS

*offcpu-rec* [_options_] *--* _command_ [_argument_...]++
*offcpu-rec* _subcommand_ [_options_]++
*offcpu-rec* *--version*

# DESCRIPTION

A program can be slow while its CPUs sit idle. *offcpu-rec* records the time that its threads spend
off CPU, blocked or waiting for their turn, with the whole stack of each wait and the thread that
ended it, and says which of them made the program slow. The recording is a _perf.data_ file that
*perf*(1) reads too.

With no subcommand it records. Only recording needs root.

# EXAMPLES

```
offcpu-rec --sudo -- make test
offcpu-rec why
offcpu-rec report -o waits.html
```

# SUBCOMMANDS

*offcpu-rec-record*(1)
	Record a command, a running program or the whole machine.

*offcpu-rec-phase*(1)
	Within a recorded command, begin a phase.

*offcpu-rec-report*(1)
	Show the waits as text or a flame graph, or export them.

*offcpu-rec-why*(1)
	Show the chain of waits and work that set a command's wall time.

*offcpu-rec-diff*(1)
	Show what grew and what shrank between two recordings.

*offcpu-rec-check*(1)
	Fail when waits pass a budget or outgrow a baseline.

*offcpu-rec-inject*(1)
	Add build ids to any _perf.data_, and rewrite it in other ways.

*offcpu-rec-archive*(1)
	Pack a recording with what its symbols need.

*offcpu-rec-cache*(1)
	List, fill and prune the build-id cache.

*offcpu-rec-doctor*(1)
	Say whether and how this machine can record.

# VALUES

A duration is a number and a unit: *500us*, *1.5ms*, *2s*, *1m*. A size is a number of bytes, or a
number with *K*, *M* or *G*.

# ENVIRONMENT

*PERF_BUILDID_DIR*
	The build-id cache, in place of _~/.debug_.

*DEBUGINFOD_URLS*
	Servers to fetch missing files from, by build id. They are never asked while recording.

*DEBUGINFOD_TIMEOUT*
	How many seconds a server may stay silent.

*NO_COLOR*
	Turns colours off.

# FILES

_perf.data_
	The recording, unless *-o* or *-i* names another.

_~/.debug_
	The build-id cache, shared with *perf*(1): copies of the programs, libraries and kernel symbols
	that recordings refer to.

# SEE ALSO

*perf-report*(1), *perf-script*(1), *perf-inject*(1)

The full manual is in _share/doc/offcpu-rec_, under the prefix that *offcpu-rec* is installed in.
