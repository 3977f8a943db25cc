offcpu-rec-why(1)

# NAME

offcpu-rec-why - show the chain of waits and work that set a command's wall time

# SYNOPSIS

*offcpu-rec why* [*-i* _file_] [*-p* _pid_] [*-f* _format_]

# DESCRIPTION

Walks back from the command's exit through wakers, forks and exits. Work that ran beside this
critical path and held nothing up is left out, so the steps add up to the wall time. Running time
has the reason *cpu*, and time that cannot be traced to a cause is *unexplained*.

; examples

; options
# EXIT STATUS

0, or 2 for trouble.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-report*(1)
