offcpu-rec-record(1)

# NAME

offcpu-rec-record - record where threads wait, and who ends each wait

# SYNOPSIS

*offcpu-rec* [*record*] [_options_] [*--* _command_ [_argument_...]]

# DESCRIPTION

Records the time that threads spend off CPU into a _perf.data_ file. By default it records
_command_ and all its descendants. It needs root, *--sudo*, or CAP_BPF and CAP_PERFMON.

It stops when _command_ or the named processes end, after *--duration*, or at SIGINT or SIGTERM, and prints
a short summary. The file has mode 0600; under *sudo*(8) it belongs to the user who ran sudo.

; examples

; options
# EXIT STATUS

That of _command_, or 128+_n_ if signal _n_ ended it. 126 or 127 where it cannot be run. 125 where
the recorder itself fails, usage errors included. If Ctrl-C ends _command_, the recorder
writes the file and then dies of SIGINT too.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-report*(1), *offcpu-rec-why*(1), *offcpu-rec-doctor*(1)
