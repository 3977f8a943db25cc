offcpu-rec-check(1)

# NAME

offcpu-rec-check - fail when a recording waits longer than it may

# SYNOPSIS

*offcpu-rec check* [*-i* _file_] [*--max* _pattern_=_duration_]... [*--budget* _file_]
\[*--baseline* _file_]

# DESCRIPTION

A gate for CI. It holds a recording to budgets, or to an earlier recording of the same work, and
names the stack that broke the limit. A pattern that matches nothing is warned of. A recording that
lost too much to judge does not pass.

# EXAMPLES

```
offcpu-rec check --max 'fsync=500ms' --max 'lock_journal=50ms each'
offcpu-rec check --baseline main.data
offcpu-rec check --budget budget.txt -f junit -o budget.xml
```

# OPTIONS

*-i*, *--input* _file_
	A recording or an archive; the default is _perf.data_. Several are merged.

*--max* _pattern_=_duration_
	Waits whose thread name, reason or a frame matches _pattern_ may total _duration_. Add *each*
	to limit the longest one instead, and *busy* to leave idle waits out.

*--budget* _file_
	Such limits, one a line.

*--baseline* _file_
	An earlier recording of the same work.

*--noise* _percent_%+_duration_
	How much a wait may outgrow the baseline.

*-f*, *--format* _format_
	*text* (the default), *json*, *markdown* or *junit*.

*-o*, *--output* _file_
	Write to a file. Its extension chooses the format, unless *-f* does.

; include filters.part

; include reading.part

# EXIT STATUS

0 for a pass, 1 for a failure or a recording too incomplete to judge, and 2 for trouble.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-diff*(1)
