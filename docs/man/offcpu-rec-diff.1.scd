offcpu-rec-diff(1)

# NAME

offcpu-rec-diff - show which waits grew and which shrank between two recordings

# SYNOPSIS

*offcpu-rec diff* [_options_] _before_ _after_

# DESCRIPTION

Says which steps of *offcpu-rec-why*(1) changed the wall time, and then which waits grew and shrank.
They are matched by the names of commands, tests and functions, so folders, lines, pids and a rebuild
do not matter.

; examples

; options
# EXIT STATUS

0, whether or not the recordings differ, or 2 for trouble.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-check*(1)
