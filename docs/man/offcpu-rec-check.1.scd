offcpu-rec-check(1)

# NAME

offcpu-rec-check - fail when a recording waits longer than it may

# SYNOPSIS

*offcpu-rec check* [*-i* _file_] [*--max* _pattern_=_duration_]... [*--budget* _file_]
\[*--baseline* _file_]... [*--max-wall* _limit_]

# DESCRIPTION

A gate for CI. It holds a recording to budgets, or to earlier recordings of the same work, and names
the step that broke the limit. A pattern that matches nothing is warned of. Where the recording
cannot tell, it does not pass.

; examples

; options
# EXIT STATUS

0 for a pass, 1 for a failure or a recording too incomplete to judge, and 2 for trouble.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-diff*(1)
