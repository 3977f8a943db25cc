offcpu-rec-why(1)

# NAME

offcpu-rec-why - show the chain of waits and work that set a command's wall time

# SYNOPSIS

*offcpu-rec why* [*-i* _file_] [*-p* _pid_] [*-f* _format_]

# DESCRIPTION

Walks back from the command's exit through wakers, forks and exits. Work that ran beside this
critical path and held nothing up is left out, so the steps add up to the wall time. Running time
has the reason *cpu*, and time that cannot be traced to a cause is *unexplained*.

# EXAMPLES

```
sudo offcpu-rec -- make -j2 && offcpu-rec why
offcpu-rec why -f json | jq '.path[0]'
```

# OPTIONS

*-i*, *--input* _file_
	A recording or an archive; the default is _perf.data_.

*-p*, *--pid* _pid_
	The process to explain; the default is the recorded command.

*-f*, *--format* _format_
	*text* (the default) or *json*.

*-o*, *--output* _out_
	Write to a file instead of standard output.

*--top* _n_
	List _n_ steps.

; include reading.part

# EXIT STATUS

0, or 2 for trouble.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-report*(1)
