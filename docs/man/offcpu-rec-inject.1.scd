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

A file on this machine that is not the one that ran gets no id, and a warning.

; examples

; options
# EXIT STATUS

0, or 2 for trouble. After trouble the input is as it was.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-cache*(1), *perf-inject*(1)
