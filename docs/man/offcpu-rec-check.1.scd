offcpu-rec-check(1)

# NAME

offcpu-rec-check - fail when a recording waits longer than it may

# SYNOPSIS

*offcpu-rec check* [*-i* _file_] [*--max* _pattern_=_duration_]... [*--budget* _file_]
\[*--baseline* _file_]... [*--max-wall* _limit_]

# DESCRIPTION

A gate for CI. It compares a recording with fixed limits (budgets) or with earlier recordings of the
same work (baselines), and names the wait that is too long. A pattern that matches nothing passes
with a warning. A recording too incomplete to judge does not pass.

; examples

; options
# EXIT STATUS

0 for a pass, 1 for a failure or a recording too incomplete to judge, and 2 for trouble.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-diff*(1)
