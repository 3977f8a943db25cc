offcpu-rec-doctor(1)

# NAME

offcpu-rec-doctor - say whether and how this machine can record

# SYNOPSIS

*offcpu-rec doctor* [*-f* _format_] [_options_]

# DESCRIPTION

Tries all that a recording needs, and lists what the kernel offers. The recorder has several ways to
take stacks and to keep threads, called rungs; this names the ones that it would use. Run it with
the privileges that the recorder will have.

; examples

; options
# EXIT STATUS

0 where recording works, 1 where it cannot, and 2 for trouble.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-record*(1)
