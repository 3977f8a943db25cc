/*
 * libbpf has the kernel verify one program after the other, which is most of the recorder's start.
 * Here it gets a stub to load, while a thread loads the real program, which then takes its place.
 */
#pragma once

#include <bpf/libbpf.h>

/* As bpf_object__load_skeleton, but libbpf logs no reason where one of those threads fails. */
int parallel_load(struct bpf_object_skeleton *skeleton);
/* For a section's prog_prepare_load_fn. Leaves the program to libbpf outside a parallel_load. */
int parallel_load_take(struct bpf_program *program, struct bpf_prog_load_opts *options);
