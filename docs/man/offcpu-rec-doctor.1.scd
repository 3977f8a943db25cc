offcpu-rec-doctor(1)

# NAME

offcpu-rec-doctor - say whether and how this machine can record

# SYNOPSIS

*offcpu-rec doctor* [*-f* _format_] [_options_]

# DESCRIPTION

Tries all that a recording needs, and lists what the kernel offers. The recorder has several ways to
take stacks and to keep threads, called rungs; this names the ones that it would use. Run it with
the privileges that the recorder will have.

# EXAMPLES

```
sudo offcpu-rec doctor
sudo offcpu-rec doctor --rung kprobe
```

# OPTIONS

*-f*, *--format* _format_
	*text* (the default) or *json*.

*--btf* _file_
	The types of a kernel that has no BTF.

*--rung* _name_,...
	Try these rungs: one of *sched_exit_tp*, *fentry*, *kprobe* and *switch-out*, and one of
	*task-storage* and *hash*.

*-v*, *--verbose*
	Say why the kernel refused.

*-h*, *--help*
	Print examples and options.

# EXIT STATUS

0 where recording works, 1 where it cannot, and 2 for trouble.

# SEE ALSO

*offcpu-rec*(1), *offcpu-rec-record*(1)
