offcpu-rec-archive(1)

# NAME

offcpu-rec-archive - pack a recording with what its symbols need

# SYNOPSIS

*offcpu-rec archive* [*-i* _file_] *-o* _out.tar.zst_

# DESCRIPTION

Packs a recording with the binaries, debug files, kernel symbols and JIT maps that its stacks touch.
Every reading command takes the archive in place of the recording, on any machine.

Whoever gets the archive gets those binaries.

# EXAMPLES

```
offcpu-rec archive -o run.tar.zst
offcpu-rec report -i run.tar.zst
```

# OPTIONS

*-i*, *--input* _file_
	The recording; the default is _perf.data_.

*-o*, *--output* _out_
	The archive. *-* is standard output.

*--symfs* _dir_
	A root to find the recorded files under.

*--buildid-dir* _dir_
	The build-id cache. The default is *$PERF_BUILDID_DIR*, else _~/.debug_.

*-q*, *--quiet*
	Print only warnings and errors on standard error.

*-v*, *--verbose*
	Name each file.

*-h*, *--help*
	Print examples and options.

# EXIT STATUS

0, or 2 for trouble.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-cache*(1)
