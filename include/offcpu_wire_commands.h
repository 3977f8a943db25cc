/* What bpf/commands.h tells the recorder: each process's command line. */
#pragma once

#include <linux/types.h>

enum wire_commands_section {
	WIRE_COMMANDS_SECTIONS = 0x200,
};

struct wire_commands_settings {
	__u8 off;
};
