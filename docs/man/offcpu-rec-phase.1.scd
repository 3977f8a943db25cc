offcpu-rec-phase(1)

# NAME

offcpu-rec-phase - begin a phase of the recorded command

# SYNOPSIS

*offcpu-rec phase* _name_

# DESCRIPTION

Inside a recorded command, begins a phase, which lasts until the next one or the end. Anywhere else
it does nothing, so it can stay in a script. It needs no rights, and works from within a container.
The first 200 bytes of _name_ are kept.

; examples

; options
# EXIT STATUS

0, or 2 without a name.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-record*(1), *offcpu-rec-why*(1)
