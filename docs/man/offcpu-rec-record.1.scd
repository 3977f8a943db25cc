offcpu-rec-record(1)

# NAME

offcpu-rec-record - record where threads wait, and who ends each wait

# SYNOPSIS

*offcpu-rec* [*record*] [_options_] [*--* _command_ [_argument_...]]

# DESCRIPTION

Records the time that threads spend off CPU into a _perf.data_ file. With no target it records
_command_ and all its descendants. It needs root, *--sudo*, or the capabilities that the manual's CI page
lists.

It stops when _command_ or the targets end, after *--duration*, or at SIGINT or SIGTERM, and prints
a short summary. The file has mode 0600; under *sudo*(8) it belongs to the user who ran sudo.

; examples

; options
# EXIT STATUS

That of _command_, or 128+_n_ if signal _n_ ended it. 126 or 127 where it cannot be run. 125 where
the recorder itself fails, usage errors included. Where a SIGINT that the recorder got ended
_command_, the recorder dies of it too, once the file is written.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-report*(1), *offcpu-rec-why*(1), *offcpu-rec-doctor*(1)
