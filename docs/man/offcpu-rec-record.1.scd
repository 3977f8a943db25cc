offcpu-rec-record(1)

# NAME

offcpu-rec-record - record where threads wait, and who ends each wait

# SYNOPSIS

*offcpu-rec* [*record*] [_options_] [*--* _command_ [_argument_...]]

# DESCRIPTION

Records the time that threads spend off CPU into a _perf.data_ file. With no target it records
_command_ and all its descendants. It needs root, or the capabilities that the manual's CI page
lists.

It stops when _command_ or the targets end, after *--duration*, or at SIGINT or SIGTERM, and prints
a short summary. The file has mode 0600; under *sudo*(8) it belongs to the user who ran sudo.

# EXAMPLES

```
sudo offcpu-rec -- make -j8
sudo offcpu-rec -a -- make test
sudo offcpu-rec -p 1234 --duration 10s
sudo offcpu-rec -a --flight 30s --trigger 2s
```

# WHAT TO RECORD

*-a*, *--all-cpus*
	Every task in the recorder's pid namespace, but the recorder itself.

*-p*, *--pid* _pid_,...
	These processes, and all that they start.

*-t*, *--tid* _tid_,...
	These threads, and all that they start.

*-G*, *--cgroup* _cgroup_
	Tasks while they are in or under this cgroup.

*-u*, *--uid* _user_
	Tasks while they are this user's.

*-C*, *--cpu* _cpus_
	Waits that begin on these CPUs, such as *0-3,8*.

*--duration* _duration_
	Stop after this long.

*--state* _list_
	Keep only waits in these states: *sleep*, *uninterruptible*, *preempted*, *stopped*.

*--on-cpu*[=_hz_]
	Sample running time too, for a picture of all the wall time.

# DETAIL

*--off-cpu-thresh* _duration_
	A wait this long is one exact sample. Shorter ones are sampled in proportion to their length,
	so totals stay right. A bare number is milliseconds, and *0* keeps every wait. The default is
	*1ms*, raised under load; a value that you give is fixed.

*--call-graph* _mode_
	*auto* (the default) gives whole stacks. *fp* follows frame pointers only, and *dwarf*[,_bytes_]
	unwinds from a copy of the stack.

*-m*, *--mmap-pages* _pages_
	The size of each CPU's ring, in pages or as a size such as *16M*.

# OUTPUT

*-o*, *--output* _file_
	The default is _perf.data_. An existing file becomes _file_.old. *-* writes to standard output,
	and sends _command_'s output to standard error.

*-z*, *--compression-level*[=_level_]
	Compress with zstd; the default level is 1.

*--switch-output* _when_
	Start a new file after a duration, after a size, or at *signal*, which is SIGUSR2. Each piece
	stands alone.

*--switch-max-files* _n_
	Keep only the newest _n_ pieces.

*--flight* _duration_
	Keep only the last _duration_, in memory. Write it out at SIGUSR2 and at the end.

*--trigger* _duration_
	Also write it out when a wait that is not idle lasts this long.

*-q*, *--quiet*
	Print no summary.

*-v*, *--verbose*
	Say more, such as why the kernel refused.

# BUILD IDS

*--inject-buildid*[=_style_]
	*lazy* (the default), *all*, *mmap2*, *mmap2-all* or *none*. With no target and no _command_,
	this adds ids to an existing file: see *offcpu-rec-inject*(1).

*--known-build-ids* _list_
	Ids that win over the files on disk: "_id path_,_id path_", or *file://*_file_ with one a line.

*--buildid-dir* _dir_
	The build-id cache. The default is *$PERF_BUILDID_DIR*, else _~/.debug_.

*-N*, *--no-buildid-cache*
	Leave the cache alone.

# OTHER OPTIONS

*--best-effort*
	Where recording cannot work, warn once and run _command_ anyway.

*--btf* _file_
	The types of a kernel that has no BTF.

*--rung* _name_,...
	Force a fallback that *offcpu-rec-doctor*(1) names.

*-h*, *--help*
	Print examples and options.

*-V*, *--version*
	Print the version.

# EXIT STATUS

That of _command_, or 128+_n_ if signal _n_ ended it. 126 or 127 where it cannot be run. 125 where
the recorder itself fails, usage errors included.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-report*(1), *offcpu-rec-why*(1), *offcpu-rec-doctor*(1)
