offcpu-rec-diff(1)

# NAME

offcpu-rec-diff - show which waits grew and which shrank between two recordings

# SYNOPSIS

*offcpu-rec diff* [_options_] _before_ _after_

# DESCRIPTION

Waits are matched by the names of their threads and functions, so pids, addresses and a rebuild do
not matter. Either recording may be an archive.

; examples

; options
# EXIT STATUS

0, whether or not the recordings differ, or 2 for trouble.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-check*(1)
