offcpu-rec-inject(1)

# NAME

offcpu-rec-inject - add build ids to a perf.data, and rewrite it in other ways

# SYNOPSIS

*offcpu-rec inject* [_options_]++
*offcpu-rec --inject-buildid*[=_style_] [_options_]

# DESCRIPTION

Rewrites a file or a pipe from any perf, in one pass. The rewrites can be combined, and records that
none of them concerns come through unchanged.

The first form is a drop-in for *perf-inject*(1), and filters standard input to standard output. The
second reads _perf.data_ by default, and without *-o* replaces its input, atomically.

Where the file on this machine is provably not the recorded one, it gets no id, and is named.

# EXAMPLES

```
offcpu-rec --inject-buildid
offcpu-rec inject -b --convert-callchain -z -i dwarf.data -o small.data
perf record -o - -- make | offcpu-rec inject -b | perf report -i -
```

# FILES TO READ AND WRITE

*-i*, *--input* _file_
	The recording. *-* is standard input.

*-o*, *--output* _file_
	The result. *-* is standard output. An existing file becomes _file_.old.

*-f*, *--force*
	Write even to a terminal.

# BUILD IDS

*-b*, *--build-ids*
	Add ids for the files that a sample or its callchain hit. This is the style *lazy*.

*--buildid-all*
	Add ids for every mapped file: *all*.

*-B*, *--mmap2-buildids*
	Put the ids in the mmap records, and keep only the records that were hit: *mmap2*.

*--mmap2-buildid-all*
	Put the ids in every mmap record: *mmap2-all*.

*--inject-buildid*[=_style_]
	One of those styles, or *none*. The default is *lazy*.

*--known-build-ids* _list_
	Ids that win over the files on disk: "_id path_,_id path_", or *file://*_file_ with one a line.

*--symfs* _dir_
	A root to find the recorded files under.

*--buildid-dir* _dir_
	The build-id cache. The default is *$PERF_BUILDID_DIR*, else _~/.debug_.

*-N*, *--no-buildid-cache*
	Add nothing to the cache.

# OTHER REWRITES

*--convert-callchain*
	Unwind the stack dumps of *perf record --call-graph dwarf* into callchains, and drop the dumps.

*-s*, *--sched-stat*
	Give *sched_stat* samples the stack of the *sched_switch* that began their wait.

*-j*, *--jit*
	Name JIT code from jitdump files.

*-z*, *--compression-level*[=_level_]
	Compress with zstd, at a level from 1 (the default) to 22.

# MESSAGES

*-q*, *--quiet*
	Print only warnings and errors.

*-v*, *--verbose*
	Say more.

*-h*, *--help*
	Print examples and options.

# EXIT STATUS

0, or 2 for trouble. After trouble the input is as it was.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-cache*(1), *perf-inject*(1)
