offcpu-rec-archive(1)

# NAME

offcpu-rec-archive - pack a recording with what its symbols need

# SYNOPSIS

*offcpu-rec archive* [*-i* _file_] *-o* _out.tar.zst_

# DESCRIPTION

Packs a recording with the binaries, debug files, kernel symbols and JIT maps that its stacks touch.
Every reading command takes the archive in place of the recording, on any machine.

Whoever gets the archive gets those binaries.

; examples

; options
# EXIT STATUS

0, or 2 for trouble.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-cache*(1)
