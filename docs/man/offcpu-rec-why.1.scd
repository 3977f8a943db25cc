offcpu-rec-why(1)

# NAME

offcpu-rec-why - show the chain of waits and work that set a command's wall time

# SYNOPSIS

*offcpu-rec why* [*-i* _file_] [*-p* _pid_] [_options_]

# DESCRIPTION

Lists the critical path: the chain of steps, each a wait or a stretch of work, that set the wall time.
Work that held nothing up is left out, so the steps add up to the wall time. Read *<* as "called by"
and *>* as "started". A time marked with *~* is estimated from a sample of short waits.

Each large step says how much sooner the command would end without it. That comes from a replay of
the job on the CPUs that it had, as do the answers to *--faster* and *--cpus*. Where the replay
cannot be trusted, there is no estimate, and the reason is given.

For a job that was killed or had not ended, the answer is what hung, with what each thread was in.

; examples

; options
# EXIT STATUS

0, or 2 for trouble.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-report*(1)
