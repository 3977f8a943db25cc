offcpu-rec-report(1)

# NAME

offcpu-rec-report - show where the threads of a recording waited

# SYNOPSIS

*offcpu-rec report* [*-i* _file_]... [*-f* _format_] [*-o* _out_] [_filters_]

# DESCRIPTION

Lists the waits that matter, each with its reason, time, call site and waker. Idle waits, such as a
parked thread pool's, are set apart in *text* and *markdown*. The exports hold all recorded time.

It also reads CPU profiles and off-CPU recordings that *perf-record*(1) made.

# EXAMPLES

```
offcpu-rec report
offcpu-rec report -o waits.html
offcpu-rec report --match fsync --top 30
offcpu-rec report -i a.data -i b.data -f pprof -o waits.pb.gz
```

# OPTIONS

*-i*, *--input* _file_
	A recording or an archive; the default is _perf.data_. Several are merged.

*-f*, *--format* _format_
	*text*, *markdown*, *json*, *folded*, *html* (a flame graph and a timeline in one file), *svg*,
	*pprof*, *speedscope* or *trace* (trace-event JSON). The default follows the extension of _out_,
	and is otherwise *text*.

*-o*, *--output* _out_
	Write to a file instead of standard output.

*--top* _n_
	List _n_ rows of each kind in *text* and *markdown*.

*--title* _text_
	A heading.

; include filters.part

; include reading.part

# EXIT STATUS

0, or 2 for trouble.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-why*(1), *offcpu-rec-diff*(1)
