offcpu-rec-diff(1)

# NAME

offcpu-rec-diff - show which waits grew and which shrank between two recordings

# SYNOPSIS

*offcpu-rec diff* [_options_] _before_ _after_

# DESCRIPTION

Waits are matched by the names of their threads and functions, so pids, addresses and a rebuild do
not matter. Either recording may be an archive.

# EXAMPLES

```
offcpu-rec diff perf.data.old perf.data
offcpu-rec diff main.data branch.data -o diff.html
```

# OPTIONS

*-f*, *--format* _format_
	*text* (the default), *json*, *markdown*, or *html* for a differential flame graph.

*-o*, *--output* _file_
	Write to a file. Its extension chooses the format, unless *-f* does.

*--top* _n_
	List _n_ waits that grew, and _n_ that shrank.

*--title* _text_
	The heading of *markdown* and *html*.

; include filters.part

; include reading.part

# EXIT STATUS

0, whether or not the recordings differ, or 2 for trouble.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-check*(1)
