offcpu-rec-report(1)

# NAME

offcpu-rec-report - show where the threads of a recording waited

# SYNOPSIS

*offcpu-rec report* [*-i* _file_]... [*-f* _format_] [*-o* _out_] [_filters_]

# DESCRIPTION

Lists all waits, each with its reason, time, stack and who ended it. Idle waits, such as a
parked thread pool's, are set apart in *text* and *markdown*. The exports hold all recorded time.

It also reads CPU profiles and off-CPU recordings that *perf-record*(1) made.

; examples

; options
# EXIT STATUS

0, or 2 for trouble.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-why*(1), *offcpu-rec-diff*(1)
