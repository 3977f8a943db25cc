/*
 * libbpf has the kernel verify one program after the other, which is most of the recorder's start.
 * Here it loads stubs. Then several threads load the real programs, which take their places.
 */
#pragma once

#include <bpf/libbpf.h>

/* As bpf_object__load_skeleton, but libbpf logs no reason where the verifier refuses a program. */
int parallel_load(struct bpf_object_skeleton *skeleton);
/* For a section's prog_prepare_load_fn. Outside a parallel_load it leaves the program to libbpf. */
int parallel_load_take(struct bpf_program *program, struct bpf_prog_load_opts *options);
