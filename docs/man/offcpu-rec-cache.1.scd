offcpu-rec-cache(1)

# NAME

offcpu-rec-cache - list, fill and prune the build-id cache

# SYNOPSIS

*offcpu-rec cache list*++
*offcpu-rec cache add* _file_...++
*offcpu-rec cache prune --max-size* _size_

# DESCRIPTION

The cache keeps a copy of each file that a recording touched, so that its names outlast a rebuild,
an upgrade or a reboot. It has the layout of *perf*(1), which reads it too.

*list*
	Print each entry's build id and path.

*add*
	Keep these files, such as the debug file of a program that runs stripped.

*prune*
	Drop the entries that were needed longest ago, until the rest fit.

; examples

; options
# EXIT STATUS

0, or 2 for trouble.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-archive*(1), *perf-buildid-cache*(1)
