/* What bpf/commands.h tells the recorder: each process's command line. */
#pragma once

#include "offcpu_wire_objects.h"

/* A compiler's line runs to many KiB, with the file last: of a longer one both ends are kept. */
#define WIRE_ARGS_HEAD_SIZE (24 * 1024)
#define WIRE_ARGS_TAIL_SIZE (8 * 1024)

enum wire_commands_section {
	WIRE_COMMAND = 0x200,
};

/* Is followed by the working directory, as a wire_path's names, and by the arguments. */
struct wire_command {
	char comm[16];
	__u32 directory_size, args_size;
	__u8 directory_end; /* enum wire_path_end */
	__u8 has_gap;	    /* after WIRE_ARGS_HEAD_SIZE */
};
